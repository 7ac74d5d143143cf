package dashboard_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"crawler/crawler"
	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/server/dashboard"
	"crawler/crawler/internal/testweb"
)

const (
	token        = "a token for the dashboard's tests"
	hostileTitle = `</title"><img src=x onerror="window.ran=true"> & <script>window.ran=true</script>`
	hostilePath  = `/odd/'onmouseover='window.ran=true'/%3Cimg%20src=x%3E?q=%22%3E&r=javascript:alert(1)`
	webPages     = 6 * 20
	sitePages    = 4 // the front page, the hostile one, one in Latin-1 and a 404
)

// hostilePage tries to run script, and to load things from the server at the given URL.
func hostilePage(lure string) string {
	return strings.NewReplacer("LURE", lure, "TITLE", strings.ReplaceAll(hostileTitle, "<", "&lt;")).Replace(`<!doctype html>
<title>TITLE</title><meta name="description" content="<iframe src='LURE/description'></iframe>">
<link rel="stylesheet" href="LURE/style"><link rel="preconnect" href="LURE"><style>body { background: url(LURE/background) }</style>
<script>window.ran = top.ran = true; fetch("LURE/fetch")</script><script src="LURE/script"></script>
<body onload="top.ran = true"><p>A needle of text, and &lt;img src="LURE/text"&gt; as text.</p>
<img src="LURE/image" onerror="top.ran = true"><a href="javascript:top.ran = true">run</a>`)
}

// group is live nodes, and the sites that they crawl.
type group struct {
	t     *testing.T
	web   *testweb.Web
	site  *httptest.Server
	lure  *httptest.Server
	lured atomic.Int64
	nodes []*crawler.Node
}

// newGroup starts a node for each name, and returns when they have crawled the sites.
func newGroup(t *testing.T, names ...string) *group {
	g := &group{t: t}
	var err error
	g.web, err = testweb.Start(testweb.Options{Hosts: 6, Pages: webPages / 6, KiB: 12, Seed: 1, OneAddress: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.web.Close)
	g.lure = httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { g.lured.Add(1) }))
	t.Cleanup(g.lure.Close)
	g.site = httptest.NewServer(http.HandlerFunc(g.serveSite))
	t.Cleanup(g.site.Close)
	for _, name := range names {
		g.start(g.options(name))
	}
	g.settle()
	return g
}

func (g *group) serveSite(w http.ResponseWriter, r *http.Request) {
	switch path := r.URL.Path; {
	case path == "/robots.txt":
		fmt.Fprint(w, "User-agent: *\nDisallow: /private\n")
	case path == "/":
		fmt.Fprintf(w, `<!doctype html><a href="%s">a</a> <a href="/latin">b</a> <a href="/missing">c</a> <a href="/private">d</a>`, hostilePath)
	case strings.HasPrefix(path, "/odd/"):
		w.Header().Set("X-Odd", "<img src=x onerror=top.ran=true>")
		fmt.Fprint(w, hostilePage(g.lure.URL))
	case path == "/latin":
		w.Header().Set("Content-Type", "text/plain; charset=iso-8859-1")
		fmt.Fprint(w, "caf\xe9")
	case path == "/unlinked":
		fmt.Fprint(w, "<!doctype html><title>Added later</title>")
	default:
		http.NotFound(w, r)
	}
}

func (g *group) options(name string) crawler.Options {
	o := crawler.Options{Node: config.DefaultNode(), Token: token, NoSync: true}
	o.Name, o.Data, o.Listen, o.Dashboard, o.MinFree = name, g.t.TempDir(), "127.0.0.1:0", "127.0.0.1:0", 0
	if len(g.nodes) > 0 {
		o.Join = []string{g.nodes[0].Address()}
		return o
	}
	o.SeedList = strings.NewReader(strings.Join(append(g.web.Seeds(), g.site.URL), "\n"))
	o.Changes = config.Changes{"delay": {"0"}, "allow-private": {"true"}, "dns-server": {g.web.DNSServer()}}
	return o
}

func (g *group) start(o crawler.Options) *crawler.Node {
	g.t.Helper()
	node, err := crawler.Start(g.t.Context(), o)
	if err != nil {
		g.t.Fatal(err)
	}
	g.t.Cleanup(node.Kill)
	g.nodes = append(g.nodes, node)
	return node
}

// settle waits until the crawl is done and every slot is in its place.
func (g *group) settle() {
	g.t.Helper()
	for _, node := range g.nodes {
		eventually(g.t, "the crawl to settle", func() bool {
			s, err := node.Status(g.t.Context(), api.StatusRequest{})
			return err == nil && s.State == api.Done && s.Moving == 0 && len(s.Members) == len(g.nodes) && s.Pages >= webPages+sitePages
		})
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// request goes to a node's dashboard, with the key unless the header says otherwise.
type request struct {
	method, path, body, host string
	header                   http.Header
}

type answer struct {
	status int
	header http.Header
	body   string
}

func ask(t *testing.T, node *crawler.Node, r request) answer {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	base, key := dashboard.Split(node.Dashboard())
	sent, err := http.NewRequestWithContext(ctx, r.method, base+r.path, strings.NewReader(r.body))
	if err != nil {
		t.Fatal(err)
	}
	sent.Host, sent.Close = cmp.Or(r.host, sent.Host), true
	sent.Header.Set("Authorization", "Bearer "+key)
	for name, values := range r.header {
		sent.Header[name] = values
	}
	response, err := http.DefaultClient.Do(sent)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return answer{response.StatusCode, response.Header, string(body)}
}
