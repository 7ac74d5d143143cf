// Package render runs a page's scripts in an installed Chromium, and returns the DOM that they make.
//
// The invariant: the browser has no network. Each request of a page is answered by the caller's
// Load or fails, so a page can reach nothing that the crawl may not, and never sees a credential.
package render

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"crawler/scheduler/weburl"
)

// The causes of a rendering that went wrong.
const (
	CausePrefix  = "render-"
	CauseTimeout = CausePrefix + "timeout"
	CauseCrash   = CausePrefix + "crash"
	CauseDialog  = CausePrefix + "dialog"
	CauseSize    = CausePrefix + "size"
)

const (
	// MaxDOM is the most bytes of a DOM, as HTML.
	MaxDOM = 16 << 20
	// pagesPerTab bounds what leaks from page to page in a tab's process.
	pagesPerTab = 200
	// An unused tab lingers for the site's next page, and an unused browser for any.
	tabLinger, browserLinger = 10 * time.Second, time.Minute
	// slowLoad is a wait after which a page's scripts may have given up on a file.
	slowLoad = 5 * time.Second
	maxTries = 3
)

// Answer is a response for the browser.
type Answer struct {
	Status int
	Head   []byte // lines of "Name: value"
	Body   []byte // with its content coding undone
}

// Use is what a page wants a URL for.
type Use uint8

// The uses. The page waits only for the first.
const (
	Needed   Use = iota // a script, style, font, frame or data
	Shown               // an image, a sound or a film, for which the browser gets a stand-in
	Prefetch            // what another page may need
	Visit               // where the page tried to go, or to open a window
)

// Request is a page's GET of a URL.
type Request struct {
	URL weburl.URL
	Use Use
	// Origin is that of the script which may read the answer, if the browser names one. It can be a frame's.
	Origin string
}

// Page is a document to render.
type Page struct {
	URL weburl.URL // with its route, if it has one
	Answer
	Agent string // the User-Agent that scripts see
	// Round must change when Load may give other answers than before, as tabs remember scripts and styles.
	Round uint64
	// Limit is the page's time, less what it spends waiting for Load.
	Limit time.Duration
	// Load is told of every request, on many goroutines, and returns the answer to a Needed one, or nil.
	Load func(context.Context, Request) *Answer
}

// Result is what came of a page. It has a DOM, a cause or both.
type Result struct {
	DOM           []byte // HTML in UTF-8
	Cause, Detail string
}

// Browser renders pages, each in a tab of its own. Its process is started when it is needed, and
// again after a crash. It is safe for concurrent use.
type Browser struct {
	path, name string

	mu      sync.Mutex
	process *process // nil if none runs
	idle    []*tab   // the least recently used first
	busy    int
	usedAt  time.Time
}

// New returns a browser that has not started. path is as for Find. name must be
// this node's alone, and the same in its next run, which removes what a killed one has left.
func New(path, name string) *Browser { return &Browser{path: path, name: name} }

// Installed says what to install, if there is no program to start.
func (b *Browser) Installed() error {
	_, err := Find(b.path)
	return err
}

// Start makes sure that the browser runs, or says why it cannot.
func (b *Browser) Start(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.start(ctx)
}

func (b *Browser) start(ctx context.Context) (err error) {
	b.usedAt = time.Now()
	if b.process != nil && b.process.alive() {
		return nil
	}
	b.stop()
	b.process, err = launch(ctx, b.path, b.name)
	return err
}

func (b *Browser) stop() {
	if b.process != nil {
		b.process.close()
	}
	b.process, b.idle = nil, nil
}

// Close ends the browser's processes.
func (b *Browser) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stop()
}

// Tidy closes the tabs that have not been used for a while, and then the browser.
func (b *Browser) Tidy() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.idle) > 0 && time.Since(b.idle[0].usedAt) > tabLinger {
		b.closeOldestTab()
	}
	if b.busy == 0 && time.Since(b.usedAt) > browserLinger {
		b.stop()
	}
}

func (b *Browser) closeOldestTab() {
	b.idle[0].close()
	b.idle = b.idle[1:]
}

// Render runs a page. It fails only if ctx ends or no browser can be started: the page's own faults are causes.
func (b *Browser) Render(ctx context.Context, page Page) (Result, error) {
	for try := 1; ; try++ {
		t, err := b.takeTab(ctx, &page, try == 1)
		if err != nil {
			return Result{}, err
		}
		result, doubtful := t.render(ctx, &page)
		b.giveBack(t, result.DOM != nil)
		if ctx.Err() != nil || !doubtful || try == maxTries {
			return result, ctx.Err()
		}
	}
}

// takeTab prefers a tab that has shown the same site, as a new process costs more than most pages do.
// A tab never shows two sites, so one cannot find what another has left in it.
func (b *Browser) takeTab(ctx context.Context, page *Page, mayReuse bool) (*tab, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.start(ctx); err != nil {
		return nil, err
	}
	b.busy++
	site := site{page.URL.Origin(), page.Agent, page.Round}
	for i, t := range slices.Backward(b.idle) {
		if mayReuse && t.site == site {
			b.idle = slices.Delete(b.idle, i, i+1)
			return t, nil
		}
	}
	if len(b.idle) > 0 {
		b.closeOldestTab()
	}
	return &tab{process: b.process, site: site}, nil
}

func (b *Browser) giveBack(t *tab, sound bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.busy--
	b.usedAt, t.usedAt = time.Now(), time.Now()
	if sound && t.pages < pagesPerTab && t.process == b.process {
		b.idle = append(b.idle, t)
	} else {
		t.close()
	}
}

// fault is the error of a page that cannot be rendered.
type fault struct{ cause, detail string }

func (f *fault) Error() string { return f.detail }

func resultOf(err error) Result {
	f := &fault{CauseCrash, "the browser failed on it: " + err.Error()}
	errors.As(err, &f)
	return Result{Cause: f.cause, Detail: "stored as it was sent, but not rendered: " + f.detail}
}
