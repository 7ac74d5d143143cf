package render

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"crawler/crawler/internal/host/sleep"
	"crawler/scheduler/weburl"
)

const (
	tick = 100 * time.Millisecond
	// stallLimit is how long a request that we are not answering may keep the page from being quiet.
	stallLimit = 5 * time.Second
	maxDialogs = 20
)

var (
	errCrashed = &fault{CauseCrash, fmt.Sprintf("its tab crashed, or took more than %d MiB of memory", maxMemory>>20)}
	errDialogs = &fault{CauseDialog, "it opens one dialog after another"}
	errLeft    = &fault{CauseCrash, "its scripts replace it with a document that is not from the web"}
)

// load is one page's time in a tab.
type load struct {
	tab      *tab
	page     *Page
	ctx      context.Context
	end      context.CancelCauseFunc
	changed  chan struct{}
	routines sync.WaitGroup

	mu                sync.Mutex
	served, committed bool            // the tab was given the document; it shows it
	open              map[string]bool // the requests of which the page has not heard yet
	begun             int             // counts the requests that the page may wait for
	asked             quota
	waiting           int // calls of Load
	longestWait       time.Duration
	spent             time.Duration // of the page's limit
	stalled           time.Duration // of that, since a request last began or ended
	dialogs           int
}

func newLoad(ctx context.Context, t *tab, page *Page) *load {
	l := &load{tab: t, page: page, changed: make(chan struct{}, 1), open: map[string]bool{}}
	l.ctx, l.end = context.WithCancelCause(ctx)
	l.routines.Go(l.keepTime)
	return l
}

// close waits for the calls of Load. After it, the fields no longer change.
func (l *load) close() {
	l.mu.Lock()
	l.end(nil)
	l.mu.Unlock()
	l.routines.Wait()
}

// update changes the fields, unless the load has ended.
func (l *load) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() == nil {
		change()
	}
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// await waits for a condition on the fields.
func (l *load) await(holds func() bool) error {
	for {
		l.mu.Lock()
		done := holds()
		l.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-l.changed:
		case <-l.ctx.Done():
			return context.Cause(l.ctx)
		}
	}
}

// keepTime runs the page's clock, which stands still while the page waits for the crawl.
func (l *load) keepTime() {
	for sleep.For(l.ctx, tick) {
		l.update(func() {
			if l.waiting == 0 {
				l.spent, l.stalled = l.spent+tick, l.stalled+tick
			}
			if !l.tab.alive() {
				l.end(errGone)
			} else if l.spent > l.page.Limit {
				l.end(&fault{CauseTimeout, fmt.Sprintf("its scripts still kept the browser busy after --timeout %v", l.page.Limit)})
			}
		})
	}
}

// late reports whether the page should be read as it is.
func (l *load) late() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.spent > l.page.Limit/2
}

func (l *load) noteDialog() {
	l.update(func() {
		if l.committed {
			l.dialogs++
		}
		if l.dialogs > maxDialogs {
			l.end(errDialogs)
		}
	})
}

// note follows what the page does. These events come from its own process, in order with the answers to evaluate.
func (l *load) note(method string, e *event) {
	l.update(func() {
		switch {
		case method == "Page.frameNavigated":
			if e.Frame.ID == l.tab.frame && l.committed {
				l.end(errLeft)
			}
			l.committed = l.committed || l.served && e.Frame.ID == l.tab.frame
		case !l.committed: // it is the last page's
		case method == "Page.windowOpen":
			if u, err := weburl.Parse(e.URL); err == nil {
				l.tell(Request{URL: u.WithRoute(e.URL), Use: Visit})
			}
		case method == "Network.responseReceived" && e.Type == "Script": // it has yet to be compiled; other bodies may never be read to their end
		case method != "Network.requestWillBeSent":
			if l.open[e.RequestID] {
				delete(l.open, e.RequestID)
				l.stalled = 0
			}
		// The end of a worker's script, which has no loader, is told only to the worker.
		case e.LoaderID != "" && strings.HasPrefix(e.Request.URL, "http"):
			l.open[e.RequestID], l.stalled = true, 0
			if useOf(e.Type, e.Request.Headers) == Needed {
				l.begun++
			}
		}
	})
}
