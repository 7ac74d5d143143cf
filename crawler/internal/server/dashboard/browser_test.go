package dashboard_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"crawler/crawler/api"
	"crawler/crawler/internal/server/dashboard"
)

// TestBrowserShowsAndSteersAGroup goes through the dashboard as a user would, with only the keyboard.
func TestBrowserShowsAndSteersAGroup(t *testing.T) {
	b := newBrowser(t)
	g := newGroup(t, "alpha", "beta")
	base, key := dashboard.Split(g.nodes[0].Dashboard())

	b.do(chromedp.Navigate(base + "/#key=wrong"))
	b.sees("#wrong-key", "does not open")
	b.tabTo("Link or key")
	b.enter(key)
	b.sees("#state", api.Done)
	b.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf("localStorage.clear(); location.assign(%q)", g.nodes[0].Dashboard())))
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
	searchPages(b, g)
	steer(b, g)
	doubleClicksActOnce(b, g)
	listsKeepTheirRowsAndPlace(b)
	filtersAndFiles(b, g)
	b.await("window.ran === undefined")
	chartOutlastsAReload(b, g)
	fitPhoneInDark(b, g)
	b.await("window.ran === undefined")
	membersComeAndGo(b, g)

	b.mu.Lock()
	defer b.mu.Unlock()
	foreign := slices.Clone(b.requests)
	for _, node := range g.nodes {
		own, _ := dashboard.Split(node.Dashboard())
		foreign = slices.DeleteFunc(foreign, func(url string) bool { return strings.HasPrefix(url, own+"/") && !strings.Contains(url, key) })
	}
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
	b.tabTo("Text")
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
	b.press("all links to it")
	b.sees(".inbound tbody", g.site.URL)
	b.do(chromedp.Evaluate[chromedp.Void]("location.hash = '#/errors?show=links&host=127.0.0.1'"))
	b.sees("#errors footer", "1 broken link")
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
	b.do(chromedp.Evaluate[chromedp.Void]("location.assign('#/search?q=needle+page')"))
	fits("#search h3", hostileTitle)
	b.askWhy(g.site.URL + hostilePath)
	fits(".about", hostileTitle)
}
