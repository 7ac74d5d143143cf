package dashboard_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"crawler/crawler/api"
	"crawler/crawler/dashboard"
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
		if path, _ = exec.LookPath(name); path != "" {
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

// TestBrowserShowsAndSteersAGroup goes through the dashboard as a user would, with only the keyboard.
func TestBrowserShowsAndSteersAGroup(t *testing.T) {
	b := newBrowser(t)
	g := newGroup(t, "alpha", "beta")
	base, key := dashboard.Split(g.nodes[0].Dashboard())

	b.do(chromedp.Navigate(base + "/#key=wrong"))
	b.sees("#wrong-key", "does not open")
	b.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf("location.assign(%q)", g.nodes[0].Dashboard())))
	b.sees("#state", api.Done)
	b.await("!location.href.includes(a)", key)
	b.do(chromedp.Reload())
	b.sees("#stored", fmt.Sprint(webPages+sitePages))
	b.sees("#busiest", "site-")
	b.sees("#causes", "http-404")
	b.counts("#chart .line", 1)
	b.counts("#slots [data-owner=beta]", 512)

	g.start(g.options("gamma"))
	g.settle()
	b.counts("#members tbody tr", 3)
	b.await("document.querySelectorAll('#slots [data-owner=gamma]').length >= 341")
	b.sees("#views", "gamma joined")

	browsePages(b, g)
	steer(b, g)
	fitPhoneInDark(b, g)

	b.await("window.ran === undefined")
	g.nodes[0].Kill()
	b.sees("#notes", "does not answer")
	b.mu.Lock()
	defer b.mu.Unlock()
	foreign := slices.DeleteFunc(slices.Clone(b.requests), func(url string) bool { return strings.HasPrefix(url, base+"/") && !strings.Contains(url, key) })
	if len(b.requests) == 0 || len(foreign) > 0 || g.lured.Load() > 0 || len(b.complaints) > 0 {
		t.Errorf("of %d requests, these went elsewhere or had the key: %q; %d reached the lure; the console has %q", len(b.requests), foreign, g.lured.Load(), b.complaints)
	}
}

func browsePages(b *browser, g *group) {
	b.press("Pages")
	b.sees("#pages footer", "100 pages so far")
	b.do(chromedp.Focus("#pages footer button"))
	b.press("Show more")
	b.counts("#pages tbody tr", webPages+sitePages)
	b.tabTo("Host")
	b.enter("127.0.0.1")
	b.counts("#pages tbody tr", sitePages)
	b.tabTo("Text matches")
	b.enter("needle")
	b.sees("#pages tbody", `<img src="`+g.lure.URL)
	b.press(g.site.URL + hostilePath)

	b.sees(".about h2", hostileTitle)
	b.sees(".about dd", "<iframe src=")
	b.sees("#content", `<img src="`+g.lure.URL+`/text">`)
	for part, text := range map[string]string{"Source": "<script>window.ran = top.ran = true", "Headers": "X-Odd: <img src=x"} {
		b.press(part)
		b.sees("#content", text)
		b.counts("main :is(img, script, iframe, link, style, [onerror], [onmouseover], a:not([href^='#/']))", 0)
	}

	b.askWhy(g.site.URL + "/private")
	b.sees(".fate", "robots.txt")
	b.sees(".fate a", g.site.URL)
	b.press("Errors")
	b.sees("#errors tbody", "/missing")
	b.tabTo("URL starts with")
	b.enter("no URL")
	b.sees("#errors [role=alert]", "not the start of a URL")
	b.press("Hosts")
	b.sees("#hosts tbody", "127.0.0.1")
}

func steer(b *browser, g *group) {
	b.press("Overview")
	b.press("Pause")
	b.sees("#state", api.Paused)
	b.press("Add seeds")
	b.do(chromedp.KeyEvent(g.site.URL + "/unlinked" + kb.Enter + "ftp://<b>/"))
	b.press("Add")
	b.sees("#seeds .outcome", `Line 2: "ftp://<b>/"`)
	b.do(chromedp.KeyEvent(kb.Escape))
	b.sees("#queued", "1")
	b.press("Resume")
	b.sees("#stored", fmt.Sprint(webPages+sitePages+1))

	b.press("Make beta leave")
	b.press("Leave")
	b.sees("#views", "beta left")
	b.counts("#slots [data-owner=gamma]", 512)
	b.counts("#members tbody tr", 2)
	if err := g.nodes[1].Err(); err != nil {
		b.t.Errorf("beta ended with: %v", err)
	}
}

func fitPhoneInDark(b *browser, g *group) {
	b.do(chromedp.EmulateViewport(375, 700))
	dark := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, dark); err != nil {
		b.t.Fatal(err)
	}
	b.await(`getComputedStyle(document.body).backgroundColor.match(/\d+/g).every(channel => channel < 64)`)
	fits := func(selector, text string) {
		b.t.Helper()
		b.sees(selector, text)
		b.await("document.documentElement.scrollWidth <= 375")
	}
	fits("#members", "gamma")
	for _, view := range []string{"Pages", "Hosts", "Errors"} {
		b.do(chromedp.Focus(`nav a[href="#/` + strings.ToLower(view) + `"]`))
		b.press(view)
		fits("#"+strings.ToLower(view)+" tbody", ".")
	}
	b.askWhy(g.site.URL + hostilePath)
	fits(".about", hostileTitle)
}
