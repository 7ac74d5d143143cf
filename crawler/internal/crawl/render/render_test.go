package render

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"crawler/scheduler/weburl"
)

func newBrowser(t *testing.T) *Browser {
	if testing.Short() {
		t.Skip("a browser is slow")
	}
	if _, err := Find(""); err != nil {
		t.Skip(err)
	}
	b := New("", fmt.Sprint("test", os.Getpid()))
	t.Cleanup(b.Close)
	return b
}

// visit is what came of a page, and what it asked for.
type visit struct {
	Result
	asked []Request
}

// show renders markup at a URL of its own. Every file says its path, and files may hold scripts.
func show(t *testing.T, b *Browser, limit time.Duration, markup string, files map[string]string) (v visit) {
	t.Helper()
	var mu sync.Mutex
	page := Page{URL: weburl.URL("http://app.test/" + t.Name()), Agent: "tester", Limit: limit,
		Answer: Answer{Status: http.StatusOK, Head: []byte("Content-Type: text/html; charset=utf-8\r\n"), Body: []byte("<!DOCTYPE html><body>" + markup)}}
	page.Load = func(_ context.Context, r Request) *Answer {
		mu.Lock()
		defer mu.Unlock()
		v.asked = append(v.asked, r)
		if script, found := files[r.URL.Path()]; found {
			return &Answer{Status: http.StatusOK, Head: []byte("Content-Type: text/javascript\r\n"), Body: []byte(script)}
		}
		if r.URL.Host() != "app.test" {
			return nil
		}
		return &Answer{Status: http.StatusOK, Body: []byte("<" + r.URL.Target() + ">")}
	}
	result, err := b.Render(t.Context(), page)
	if err != nil {
		t.Fatal(err)
	}
	v.Result = result
	return v
}

func (v visit) want(t *testing.T, cause string, parts ...string) {
	t.Helper()
	if v.Cause != cause {
		t.Errorf("the cause is %q (%s), want %q", v.Cause, v.Detail, cause)
	}
	for _, part := range parts {
		if !strings.Contains(string(v.DOM), part) {
			t.Errorf("the DOM lacks %s:\n%.2000s", part, v.DOM)
		}
	}
}

func (v visit) used(use Use) (urls []string) {
	for _, r := range v.asked {
		if r.Use == use && r.URL.Path() != "/favicon.ico" {
			urls = append(urls, strings.TrimPrefix(string(r.URL), "http://app.test"))
		}
	}
	slices.Sort(urls)
	return slices.Compact(urls)
}

func wantURLs(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: %q, want %q", what, got, want)
	}
}

