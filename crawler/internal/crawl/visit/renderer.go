package visit

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"crawler/crawler/internal/crawl/render"
	"crawler/crawler/internal/host/sleep"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// browserRetry is the rest after a browser could not be started.
const browserRetry = 10 * time.Second

// Renderer takes the pages that wait for the browser through it.
//
// The invariant: a page is stored as it was sent, and marked as unrendered, in one record, and only the
// record with its DOM and links takes the mark off. So rendering makes no request for the page
// itself, and what a crash or a handover cuts short is done by the slot's next owner.
type Renderer struct {
	Pool    *Pool
	Browser *render.Browser
	// Subresource is [Pool.Subresource] on whichever node owns the link's slot. It fails only when ctx ends.
	Subresource func(context.Context, storage.Link) (Subresource, error)
	// Round is as in [render.Page].
	Round func() uint64

	trouble atomic.Pointer[string] // why the browser did not start

	// Run alone uses the rest.
	waiting weburl.SlotSet      // may have unrendered pages
	turn    weburl.Slot         // the one that was served last
	active  map[weburl.URL]bool // in a tab
	triedAt time.Time           // when the browser last failed to start
}

// CannotRender begins a renderer's Outage.
const CannotRender = "cannot render, so its pages that need a browser wait: "

// Outage is like [Pool.Outage], for a crawl that renders.
func (r *Renderer) Outage() string {
	if err := r.Browser.Installed(); err != nil {
		return CannotRender + err.Error()
	}
	if trouble := r.trouble.Load(); trouble != nil {
		return CannotRender + *trouble
	}
	return ""
}

// Run renders until ctx ends.
func (r *Renderer) Run(ctx context.Context) {
	defer r.Browser.Close()
	var tabs sync.WaitGroup
	defer tabs.Wait()
	// A tab mostly waits: for the crawl, and to see whether the page has come to rest.
	maxTabs := min(2*runtime.GOMAXPROCS(0), 16)
	r.active = map[weburl.URL]bool{}
	done := make(chan weburl.URL, maxTabs)
	second := time.NewTicker(time.Second)
	defer second.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.Pool.Frontier.Unrendered.C:
			r.waiting.Merge(r.Pool.Frontier.Unrendered.Take())
		case u := <-done:
			delete(r.active, u)
		case <-second.C:
			r.Browser.Tidy()
		}
		for len(r.active) < maxTabs && !r.waiting.Empty() && r.Pool.Running() {
			u, epoch := r.next()
			if u == "" || !r.ready(ctx) {
				break
			}
			r.active[u] = true
			tabs.Go(func() {
				slotCtx, cancel := context.WithCancel(r.Pool.contextFor(u.Slot()))
				defer cancel()
				defer context.AfterFunc(ctx, cancel)()
				if !r.render(slotCtx, u, epoch) {
					sleep.For(ctx, time.Second) // it may fail again at once
				}
				done <- u
			})
		}
	}
}

// next returns a page that is in no tab, or "". The slots take turns.
func (r *Renderer) next() (weburl.URL, storage.Epoch) {
	for range weburl.Slots {
		r.turn = (r.turn + 1) % weburl.Slots
		if !r.waiting.Has(r.turn) {
			continue
		}
		epoch, urls := r.Pool.Frontier.Epoch(r.turn), r.Pool.Store.Lookup(r.turn).UnrenderedPages(len(r.active)+1)
		if epoch == 0 || len(urls) == 0 {
			r.waiting.Remove(r.turn)
			continue
		}
		for _, u := range urls {
			if !r.active[u] {
				return u, epoch
			}
		}
	}
	return "", 0
}

// ready starts the browser, and reports whether pages can be taken. With --render off they need none to stop waiting.
func (r *Renderer) ready(ctx context.Context) bool {
	if !r.Pool.setup.Load().Render.Wanted() {
		return true
	}
	if time.Since(r.triedAt) < browserRetry {
		return false
	}
	err := r.Browser.Start(ctx)
	if err == nil || ctx.Err() != nil {
		r.trouble.Store(nil)
		return err == nil
	}
	r.triedAt = time.Now()
	if r.trouble.Swap(new(err.Error())) == nil {
		r.Pool.Logger.Warn("this node " + CannotRender + err.Error())
	}
	return false
}
