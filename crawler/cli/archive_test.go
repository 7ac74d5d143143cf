package cli

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"maps"
	"mime"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"strings"
	"sync"
	"testing"
)

// showcase is a site with the many ways in which a page asks for files. CDN stands for a second host.
var showcase = map[string]string{
	"/docs/": `<!DOCTYPE html><title>Showcase</title><link rel=stylesheet href="CDN/site.css?v=1&utm_source=x"><link rel=preload as=image href=/early.png>
		<script src=app.js></script><script type=module src=/module.js></script><style>h1 { background: url( 'inline.png' ) }</style>
		<h1>Title</h1><p style="background-image:url(attribute.png)">Text</p><img src=/moved.png><img src=small.png srcset="one.png 1x, two.png 2x">
		<picture><source srcset="wide.webp" media="(min-width: 1px)"><img src=narrow.png></picture><video poster=poster.png></video>
		<svg><image href="vector.png" width=9 height=9 /></svg><input type=image src=button.png><object data=drawing.svg></object><iframe src=/frame.html></iframe>`,
	"/frame.html":     `<link rel=stylesheet href=frame.css><img src=framed.png>`,
	"/site.css":       `@import "more/theme.css"; @font-face { font-family: f; src: url(fonts/f.woff2) } body { font-family: f }`,
	"/more/theme.css": `body { background: image-set("paper.png" 1x) }`,
}

func TestAnArchiveHasAllThatABrowserAsksFor(t *testing.T) {
	t.Parallel()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("this needs chromium")
	}
	var mu sync.Mutex
	var cdn *httptest.Server
	asked := map[string]bool{}
	site := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		asked["http://"+r.Host+r.RequestURI] = true
		if r.URL.Path == "/moved.png" {
			http.Redirect(w, r, cdn.URL+"/arrived.png", http.StatusFound)
			return
		}
		w.Header().Set("Content-Type", mime.TypeByExtension(cmp.Or(path.Ext(r.URL.Path), ".html")))
		_, _ = w.Write([]byte(strings.ReplaceAll(showcase[r.URL.Path], "CDN", cdn.URL)))
	})
	cdn = httptest.NewServer(site)
	defer cdn.Close()
	front := httptest.NewServer(site)
	defer front.Close()

	l := newLab(t)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	flags := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + l.path("profile"), "--virtual-time-budget=3000", "--screenshot=" + l.path("shot.png")}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	l.must(exec.CommandContext(ctx, chromium, append(flags, front.URL+"/docs/")...).Run())
	mu.Lock()
	wanted := maps.Clone(asked)
	mu.Unlock()

	l.node("a", "--assets --allow-private --delay 0 --until-done "+front.URL+"/docs/").succeed()
	if want := "url: " + cdn.URL + "/arrived.png\norigin: " + front.URL + "/moved.png\n"; !strings.Contains(l.run("pages export --format tianwang"), want) {
		t.Errorf("the Tianwang records lack %q", want)
	}
	records, err := gzip.NewReader(strings.NewReader(l.run("pages export --format warc")))
	l.must(err)
	if len(wanted) < 20 {
		t.Fatalf("the browser asked only for %v", wanted)
	}
	for lines := bufio.NewScanner(records); lines.Scan(); {
		delete(wanted, strings.TrimPrefix(lines.Text(), "WARC-Target-URI: "))
	}
	if len(wanted) > 0 {
		t.Errorf("the archive lacks %v", wanted)
	}
}
