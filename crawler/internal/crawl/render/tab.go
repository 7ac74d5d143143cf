package render

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"crawler/scheduler/weburl"
)

// helper runs before a page's own scripts.
//
//go:embed helper.js
var helper string

const (
	windowWidth, windowHeight = 1280, 1600
	// maxScrolls is how often a page may grow at its end.
	maxScrolls = 20
)

// site is what the pages of one tab have in common.
type site struct {
	origin, agent string
	round         uint64
}

// tab is a window with cookies and storage of its own, which lie in memory. It is opened for its first page.
type tab struct {
	*process
	site                    site
	context, frame, session string // its ids in the protocol

	pages    int
	document weburl.URL // that it shows
	usedAt   time.Time
	crashed  atomic.Bool
	load     atomic.Pointer[load] // nil between pages
}

func (t *tab) open(ctx context.Context) error {
	var made struct{ BrowserContextID, TargetID, SessionID string }
	err := t.call(ctx, "", "Target.createBrowserContext", nil, &made)
	t.context = made.BrowserContextID
	if err == nil {
		t.send("", "Browser.setDownloadBehavior", object{"behavior": "deny", "browserContextId": t.context})
		err = t.call(ctx, "", "Target.createTarget",
			object{"url": "about:blank", "browserContextId": t.context, "newWindow": true, "width": windowWidth, "height": windowHeight}, &made)
	}
	if err == nil {
		err = t.call(ctx, "", "Target.attachToTarget", object{"targetId": made.TargetID, "flatten": true}, &made)
	}
	if err != nil {
		return err
	}
	t.frame, t.session = made.TargetID, made.SessionID
	t.listen(t.session, t.hear)
	t.send(t.session, "Page.enable", nil)
	t.send(t.session, "Network.enable", object{"maxTotalBufferSize": 1, "maxResourceBufferSize": 1, "maxPostDataSize": 1})
	t.send(t.session, "Emulation.setUserAgentOverride", object{"userAgent": t.site.agent})
	t.send(t.session, "Page.addScriptToEvaluateOnNewDocument", object{"source": helper})
	return t.call(ctx, t.session, "Fetch.enable", nil, nil)
}

// close also ends a process that hangs.
func (t *tab) close() {
	if t.context != "" {
		t.listen(t.session, nil)
		t.send("", "Target.disposeBrowserContext", object{"browserContextId": t.context})
	}
}

// event has the fields of all events that a tab listens to.
type event struct {
	RequestID, LoaderID, FrameID string
	Type, ResourceType, URL      string
	Frame                        struct{ ID string }
	Request                      struct {
		URL, URLFragment, Method string
		Headers                  map[string]string
	}
}

func (t *tab) hear(m *message) {
	var e event
	l := t.load.Load()
	switch m.Method {
	case "Inspector.targetCrashed":
		t.crashed.Store(true)
		if l != nil {
			l.end(errCrashed)
		}
	case "Page.javascriptDialogOpening":
		_ = json.Unmarshal(m.Params, &e)
		t.send(t.session, "Page.handleJavaScriptDialog", object{"accept": e.Type == "beforeunload"})
		if l != nil {
			l.noteDialog()
		}
	case "Fetch.requestPaused":
		_ = json.Unmarshal(m.Params, &e)
		if l == nil || !l.intercept(&e) {
			t.refuse(&e)
		}
	case "Page.frameNavigated", "Page.windowOpen", "Network.requestWillBeSent", "Network.responseReceived", "Network.loadingFinished", "Network.loadingFailed":
		if l != nil && json.Unmarshal(m.Params, &e) == nil {
			l.note(m.Method, &e)
		}
	}
}

// render runs a page. The result is doubtful if another try may well give a better one.
func (t *tab) render(ctx context.Context, page *Page) (result Result, doubtful bool) {
	l := newLoad(ctx, t, page)
	t.load.Store(l)
	dom, err := t.show(l)
	t.load.Store(nil)
	if cause := context.Cause(l.ctx); err != nil && cause != nil {
		err = cause
	}
	l.close()
	t.pages++
	if err != nil {
		// It may be the fault of an earlier page in this tab, or of one in another.
		return resultOf(err), !t.alive() || t.pages > 1 && (!l.committed || t.crashed.Load())
	}
	result.DOM = []byte(dom)
	if l.dialogs > 0 {
		result.Cause, result.Detail = CauseDialog, "rendered, but it opened a dialog, which was dismissed"
	}
	return result, l.longestWait > slowLoad
}

func (t *tab) show(l *load) (dom string, err error) {
	if err := t.navigate(l); err != nil {
		return "", err
	}
	for scrolls, moved := 0, true; moved; scrolls++ {
		if err := t.awaitQuiet(l); err != nil {
			return "", err
		}
		if scrolls == maxScrolls || l.late() {
			break
		}
		if err := t.evaluate(l.ctx, "__crawler.scroll()", &moved); err != nil {
			return "", err
		}
	}
	err = t.evaluate(l.ctx, fmt.Sprintf("__crawler.read(%d)", MaxDOM), &dom)
	if err == nil && (dom == "" || len(dom) > MaxDOM) {
		err = &fault{CauseSize, fmt.Sprintf("its DOM is larger than %d MiB", MaxDOM>>20)}
	}
	return dom, err
}

// navigate returns once the tab has the page's document.
func (t *tab) navigate(l *load) (err error) {
	if t.crashed.Load() {
		return errCrashed
	}
	if t.session == "" {
		if err := t.open(l.ctx); err != nil {
			return err
		}
	}
	var outcome struct{ ErrorText string }
	if u := l.page.URL; u.Document() == t.document {
		// Going to another route would keep the document, and all that the last route has done to it.
		address, _ := json.Marshal(u)
		err = t.evaluate(l.ctx, fmt.Sprintf("__crawler.rename(%s)", address), new(bool))
		if err == nil {
			err = t.call(l.ctx, t.session, "Page.reload", nil, nil)
		}
	} else {
		err = t.call(l.ctx, t.session, "Page.navigate", object{"url": u}, &outcome)
	}
	t.document = l.page.URL.Document()
	if err == nil && outcome.ErrorText != "" {
		err = errors.New(outcome.ErrorText)
	}
	if err != nil {
		return err
	}
	return l.await(func() bool { return l.committed })
}

// awaitQuiet returns when no request is open and the DOM has come to rest, or when the page has had half its time.
func (t *tab) awaitQuiet(l *load) error {
	for calmAfter := -1; ; {
		var begun int
		err := l.await(func() bool {
			begun = l.begun
			return l.waiting == 0 && (len(l.open) == 0 || l.stalled > stallLimit || l.spent > l.page.Limit/2)
		})
		if err != nil || begun == calmAfter || calmAfter >= 0 && l.late() {
			return err
		}
		if err := t.evaluate(l.ctx, "__crawler.calm()", new(bool)); err != nil {
			return err
		}
		calmAfter = begun
	}
}

// evaluate decodes the value of an expression, or of its promise.
func (t *tab) evaluate(ctx context.Context, expression string, value any) error {
	var outcome struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails *struct{}
	}
	err := t.call(ctx, t.session, "Runtime.evaluate", object{"expression": expression, "awaitPromise": true, "returnByValue": true}, &outcome)
	if err == nil && (outcome.ExceptionDetails != nil || json.Unmarshal(outcome.Result.Value, value) != nil) {
		return errors.New("its scripts keep the DOM from being read")
	}
	return err
}
