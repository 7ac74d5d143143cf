package dashboard_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"crawler/crawler"
	"crawler/crawler/internal/server/dashboard"
)

var noKey = http.Header{"Authorization": nil}

func TestServer(t *testing.T) {
	g := newGroup(t, "alpha", "beta", "gamma")
	t.Run("guards", func(t *testing.T) { testGuards(t, g.nodes[1]) })
	t.Run("reads", func(t *testing.T) { testReads(t, g) })
	t.Run("cursor", func(t *testing.T) { testCursor(t, g.nodes[2]) })
	t.Run("metrics", func(t *testing.T) { testMetrics(t, g.nodes) })
	t.Run("without a majority", func(t *testing.T) {
		g.nodes[0].Kill()
		g.nodes[1].Kill()
		last := g.nodes[2]
		eventually(t, "the node to be unready", func() bool { return ask(t, last, request{path: "/readyz", header: noKey}).status == 503 })
		if a := ask(t, last, request{path: "/healthz", header: noKey}); a.status != 200 {
			t.Errorf("/healthz: %+v", a)
		}
		if leased := metric(t, last, "crawler_leased"); leased != 0 {
			t.Errorf("crawler_leased is %d", leased)
		}
	})
}

func testGuards(t *testing.T, node *crawler.Node) {
	base, key := dashboard.Split(node.Dashboard())
	for _, c := range []struct {
		request
		status int
	}{
		{request{path: "/", header: noKey}, 200},
		{request{path: "/web/main.js", header: noKey}, 200},
		{request{path: "/healthz", header: noKey}, 200},
		{request{path: "/readyz", header: noKey}, 200},
		{request{path: "/api/status", header: noKey}, 401},
		{request{path: "/api/status?key=" + key, header: noKey}, 401},
		{request{path: "/metrics", header: noKey}, 401},
		{request{path: "/debug/pprof/", header: noKey}, 401},
		{request{method: "POST", path: "/api/pause", header: noKey}, 401},
		{request{path: "/api/status", header: http.Header{"Authorization": {"Bearer " + token}}}, 401},
		{request{path: "/api/status", header: http.Header{"Authorization": {"Bearer " + key[1:]}}}, 401},
		{request{path: "/api/status", header: http.Header{"Authorization": {"bearer " + key}}}, 200},
		{request{path: "/api/status", host: "localhost:9000"}, 200},
		{request{path: "/api/status", host: "[::1]:9000"}, 200},
		{request{path: "/api/status", host: "rebound.example"}, 403},
		{request{path: "/", host: "127.0.0.1.rebound.example"}, 403},
		{request{path: "/api/status", header: http.Header{"Origin": {base}}}, 200},
		{request{method: "POST", path: "/api/pause", header: http.Header{"Origin": {"http://127.0.0.1:1"}}}, 403},
		{request{method: "POST", path: "/api/pause", header: http.Header{"Origin": {"null"}}}, 403},
		{request{method: "OPTIONS", path: "/api/pause", header: http.Header{"Origin": {"https://other.example"}}}, 403},
		{request{path: "/api/pause"}, 405},
		{request{method: "POST", path: "/peer/reading", body: "false"}, 404},
		{request{path: "/debug/pprof/"}, 404},
	} {
		a := ask(t, node, c.request)
		if a.status != c.status || !strings.Contains(a.header.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%+v: got %d, want %d with a policy: %v", c.request, a.status, c.status, a.header)
		}
		if _, keyless := c.header["Authorization"]; keyless && c.header["Authorization"] == nil && strings.Contains(a.body, node.Name()) {
			t.Errorf("%s names the node to one who has no key", c.path)
		}
	}
	if a := ask(t, node, request{path: "/api/status"}); !strings.Contains(a.body, `"state":"done"`) {
		t.Errorf("a refused request took effect: %s", a.body)
	}
}

