package dashboard_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"crawler/crawler"
	"crawler/crawler/api"
	"crawler/crawler/internal/server/dashboard"
)

func (b *browser) run(script string) {
	b.t.Helper()
	b.do(chromedp.Evaluate[chromedp.Void](script))
}

// open shows a view with the parameters, given as names and values in turn.
func (b *browser) open(view string, params ...string) {
	b.t.Helper()
	query := url.Values{}
	for pair := range slices.Chunk(params, 2) {
		query.Set(pair[0], pair[1])
	}
	b.run(fmt.Sprintf("location.hash = %q", "#/"+view+"?"+query.Encode()))
}

// click makes the nth click of a series.
func (b *browser) click(selector string, n int64) {
	b.t.Helper()
	at, err := chromedp.Run(b.ctx, chromedp.Evaluate[[2]float64](fmt.Sprintf("(r => [r.x + 9, r.y + 9])(document.querySelector(%q).getBoundingClientRect())", selector)))
	for _, event := range []input.DispatchMouseEventParams{{Type: "mousePressed"}, {Type: "mouseReleased"}} {
		event.X, event.Y, event.Button, event.ClickCount = at[0], at[1], "left", n
		if err == nil {
			_, err = chromedp.Call(b.ctx, input.DispatchMouseEvent, event)
		}
	}
	if err != nil {
		b.t.Fatal(err)
	}
}

// holdPosts counts the page's POST requests, and keeps them waiting until release() is called.
const holdPosts = `{ const send = window.realFetch ??= fetch, gate = new Promise(go => window.release = go); window.posts = 0;
	window.fetch = (url, o) => o.method === 'POST' && ++posts ? gate.then(() => send(url, o)) : send(url, o) }`

func doubleClicksActOnce(b *browser, g *group) {
	b.run(holdPosts)
	b.click("#pause", 1)
	b.sees("#pause", "Pausing…")
	b.click("#pause", 1)
	b.run("release()")
	b.sees("#pause", "Resume")
	b.click("#pause", 2)
	b.await("posts === 1")
	b.click("#pause", 1)
	b.sees("#state", api.Done)

	b.run(holdPosts + fmt.Sprintf("document.querySelector('#seeds textarea').value = %q", g.site.URL))
	b.click("#add", 1)
	b.click("#seeds .primary", 1)
	b.sees("#seeds .primary", "Adding…")
	b.click("#seeds .primary", 2)
	b.click("#seeds .primary", 1)
	b.await("posts === 1")
	b.run("release()")
	b.await("!document.querySelector('#seeds .primary').ariaDisabled")
	b.run("document.querySelector('#seeds').close()")
}

func listsKeepTheirRowsAndPlace(b *browser) {
	const urls = "[...document.querySelectorAll('#pages tbody a')].map(a => a.text).join()"
	b.open("pages")
	b.sees("#pages footer", "100 pages so far")
	b.run("window.first = " + urls + "; { const send = fetch; window.fetch = (url, o) => url.includes('api/pages') ? (window.fetch = send, Promise.reject(new TypeError())) : send(url, o) }")
	b.run("document.querySelector('#pages footer button').click()")
	b.sees("#pages footer button", "Try again")
	b.run("document.querySelector('#pages footer button').click()")
	b.counts("#pages tbody tr", webPages+sitePages+1)

	b.do(chromedp.Focus("#pages tbody tr:nth-child(110) a"))
	b.run("window.before = [" + urls + ", scrollY, document.activeElement.text]")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.await("document.querySelector('#url h2').textContent === before[2] && scrollY === 0")
	b.run("history.back()")
	b.await("before[1] > 0 && scrollY === before[1] && document.activeElement.text === before[2] && before[0] === " + urls)
	b.run("document.querySelector('#pages form').requestSubmit()")
	b.await("first === " + urls)
}

