package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/crawl/render"
	"crawler/gcs/memnet"
	"crawler/storage"
)

// withBrowser is scenario in real time, as a browser keeps no other.
func withBrowser(t *testing.T, story func(*crawl)) {
	if testing.Short() {
		t.Skip("a browser is slow")
	}
	if _, err := render.Find(""); err != nil {
		t.Skip(err)
	}
	t.Parallel()
	story(&crawl{web: newWeb(t), group: memnet.New(1), workers: 256})
}

func script(source string) http.HandlerFunc { return typed("text/javascript", source) }

func (c *crawl) wantInDOM(url string, parts ...string) {
	c.t.Helper()
	page := one[storage.Page](c, api.Get, url)
	dom, _ := extract.Body(page.Shown(), render.MaxDOM)
	for _, part := range parts {
		c.expect(page.Rendered() && strings.Contains(string(dom), part), "%s lacks %s in its DOM: %.1000s", url, part, dom)
	}
}

func (c *crawl) wantVersions(url string, want int) {
	c.t.Helper()
	versions := map[string]bool{}
	for _, visit := range rows[storage.PageInfo](c, api.ScanRequest{Kind: api.History, URLs: urlsOf(url)}) {
		versions[fmt.Sprint(visit.Seq)] = true
	}
	c.expect(len(versions) == want, "%s has %d versions, want %d", url, len(versions), want)
}

func TestAnAppIsRenderedOnceThatIsTurnedOn(t *testing.T) {
	withBrowser(t, func(c *crawl) {
		const shell = `<div id=app></div><script src="http://cdn.test/app.js"></script>`
		c.serve("cdn.test", pages{"/app.js": script(`fetch('/data' + (location.hash.slice(1) || '/start')).then(r => r.text()).then(t => { app.innerHTML = t })`)}.site)
		c.serve("site.test", pages{
			"/":           html(shell),
			"/data/start": text(`<h1 id=top>Start</h1><img src=/a.png>` + anchors("#/guide", "#/guide?id=top", "#top", "/plain", "#/logout")),
			"/data/guide": inTurn(text("<h1>The first edition</h1>"), text("<h1>The second edition</h1>")),
			"/plain":      html(`<h1>Plain</h1><script src=/unused.js></script>`),
		}.site)
		c.set("max-pages-per-host=5")
		c.run(site + "/")
		c.wantState(site+"/", "stored", "scripts", "")

		c.change("render=on")
		c.wantAsked("http://", "site.test/", "cdn.test/app.js", "site.test/data/start", "site.test/data/guide", "site.test/plain")
		c.wantPages("http://", "site.test/", "site.test/#/guide", "cdn.test/app.js", "site.test/data/start", "site.test/data/guide", "site.test/plain")
		c.wantState(site+"/", "stored", "", "")
		c.wantState(site+"/#/logout", "skipped", "action", "")
		c.wantInDOM(site+"/", "<h1 id=\"top\">Start")
		c.expect(c.body(site+"/#/guide") == shell, "the route's body is %q", c.body(site+"/#/guide"))
		c.expect(!one[storage.Page](c, api.Get, site+"/plain").Rendering.Made(), "a page that needs no scripts was rendered")
		c.expect(strings.Contains(c.show(site+"/#/guide").Text, "The first edition"), "the route's text is %q", c.show(site+"/#/guide").Text)
		c.wantSame("following gives", c.followed(site+"/#"), []string{"/guide"})

		// No page's body has changed, but the data of one has.
		c.recrawl()
		c.wantInDOM(site+"/#/guide", "The second edition")
		c.wantSame("following gives", c.followed(site+"/#"), []string{"/guide", "/guide"})
		c.expect(len(c.followed(site+"/")) == 7, "following gives %q", c.followed(site+"/"))
		c.wantNoRepeats()
	})
}