func testReads(t *testing.T, g *group) {
	of := func(path string) string { return "url=" + url.QueryEscape(g.site.URL+path) }
	for _, c := range []struct {
		path          string
		status, lines int
		has           string
	}{
		{"status?detail", 200, 1, `"chosen_causes":["`},
		{"pages", 200, webPages + sitePages, `"content_type"`},
		{"pages?limit=7", 200, 7, `"url"`},
		{"pages?host=127.0.0.1&status=4xx,5xx", 200, 1, "/missing"},
		{"pages?type=text/plain&status=200&since=1h", 200, 1, "/latin"},
		{"pages?since=2999-01-01", 200, 0, ""},
		{"follow?from_start&limit=3", 200, 3, `"url"`},
		{"grep?pattern=NEEDLE+of&ignore_case", 200, 1, "/odd/"},
		{"hosts?host=127.0.0.1", 200, 1, `"pages":4`},
		{"hosts/top", 200, 1, `"busiest":[{"host":"site-`},
		{"errors", 200, 1, "http-404"},
		{"errors?cause=robots&host=127.0.0.1", 200, 1, "/private"},
		{"errors?host=other.test&prefix=" + url.QueryEscape(g.site.URL), 200, 0, ""},
		{"why?" + of("/private"), 200, 1, `"state":"skipped"`},
		{"history?" + of("/"), 200, 1, `"status":200`},
		{"page?" + of(hostilePath), 200, 1, `"kept_on"`},
		{"headers?" + of("/missing"), 200, 5, "HTTP/1.1 404 Not Found\r\n"},
		{"body?" + of("/latin"), 200, 0, "caf\xe9"},
		{"body?text&" + of("/latin"), 200, 0, "café"},
		{"body?" + of("/private"), 404, 1, "/api/why"},
		{"page?at=2001-01-01&" + of("/"), 404, 1, "/api/history"},
		{"why", 400, 1, "parameter url"},
		{"why?url=ftp://a.example/", 400, 1, "not an http or https address"},
		{"pages?hots=a.example", 400, 1, "takes host,"},
		{"pages?host=%zz", 400, 1, "percent-encode"},
		{"pages?status=ok", 400, 1, "such as 404"},
		{"pages?limit=-1", 400, 1, "number of rows"},
		{"pages?cursor=x", 400, 1, "an empty one to begin"},
		{"grep?pattern=(", 400, 1, "regular expression"},
	} {
		a := ask(t, g.nodes[1], request{path: "/api/" + c.path})
		if lines := strings.Count(a.body, "\n"); a.status != c.status || lines != c.lines || !strings.Contains(a.body, c.has) {
			t.Errorf("%s: got %d with %d lines, want %+v: %.300s", c.path, a.status, lines, c, a.body)
		}
	}
	a := ask(t, g.nodes[1], request{path: "/api/body?" + of(hostilePath)})
	if a.body != hostilePage(g.lure.URL) || a.header.Get("Content-Type") != "application/octet-stream" ||
		a.header.Get("X-Content-Type-Options") != "nosniff" || !strings.HasPrefix(a.header.Get("Content-Security-Policy"), "sandbox;") {
		t.Errorf("a stored page is changed, or could be rendered: %+v", a)
	}
}

func testCursor(t *testing.T, node *crawler.Node) {
	seen := map[string]bool{}
	for cursor, more := "", true; more; {
		more = false
		for line := range strings.Lines(ask(t, node, request{path: "/api/pages?limit=9&cursor=" + cursor}).body) {
			var row struct{ URL, Cursor string }
			if err := json.Unmarshal([]byte(line), &row); err != nil || seen[row.URL] {
				t.Fatalf("a bad or repeated row (%v): %s", err, line)
			}
			cursor, more = row.Cursor, row.Cursor != ""
			if !more {
				seen[row.URL] = true
			}
		}
	}
	if len(seen) != webPages+sitePages {
		t.Errorf("paging gave %d of %d pages", len(seen), webPages+sitePages)
	}
}

func metric(t *testing.T, node *crawler.Node, name string) int {
	t.Helper()
	found := regexp.MustCompile(`(?m)^` + name + ` (\d+)$`).FindStringSubmatch(ask(t, node, request{path: "/metrics"}).body)
	if found == nil {
		t.Fatalf("%s has no metric %s", node.Name(), name)
	}
	value, _ := strconv.Atoi(found[1])
	return value
}

func testMetrics(t *testing.T, nodes []*crawler.Node) {
	for name, want := range map[string]int{
		"crawler_pages": webPages + sitePages, "crawler_owned_slots": 1024, "crawler_held_slots": 2048, "crawler_coordinator": 1,
		"crawler_leased": 3, "crawler_group_done": 3, "crawler_group_members_up": 9, "crawler_group_under_replicated_slots": 0,
	} {
		sum := 0
		for _, node := range nodes {
			sum += metric(t, node, name)
		}
		if sum != want {
			t.Errorf("%s sums to %d, want %d", name, sum, want)
		}
	}
}

func TestRestart(t *testing.T) {
	g := newGroup(t)
	o := g.options("alpha")
	node := g.start(o)
	g.settle()
	base, key := dashboard.Split(node.Dashboard())
	restart := func() {
		t.Helper()
		if err := node.Close(); err != nil {
			t.Fatal(err)
		}
		o.SeedList = nil
		node = g.start(o)
	}

	rival := g.options("beta")
	rival.Join, rival.Dashboard = nil, strings.TrimPrefix(base, "http://")
	if _, err := crawler.Start(t.Context(), rival); !strings.Contains(fmt.Sprint(err), "--dashboard") {
		t.Errorf("with its address taken, a node says: %v", err)
	}
	rival.Dashboard = "127.0.0.1:0"
	if _, other := dashboard.Split(g.start(rival).Dashboard()); other == key {
		t.Error("another crawl with the same token has the same key")
	}

	o.Pprof, o.MinFree = true, 1<<62
	restart()
	if _, again := dashboard.Split(node.Dashboard()); again != key {
		t.Errorf("the key went from %s to %s", key, again)
	}
	if a := ask(t, node, request{path: "/debug/pprof/goroutine?debug=1"}); !strings.HasPrefix(a.body, "goroutine profile") {
		t.Errorf("with --pprof: %+v", a)
	}
	if a := ask(t, node, request{path: "/readyz", header: noKey}); a.status != 503 || !strings.Contains(a.body, "disk") {
		t.Errorf("with a full disk: %+v", a)
	}

	o.Dashboard, o.MinFree = "off", 0
	restart()
	if node.Dashboard() != "" {
		t.Errorf("a dashboard that is off has the link %s", node.Dashboard())
	}
}