func serveFiles(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/":
		fmt.Fprintf(w, `<!doctype html><meta charset=utf-8><p>C++ for $100 <a href=/报告.pdf></a><a href=/a.json></a><a href=/gbk></a><a href="/gone?%s"></a>`, strings.Repeat("x", 3000))
	case "/报告.pdf":
		fmt.Fprint(w, "%PDF-1.7\n\xe2\xe3\xcf\xd3")
	case "/a.json":
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"id":12345678901234567890}`)
	case "/gbk":
		w.Header().Set("Location", "/\xd6\xd0")
		w.WriteHeader(http.StatusFound)
	default:
		http.NotFound(w, r)
	}
}

func filtersAndFiles(b *browser, g *group) {
	files := httptest.NewServer(http.HandlerFunc(serveFiles))
	defer files.Close()
	host := strings.TrimPrefix(files.URL, "http://")
	b.open("hosts", "host", "127.0.0.1")
	b.sees("#hosts td[data-title=Stored]", fmt.Sprint(sitePages+1))
	if _, err := g.nodes[0].Add(b.ctx, strings.NewReader(files.URL)); err != nil {
		b.t.Fatal(err)
	}
	b.sees("#hosts td[data-title=Stored]", fmt.Sprint(sitePages+1+6))

	if _, err := chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Etc/GMT-14"}); err != nil {
		b.t.Fatal(err)
	}
	hourAgo := time.Now().Add(-time.Hour).In(time.FixedZone("", 14*60*60)).Format("2006-01-02 15:04")
	for _, c := range []struct {
		view   string
		params []string
		footer string
	}{
		{"pages", []string{"host", host, "since", hourAgo}, "6 pages"},
		{"pages", []string{"pattern", "C++ for $100"}, "1 page"},
		{"pages", []string{"pattern", "C.. for [$]1", "syntax", "expression", "host", "www.site.test"}, "No pages match"},
		{"pages", []string{"pattern", "C.. for [$]1", "syntax", "expression"}, "1 page"},
		{"pages", []string{"host", "site.test/docs"}, "put it under “URL starts with”"},
		{"errors", []string{"cause", "dsn"}, "The causes in this crawl are http-404"},
		{"errors", []string{"cause", "404", "host", "127.0.0.1"}, "3 URLs"},
		{"errors", []string{"cause", "4xx", "host", host}, "2 URLs"},
	} {
		b.open(c.view, c.params...)
		b.sees("#"+c.view+" footer", c.footer)
	}
	b.await("document.querySelector('#errors td.prose').offsetWidth > 150 && document.querySelector('#errors tbody').offsetHeight < 300")

	b.open("url", "url", files.URL+"/报告.pdf")
	b.sees("#url h2", "/报告.pdf")
	b.sees(".content button", "Source")
	b.press("Source")
	b.sees("#content", "application/pdf, which is not text")
	b.run(`HTMLAnchorElement.prototype.click = function () { window.saved = this.download }; document.querySelector('.download').click()`)
	b.await("window.saved === '报告.pdf'")
	b.open("url", "url", files.URL+"/a.json")
	b.sees("#content", `"id": 12345678901234567890`)
	b.open("url", "url", files.URL+"/gbk")
	b.sees(".about a", files.URL+"/%D6%D0")
}

// chartOutlastsAReload comes after beta has left.
func chartOutlastsAReload(b *browser, g *group) {
	// Points that the group no longer knows of, with an outage between them.
	reloadWith := func(group string) {
		b.run(fmt.Sprintf(`{ const chart = JSON.parse(localStorage.chart), at = chart.points.at(-1).at - 600;
			chart.points.unshift({ at, rate: 98765 }, { at: at + 1, rate: 0 }); chart.group += %q;
			localStorage.chart = JSON.stringify(chart); Storage.prototype.setItem = () => {} }`, group))
		b.do(chromedp.Reload())
		b.sees("#chart", "beta left at")
	}
	b.open("overview")
	b.await("[...document.querySelectorAll('#views li')].every(li => li.querySelector('time'))")
	reloadWith("")
	b.sees("#pace-note", "98,765")
	b.await("document.querySelector('#chart .line').points.length === 2")
	reloadWith("of another crawl")
	b.await("!document.querySelector('#pace-note').textContent.includes('98,765')")

	status, err := g.nodes[0].Status(b.ctx, api.StatusRequest{Detail: true})
	left := slices.IndexFunc(status.History, func(change api.ViewChange) bool { return slices.Contains(change.Events, "beta left") })
	if err != nil || len(status.Rates) == 0 || float64(len(status.Rates)) > status.At.Sub(status.History[left].At).Seconds() {
		b.t.Errorf("there are %d rates at %v, and the history is %v (%v)", len(status.Rates), status.At, status.History, err)
	}

	b.run("location.hash = '#key=of-an-older-crawl'")
	b.sees("#toast", "another crawl")
	_, key := dashboard.Split(g.nodes[0].Dashboard())
	b.await("localStorage.getItem('key') === a", key)
}

// membersComeAndGo begins with alpha and gamma, and ends with no node.
func membersComeAndGo(b *browser, g *group) {
	b.open("overview")
	b.do(chromedp.Focus("[data-leave=gamma]"))
	delta := g.start(g.options("delta"))
	b.counts("#members tbody tr", 3)
	b.await("document.activeElement.dataset.leave === 'gamma'")

	b.do(chromedp.Navigate(delta.Dashboard()))
	b.sees("#group-note", "3 of 3 up")
	eventually(b.t, "the page to watch for the end", func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		base, _ := dashboard.Split(delta.Dashboard())
		return slices.Contains(b.requests, base+"/api/departure?")
	})
	if _, err := g.nodes[0].Leave(b.ctx, api.MemberRequest{Name: "delta"}); err != nil {
		b.t.Fatal(err)
	}
	b.sees("#notes", "delta has left")
	b.sees("#members [data-key=delta] .pill", "left")

	// The other of the two cannot go on without the coordinator.
	var status api.Status
	eventually(b.t, "one voter", func() bool {
		status, _ = g.nodes[0].Status(b.ctx, api.StatusRequest{})
		return len(status.Members) == 2 && status.Moving == 0 && status.Members[0].Voter && !status.Members[1].Voter
	})
	named := func(m api.Member) *crawler.Node {
		return g.nodes[slices.IndexFunc(g.nodes, func(n *crawler.Node) bool { return n.Name() == m.Name })]
	}
	lost, survivor := named(status.Members[0]), named(status.Members[1])
	b.press(survivor.Name())
	b.sees("#group-note", "seen from "+survivor.Name())
	lost.Kill()
	b.sees("#notes .bad", lost.Name()+" does not answer; its pages are safe")
	b.await("document.querySelector('#notes .bad').getBoundingClientRect().bottom < innerHeight && innerWidth < 400")
	b.sees("#state", "1 away")
	b.sees("#stored", "≥")
	b.sees("#slots-note", "512 out of reach")

	survivor.Kill()
	b.sees("#notes", "The node does not answer")
	b.await("document.title.startsWith('offline') && !document.querySelector('#members [data-state=up]')")
}