func TestAPageInTheBrowserKeepsTheCrawlsRules(t *testing.T) {
	withBrowser(t, func(c *crawl) {
		// Each way of asking is tried on what is allowed, what robots.txt forbids, a private address and another site.
		const private = "http://127.0.0.1:8000"
		const tryAll = `const tryAll = (way, ask) => Promise.allSettled(['http://site.test/open/', 'http://site.test/secret/', '` + private + `/', 'http://other.test/'].map(at => ask(at + way)));`
		hop := func(w http.ResponseWriter, r *http.Request) { redirect(r.URL.Query().Get("to"))(w, r) }
		own := pages{
			"/robots.txt": text("User-agent: *\nDisallow: /secret/"),
			"/worker.js":  script(tryAll + `tryAll('worker', u => fetch(u)).then(() => postMessage(1))`),
			"/": html(`<div id=app></div><script>` + tryAll + `
				const add = (tag, properties) => new Promise(done => document.body.append(Object.assign(document.createElement(tag), properties, {onload: done, onerror: done})))
				Promise.all([
					tryAll('fetch', u => fetch(u)),
					tryAll('frame', src => { add('iframe', {src}) }),
					tryAll('prefetch', href => add('link', {rel: 'prefetch', href})),
					tryAll('redirect', u => fetch('/hop?to=' + u)),
					tryAll('socket', u => new Promise(done => { new WebSocket(u.replace('http', 'ws')).onclose = done })),
					tryAll('post', u => fetch(u, {method: 'POST'})),
					new Promise(done => { new Worker('/worker.js').onmessage = done }),
				]).then(() => { app.textContent = 'Every way has been tried, so this page is now whole.' })</script>`),
		}
		c.serve("site.test", func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/hop" {
				hop(w, r)
			} else {
				own.site(w, r)
			}
		})
		c.serve("other.test", pages{"/frame": html(`<script>fetch('http://site.test/open/for-members')</script>`)}.site)
		c.set("render=on", "delay=10ms")
		c.addWithLogin(site+"/", "user:secret")
		c.wait()

		c.wantInDOM(site+"/", `"app">Every way has been tried`)
		ways := []string{"fetch", "frame", "prefetch", "redirect", "worker"}
		c.wantAsked(site+"/open/", ways...)
		c.wantPages(site+"/open/", ways...)
		c.wantAsked("http://other.test/", ways...)
		c.wantAsked(site + "/secret/")
		c.expect(len(c.log(private)) == 0, "the private address was asked for %q", c.asked(private))
		for _, way := range ways {
			c.wantState(site+"/secret/"+way, "skipped", "robots", "")
			c.wantState(private+"/"+way, "failed", "private-address", "")
		}
		for _, r := range c.log("") {
			c.expect((r.header.Get("Authorization") != "") == strings.HasPrefix(r.url, site), "%s was asked for with %q", r.url, r.header.Get("Authorization"))
		}
		requests := c.log(site)
		c.expect(mostOpen(requests) == 1 && leastGap(requests) >= 10*time.Millisecond, "%d requests were open at once, %v apart", mostOpen(requests), leastGap(requests))
	})
}

func TestRenderedPagesOutliveTheirNode(t *testing.T) {
	withBrowser(t, func(c *crawl) {
		// The last page of each site gets its data only after the first node's death.
		var rendering sync.WaitGroup
		killed := make(chan struct{})
		hosts := []string{"a.test", "b.test", "c.test", "d.test"}
		rendering.Add(1)
		began := sync.OnceFunc(rendering.Done)
		c.serve("cdn.test", pages{"/app.js": script(`fetch('/data' + location.pathname).then(r => r.text()).then(t => { app.innerHTML = t })`)}.site)
		shell := html(`<div id=app></div><script src="http://cdn.test/app.js"></script>`)
		for _, host := range hosts {
			c.serve(host, pages{"/": shell, "/last": shell, "/data/": text("<h1>First</h1>" + anchors("/last")),
				"/data/last": func(w http.ResponseWriter, r *http.Request) {
					began()
					select {
					case <-killed:
						text("<h1>Last of "+host+"</h1>")(w, r)
					case <-r.Context().Done():
					}
				}}.site)
		}
		c.grow(2)
		c.browser = "no-such-browser"
		c.grow(3)
		c.set("render=on")
		c.expect(strings.Contains(strings.Join(c.status().Notes, "\n"), c.node().Name()+" cannot render"), "the notes are %q", c.status().Notes)
		for _, host := range hosts {
			c.add("http://" + host + "/")
		}
		rendering.Wait()
		c.nodes[0].Kill()
		close(killed)
		_, err := c.node().Leave(t.Context(), api.MemberRequest{})
		must(t, err)
		c.nodes = c.nodes[1:2]
		c.wait()
		for _, host := range hosts {
			c.wantInDOM("http://"+host+"/", "<h1>First")
			c.wantInDOM("http://"+host+"/last", "<h1>Last of "+host)
		}
	})
}
