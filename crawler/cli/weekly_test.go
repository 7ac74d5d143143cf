package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"crawler/crawler/api"
)

// weeklySite has a front page that links to /a and /b, and counts the requests for pages.
func weeklySite(t *testing.T) (url string, asked *atomic.Int64) {
	asked = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/robots.txt" {
			http.NotFound(w, r)
			return
		}
		asked.Add(1)
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(w, `%s <a href=/a>a</a> <a href=/b>b</a>`, r.URL.Path)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/", asked
}

func TestAStoppedCrawlTakesCommandsAndIsCrawledAgain(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	site, asked := weeklySite(t)
	const start = "start --listen 127.0.0.1:0 --dashboard off --delay 0 --until-done "
	step := func(line string, requests, pages int64) api.Status {
		t.Helper()
		l.run(line)
		s := l.status()
		if got := asked.Swap(0); got != requests || s.Pages != pages {
			t.Fatalf("`%s` made %d requests and left %d pages, want %d and %d", line, got, s.Pages, requests, pages)
		}
		return s
	}
	step(start+site, 3, 3)
	l.spawn(start + site).awaitLog("nothing was fetched in this run").succeed()
	step(start+site+" --recrawl", 3, 3)
	if s := step("pages delete --prefix "+site+"b", 0, 2); s.State != api.Done {
		t.Errorf("after a deletion, the crawl is %s", s.State)
	}
	step("set --max-depth 5", 0, 2)
	step("recrawl --prefix "+site+"a", 0, 2)
	step("add "+site+"c", 0, 2)
	if s := step(start, 2, 3); s.Settings["max-depth"] != "5" {
		t.Errorf("the setting is %s", s.Settings["max-depth"])
	}
	step("seeds remove "+site+"c", 0, 3)
	if seeds := lines[api.URLState](l, "seeds list"); len(seeds) != 1 || seeds[0].State != "stored" {
		t.Errorf("the seeds are %+v", seeds)
	}
	step("pages delete --all", 0, 0)
	step(start+site, 2, 2) // /b was deleted by itself
	l.fail("start --fresh", 2, "give those of the new crawl")
	if s := step(start+site+" --fresh", 3, 3); s.Settings["max-depth"] == "5" || !strings.Contains(l.run("pages list"), site+"b") {
		t.Errorf("something of the old crawl is left: %+v", s)
	}
}

func TestAMembersFolderIsNotChangedAlone(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	a := l.node("a", "")
	b := l.join("b")
	l.settle(2)
	l.run("stop --all")
	a.succeed()
	b.succeed()
	l.fail("set --delay 1s --data crawl-data-a", 1, "only a lone node's crawl")
	l.fail("start http://127.0.0.1:9/ --fresh --data crawl-data-a", 1, "one member of a group")
}
