package e2e_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"crawler/crawler"
	"crawler/crawler/api"
	"crawler/crawler/config"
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

// followed is what a follower has been given so far of the URLs that start with prefix, less that.
func (c *crawl) followed(prefix string) (urls []string) {
	for _, page := range rows[storage.Page](c, api.ScanRequest{Kind: api.CatchUp, FromStart: true}) {
		if rest, found := strings.CutPrefix(string(page.URL), prefix); found {
			urls = append(urls, rest)
		}
	}
	return urls
}

func TestPagesWaitForANodeThatHasNoBrowser(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.browser = "no-such-browser"
		c.serve("site.test", pages{"/": linksTo("/app"), "/app": html(`<div id=app></div><script src=/app.js></script>`)}.site)
		c.set("render=on")
		c.add(site + "/")
		time.Sleep(time.Minute)
		status := c.status()
		c.expect(status.State != api.Done && status.Unrendered == 1, "the crawl is %s, with %d pages to render", status.State, status.Unrendered)
		c.expect(strings.HasPrefix(strings.Join(status.Notes, ""), c.node().Name()+" cannot render"), "the notes are %q", status.Notes)
		c.wantSame("following gives", c.followed(site), []string{"/"})

		c.change("render=off")
		c.wantState(site+"/app", "stored", "scripts", "")
		c.wantSame("following gives", c.followed(site), []string{"/", "/app"})
		c.wantAsked(site, "/", "/app")
	})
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
		c.run(site + "/")
		c.wantState(site+"/", "stored", "scripts", "")

		c.change("render=on")
		c.wantAsked("http://", "site.test/", "cdn.test/app.js", "site.test/data/start", "site.test/data/guide", "site.test/plain")
		c.wantPages("http://", "site.test/", "site.test/#/guide", "cdn.test/app.js", "site.test/data/start", "site.test/data/guide", "site.test/plain")
		c.wantState(site+"/", "stored", "", "")
		c.wantState(site+"/#/logout", "skipped", "action", "")
		c.wantInDOM(site+"/", "<h1 id=\"top\">Start")
		c.expect(c.body(site+"/#/guide") == shell, "the route's body is %q", c.body(site+"/#/guide"))
		c.expect(one[storage.Page](c, api.Get, site+"/plain").DOM == nil, "a page that needs no scripts was rendered")
		c.expect(strings.Contains(c.show(site+"/#/guide").Text, "The first edition"), "the route's text is %q", c.show(site+"/#/guide").Text)
		c.wantSame("following gives", c.followed(site+"/#"), []string{"/guide"})

		// No page's body has changed, but the data of one has.
		c.recrawl()
		c.wantInDOM(site+"/#/guide", "The second edition")
		c.wantSame("following gives", c.followed(site), []string{"/", "/plain", "/data/start", "/#/guide", "/#/guide", "/data/guide", "/data/guide"})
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
		c.addWith(config.Credentials{BasicAuth: "user:secret"}, site+"/")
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

func TestNoRenderingIsLostToAJoinOrADeath(t *testing.T) {
	withBrowser(t, func(c *crawl) {
		// The last page gets its data only once the node that began to render it is dead.
		asked, killed := make(chan struct{}), make(chan struct{})
		noteAsked := sync.OnceFunc(func() { close(asked) })
		shell := html(`<div id=app></div><script src="http://cdn.test/app.js"></script>`)
		c.serve("site.test", pages{"/": shell, "/last": shell}.site)
		c.serve("cdn.test", pages{"/app.js": script(`import('http://api.test' + location.pathname).then(m => { app.innerHTML = m.default })`)}.site)
		module := func(markup string) http.HandlerFunc {
			return answer(http.StatusOK, "export default '"+markup+"'", "Content-Type", "text/javascript", "Access-Control-Allow-Origin", "*")
		}
		c.serve("api.test", pages{"/": module("<h1>First</h1><a href=/last>on</a>"), "/last": func(w http.ResponseWriter, r *http.Request) {
			noteAsked()
			select {
			case <-killed:
				module("<h1>Last</h1>")(w, r)
			case <-r.Context().Done():
			}
		}}.site)
		c.set("render=on")
		c.add(site + "/")
		<-asked
		c.grow(3)
		owner := c.show(site + "/").KeptOn[0]
		at := slices.IndexFunc(c.nodes, func(n *crawler.Node) bool { return n.Name() == owner })
		c.nodes[at].Kill()
		c.nodes = slices.Delete(c.nodes, at, at+1)
		close(killed)
		c.wait()
		c.wantInDOM(site+"/", "<h1>First")
		c.wantInDOM(site+"/last", "<h1>Last")
		c.wantAsked(site, "/", "/last")
		c.wantAsked("http://cdn.test", "/app.js")
	})
}
