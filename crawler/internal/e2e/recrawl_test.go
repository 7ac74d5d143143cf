package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"crawler/crawler/api"
	"crawler/scheduler/weburl"
)

// wiki is a site whose pages can be edited, and which answers conditional requests.
type wiki struct {
	mu      sync.Mutex
	pages   pages
	release int // part of every ETag
	full    int // answers with a body
}

func newWiki(c *crawl, n int) *wiki {
	k := &wiki{pages: fan(n, nil)}
	for i := range n {
		k.edit(fmt.Sprint("/", i+1), fmt.Sprint("page ", i+1))
	}
	c.serve("site.test", func(w http.ResponseWriter, r *http.Request) {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.pages.site(w, r)
	})
	return k
}

func (k *wiki) put(path string, page http.HandlerFunc) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.pages[path] = page
}

func (k *wiki) edit(path, body string) {
	k.put(path, func(w http.ResponseWriter, r *http.Request) {
		tag := fmt.Sprintf(`"%d-%x"`, k.release, digest(body)[:4])
		w.Header().Set("ETag", tag)
		if r.Header.Get("If-None-Match") == tag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		k.full++
		html(body)(w, r)
	})
}

// sent counts the full answers since the last call, and then adds to the release.
func (k *wiki) sent(releases int) (full int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	full, k.full, k.release = k.full, 0, k.release+releases
	return full
}

func (c *crawl) history(url string) (statuses []int) {
	for _, version := range rows[api.Listed](c, api.ScanRequest{Kind: api.History, URLs: []weburl.URL{weburl.URL(url)}}) {
		statuses = append(statuses, version.Status)
	}
	return statuses
}

func (c *crawl) wantHistory(url string, want ...int) {
	c.t.Helper()
	c.expect(slices.Equal(c.history(url), want), "%s has the history %v, not %v", url, c.history(url), want)
}

func TestRecrawlStoresOnlyWhatChanged(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		k := newWiki(c, 10)
		k.put("/9", http.NotFound)
		k.put("/10", redirect("/1"))
		c.run(site)
		before := time.Now().Add(time.Millisecond)
		k.sent(0)
		k.edit("/2", "edited"+anchors("/new"))
		k.edit("/new", "new")
		k.put("/3", http.NotFound)
		k.put("/4", answer(500, ""))
		c.recrawl()
		c.expect(k.sent(1) == 2, "more than the edited and the new page were sent")
		var changed []string
		for _, page := range rows[api.Listed](c, api.ScanRequest{Kind: api.List, Filter: api.Filter{ChangedSince: before}}) {
			changed = append(changed, string(page.URL))
		}
		c.wantSame("changed", changed, []string{site + "/2", site + "/3", site + "/new"})
		c.wantHistory(site+"/1", 200, 304)
		c.wantHistory(site+"/2", 200, 200)
		c.wantHistory(site+"/3", 200, 404)
		c.wantState(site+"/4", "failed", "http-500", "")
		c.wantState(site+"/9", "stored", "http-404", "")
		c.expect(c.body(site+"/1") == "page 1" && c.body(site+"/4") == "page 4", "a stored body was lost")
		old := rows[api.Shown](c, api.ScanRequest{Kind: api.Show, URLs: []weburl.URL{site + "/2"}, At: before})
		c.expect(len(old) == 1 && old[0].Size == len("page 2"), "the earlier version is %+v", old)

		k.edit("/4", "page 4")
		c.recrawl() // under new ETags
		k.sent(0)
		c.recrawl()
		c.expect(k.sent(0) == 0, "new validators for the same bodies were not taken up")
		c.expect(c.status().Pages == 12 && c.status().Failed == 0, "ended with %+v", c.status().Counts)
	})
}

func TestKeepVersions(t *testing.T) {
	scenario(t, func(c *crawl) {
		k := newWiki(c, 2)
		c.set("keep-versions=2", "max-pages=3")
		c.run(site)
		for i := range 4 {
			k.edit("/1", fmt.Sprint("edit ", i))
			c.recrawl()
		}
		c.wantHistory(site+"/1", 200, 200)
		c.wantHistory(site+"/2", 200, 304)
		c.expect(c.body(site+"/1") == "edit 3", "the latest version is %q", c.body(site+"/1"))
	})
}

func TestRevisitAfter(t *testing.T) {
	scenario(t, func(c *crawl) {
		k := newWiki(c, 3)
		c.set("revisit-after=20s")
		c.run(site)
		k.edit("/1", anchors("/new"))
		time.Sleep(60 * time.Second)
		c.wantState(site+"/new", "stored", "http-404", "")
		visits := c.log(site + "/2")
		c.expect(len(visits) == 3 && leastGap(visits) >= 20*time.Second, "%d visits, at least %v apart", len(visits), leastGap(visits))
	})
}

func TestRecrawlByAgeAndByNewRobotsRules(t *testing.T) {
	scenario(t, func(c *crawl) {
		k := newWiki(c, 2)
		k.put("/robots.txt", inTurn(text("User-agent: *\nDisallow: /2"), text("")))
		c.run(site)
		time.Sleep(2 * time.Minute)
		c.run(site + "/young")
		c.forget()
		_, err := c.node().Recrawl(c.t.Context(), api.SweepRequest{OlderThan: time.Minute})
		must(c.t, err)
		c.wait()
		c.wantAsked(site, "/", "/1", "/2")
	})
}

func TestDeletedPagesStayAwayUntilTheyAreAdded(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		k := newWiki(c, 3)
		c.run(site)
		swept, err := c.node().Delete(c.t.Context(), api.SweepRequest{Filter: api.Filter{Prefix: site + "/1"}})
		must(c.t, err)
		c.expect(swept.Deleted == 1 && len(c.history(site+"/1")) == 0, "deleted %d pages", swept.Deleted)
		k.edit("/2", "page 1")
		c.recrawl()
		c.change("scope=host")
		c.wantAsked(site, "/", "/2", "/3")
		c.wantState(site+"/1", "skipped", "deleted", "")
		c.expect(c.show(site+"/2").DuplicateOf == "", "a page is the duplicate of a deleted one")
		c.run(site + "/1")
		c.wantPages(site, "/", "/1", "/2", "/3")
	})
}
