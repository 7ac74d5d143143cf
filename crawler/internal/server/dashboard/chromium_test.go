package dashboard_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// browser is a tab in headless Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context

	mu                   sync.Mutex
	requests, complaints []string
}

func newBrowser(t *testing.T) *browser {
	var path string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		path, _ = exec.LookPath(name)
		if path != "" {
			break
		}
	}
	if path == "" {
		t.Skip("no chromium on the PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, expire := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := &browser{t: t, ctx: ctx}
	var listeners sync.WaitGroup
	t.Cleanup(func() { closeTab(); quit(); expire(); listeners.Wait() })
	b.do()
	t.Cleanup(func() {
		if t.Failed() {
			text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("location.hash + '\\n' + document.body.innerText"))
			t.Logf("the page shows: %.2000s", text)
		}
	})

	note := func(list *[]string, entry string) {
		b.mu.Lock()
		defer b.mu.Unlock()
		*list = append(*list, entry)
	}
	requests, messages := chromedp.Events(ctx, network.RequestWillBeSent), chromedp.Console(ctx)
	listeners.Go(func() {
		for event, err := range requests {
			if err == nil {
				note(&b.requests, event.Request.URL)
			}
		}
	})
	listeners.Go(func() {
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Type == "error" && message.Source != "network") {
				note(&b.complaints, message.Text)
			}
		}
	})
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// await waits for a JavaScript expression to hold. In it, a and b are the arguments.
func (b *browser) await(condition string, args ...any) {
	b.t.Helper()
	values, _ := json.Marshal(args)
	expression := fmt.Sprintf("((a, b) => %s)(...%s ?? [])", condition, values)
	eventually(b.t, expression, func() bool {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		return err == nil && holds
	})
}

func (b *browser) sees(selector, text string) {
	b.t.Helper()
	b.await("[...document.querySelectorAll(a)].some(e => e.checkVisibility() && e.textContent.includes(b))", selector, text)
}

func (b *browser) counts(selector string, n int) {
	b.t.Helper()
	b.await("document.querySelectorAll(a).length === b", selector, n)
}

// press tabs to the control that has this text or label, and presses Enter.
func (b *browser) press(label string) {
	b.t.Helper()
	b.tabTo(label)
	b.do(chromedp.KeyEvent(kb.Enter))
}

func (b *browser) tabTo(label string) {
	b.t.Helper()
	eventually(b.t, "the focus to reach "+label, func() bool {
		focused, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`(e => e.ariaLabel ?? (e.labels?.[0] ?? e).firstChild.textContent)(document.activeElement).trim()`))
		if focused != label {
			b.do(chromedp.KeyEvent(kb.Tab))
		}
		return focused == label
	})
}

func (b *browser) enter(text string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(text + kb.Enter))
}

// askWhy uses the shortcut. KeyEvent would type the slash although the page has taken the key.
func (b *browser) askWhy(url string) {
	b.t.Helper()
	if _, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"}); err != nil {
		b.t.Fatal(err)
	}
	b.enter(url)
}