// The stories share a browser, as starting one costs more than they do.
func TestPages(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	t.Run("late", func(t *testing.T) {
		show(t, b, time.Minute, `<p id=out></p><noscript>Turn it on</noscript><script>
			const get = path => fetch(path).then(r => r.text())
			get('/a').then(a => setTimeout(() => import('/b.js').then(b => requestAnimationFrame(async () => {
				out.textContent = [a, b.default, await get('/c'), navigator.userAgent, navigator.onLine, 'é\u{1F600}'].join()
			})), 400))</script>`, map[string]string{"/b.js": "export default 'b'"}).
			want(t, "", `<p id="out">&lt;/a&gt;,b,&lt;/c&gt;,tester,true,é😀</p><script>`)
	})
	t.Run("shadow", func(t *testing.T) {
		show(t, b, time.Minute, `<x-card><i slot=end>last</i>first</x-card><p><template shadowrootmode=open>declared</template></p><script>
			customElements.define('x-card', class extends HTMLElement { constructor() {
				super().attachShadow({mode: 'open'}).innerHTML = '<style>b {}</style><slot></slot><a href="/in">in</a><slot name=end></slot>'
			} })</script>`, nil).
			want(t, "", `<x-card>first<a href="/in">in</a><i slot="end">last</i></x-card><p>declared</p>`)
	})
	t.Run("endless", func(t *testing.T) {
		v := show(t, b, time.Minute, `<div id=list></div><p id=end>end</p><script>
			let n = 0
			new IntersectionObserver(([e]) => e.isIntersecting && fetch('/more?' + ++n).then(() =>
				list.insertAdjacentHTML('beforeend', '<p style="height: 1000vh">part ' + n))).observe(end)</script>`, nil)
		v.want(t, "", "part 1<", "part 4<")
		if parts := len(v.used(Needed)); parts > 6 {
			t.Errorf("it has scrolled past %d parts of ten screens each", parts)
		}
	})
	t.Run("acts", func(t *testing.T) {
		v := show(t, b, time.Minute, `<img src=/a.png><link rel=prefetch href=/next.js><form id=f action=/search></form><form id=g method=post action=/buy></form>
			<button onclick="fetch('/clicked')">b</button><p id=out></p><script>onload = () => {
				f.submit(); g.submit(); navigator.sendBeacon('/beacon'); new EventSource('/events'); open('/popup')
				fetch('/delete', {method: 'DELETE'}).catch(() => { out.textContent = 'refused'; location = '/elsewhere#/route' })
			}</script>`, nil)
		v.want(t, "", `<p id="out">refused</p>`)
		wantURLs(t, "needed", v.used(Needed))
		wantURLs(t, "shown", v.used(Shown), "/a.png")
		wantURLs(t, "prefetched", v.used(Prefetch), "/next.js")
		wantURLs(t, "visited", v.used(Visit), "/elsewhere#/route", "/popup")
	})
	t.Run("prefetches", func(t *testing.T) { // as VitePress does for the links in sight
		v := show(t, b, time.Minute, `<p style="height: 200vh"></p><a id=far href=/far>far</a><script>requestIdleCallback(() =>
			new IntersectionObserver(([e]) => e.isIntersecting && document.head.append(Object.assign(document.createElement('link'), {rel: 'prefetch', href: '/far.js'}))).observe(far))</script>`, nil)
		wantURLs(t, "prefetched", v.used(Prefetch), "/far.js")
	})
	t.Run("polls", func(t *testing.T) {
		v := show(t, b, time.Minute, `<script>const poll = n => fetch('/poll?' + n).then(() => poll(n + 1)); poll(0)</script>`, nil)
		v.want(t, "")
		if len(v.used(Needed)) != maxQueries {
			t.Errorf("it has polled %d times", len(v.used(Needed)))
		}
	})
	t.Run("dialog", func(t *testing.T) {
		show(t, b, time.Minute, `<script>document.write('<p>' + confirm('Delete?'))</script>`, nil).want(t, CauseDialog, "<p>false")
	})
	t.Run("dialogs", func(t *testing.T) {
		show(t, b, time.Minute, `<script>for (;;) alert()</script>`, nil).want(t, CauseDialog)
	})
	t.Run("memory", func(t *testing.T) {
		if runtime.GOOS != "linux" {
			t.Skip("only the heap is limited here")
		}
		show(t, b, time.Minute, `<script>const all = Array.from({length: 12}, () => new Uint8Array(1e8).fill(1)); for (;;);</script>`, nil).want(t, CauseCrash)
	})
	t.Run("restart", func(t *testing.T) {
		b.process.kill()
		show(t, b, time.Minute, `<script>document.write('<p>' + 6 * 7)</script>`, nil).want(t, "", "<p>42")
	})
	t.Run("loop", func(t *testing.T) {
		show(t, b, time.Second, `<script>for (;;);</script>`, nil).want(t, CauseTimeout)
	})
}

// The flags alone must hold, as not every system lets the browser be unplugged.
func TestTheBrowserReachesNoServerByItself(t *testing.T) {
	defer func(usual []bool) { networkChoices = usual }(networkChoices)
	networkChoices = []bool{false}
	b := newBrowser(t)
	var connections atomic.Int64
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	server.Start()
	defer server.Close()

	at := strings.NewReplacer("SERVER", server.Listener.Addr().String()).Replace
	const socket = `new Promise(done => { new WebSocket('ws://SERVER/socket').onclose = done })`
	v := show(t, b, time.Minute, at(`<link rel=preconnect href=http://SERVER><link rel=prefetch href=http://SERVER/prefetch><iframe src=http://SERVER/frame></iframe>
		<script type=speculationrules>{"prefetch": [{"urls": ["http://SERVER/speculation"]}]}</script><p id=out></p><script>
		Promise.allSettled([fetch('http://SERVER/fetch'), `+socket+`, new Promise(done => { new Worker('/worker.js').onmessage = done })])
			.then(() => { out.textContent = 'all tried' })</script>`),
		map[string]string{"/worker.js": at(`Promise.allSettled([fetch('http://SERVER/worker'), ` + socket + `]).then(() => postMessage(1))`)})
	v.want(t, "", `<p id="out">all tried`)
	wantURLs(t, "needed", v.used(Needed), "/worker.js", server.URL+"/fetch", server.URL+"/frame", server.URL+"/worker")
	if connections.Load() > 0 {
		t.Error("the browser has connected to the server")
	}
}

func TestNoBrowserIsExplained(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if err := New("no-such-browser", "test").Start(t.Context()); err == nil || !strings.Contains(err.Error(), "install Chromium") {
		t.Errorf("a browser that is not there gives %v", err)
	}
}
