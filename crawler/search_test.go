package crawler_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/host/folder"
	"crawler/crawler/internal/pages/query"
	"crawler/crawler/internal/pages/search"
	"crawler/crawler/internal/testweb"
	"crawler/scheduler/weburl"
)

// everyPage matches all pages of the test web by their titles. The links between them bear on their scores.
const everyPage = "site page read more"

func (c *cluster) search(from api.Searcher, r api.SearchRequest) api.SearchAnswer {
	c.t.Helper()
	answer, err := from.Search(c.t.Context(), r)
	c.must(err)
	return answer
}

// found counts the pages that a search finds. Past the last result, it pays for no snippet.
func (c *cluster) found(from api.Searcher, query string) int {
	c.t.Helper()
	return c.search(from, api.SearchRequest{Query: query, Offset: 1 << 20}).Total
}

// checkSearch wants each page of the web to be found once, and the first and last members to rank alike.
func (c *cluster) checkSearch() {
	c.t.Helper()
	running, best := c.running(), api.SearchRequest{Query: everyPage, Limit: 3}
	if got, want := c.found(running[0], everyPage), len(c.web.Manifest()); got != want {
		c.t.Errorf("a search finds %d pages, want %d", got, want)
	}
	if first, last := c.search(running[0], best), c.search(running[len(running)-1], best); !reflect.DeepEqual(first, last) {
		c.t.Errorf("two members rank differently:\n%v\n%v", first, last)
	}
}

func crawledCluster(t *testing.T, nodes int) *cluster {
	c := newCluster(t, 1, testweb.Options{Hosts: 9, Pages: 5}, config.Changes{"delay": {"0"}})
	c.form(nodes)
	c.await("the end of the crawl", func(s api.Status) bool { return s.State == api.Done })
	return c
}

func (m *member) derived(pattern string) []string {
	files, _ := filepath.Glob(folder.Folder(m.dir).Derived(pattern))
	return files
}

func (c *cluster) indexFilesHave(text string) bool {
	for _, m := range c.members {
		for _, path := range m.derived("search/*") {
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
				return true
			}
		}
	}
	return false
}

func (c *cluster) stoppedFolders() *search.Folders {
	var folders []folder.Folder
	for _, m := range c.members {
		folders = append(folders, folder.Folder(m.dir))
	}
	stopped, err := query.OpenFolders(folders)
	c.must(err)
	return &search.Folders{Folders: stopped}
}

func TestSearchGivesOneAnswerWhileMembersChange(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := crawledCluster(t, 1)
		first, request := c.members[0], api.SearchRequest{Query: everyPage + " 3", Limit: 4}
		if files := first.derived("search"); len(files) > 0 {
			t.Fatalf("nobody has searched, and there is %v", files)
		}
		want := c.search(first, request)
		if len(want.Results) != 4 || want.Results[0].Title != "Site 3 page 3" || !want.More || want.Total != 45 {
			t.Fatalf("one node answers %+v", want)
		}
		same := func(when string, from api.Searcher) {
			t.Helper()
			if got := c.search(from, request); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s, the answer is\n%v, and that of one node\n%v", when, got, want)
			}
		}
		for range 2 {
			joiner := c.join()
			for <-joiner.Ready(); !c.settled(c.status()); time.Sleep(150 * time.Millisecond) {
				same("during a join", joiner)
			}
		}
		same("with three nodes", c.members[2])

		c.kill(first)
		died := time.Now()
		same("after a death", c.members[1])
		if took := time.Since(died); took > 5*time.Second {
			t.Errorf("the search after a death took %v", took)
		}
		c.resume(first)
		c.settle()

		leaver := c.members[1]
		go func() { _, _ = leaver.Leave(t.Context(), api.MemberRequest{}) }()
		for ; len(c.status().Members) == 3; time.Sleep(50 * time.Millisecond) {
			same("during a leave", first)
		}
		c.must(leaver.Err())
		c.destroy(leaver)

		for _, m := range c.running() {
			c.stop(m)
		}
		c.must(os.RemoveAll(folder.Folder(first.dir).Derived("search")))
		stopped := c.stoppedFolders()
		defer stopped.Close()
		same("on the stopped folders", stopped)
	})
}

func TestSearchFollowsDeletionsAndRecrawls(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := crawledCluster(t, 2)
		node := c.members[0]
		deleteSite := func(n int) (host string) {
			host = weburl.URL(c.seeds[n]).Host()
			query := api.SearchRequest{Query: "site:" + host, Lag: time.Hour}
			if len(c.search(node, query).Results) != 5 || !c.indexFilesHave(host+":") {
				t.Fatalf("%s is not in the index to begin with", host)
			}
			_, err := node.Delete(t.Context(), api.SweepRequest{Filter: api.Filter{Host: host}})
			c.must(err)
			if left := c.search(node, query).Results; len(left) > 0 {
				t.Errorf("%v is deleted, and is found", left)
			}
			return host + ":"
		}
		c.checkSearch()
		deleted := deleteSite(1)
		c.await("the deleted pages to leave the index files", func(api.Status) bool { return !c.indexFilesHave(deleted) })

		c.web.Edit()
		_, err := node.Recrawl(t.Context(), api.SweepRequest{})
		c.must(err)
		_, err = node.Wait(t.Context(), api.None{})
		c.must(err)
		if old, edited := c.found(node, "edition0"), c.found(node, "edition1"); edited == 0 || old+edited != 40 {
			t.Errorf("after a recrawl, %d pages are found as they were and %d as edited, of 40", old, edited)
		}

		deleted = deleteSite(2)
		for _, m := range c.running() {
			c.stop(m)
		}
		if c.indexFilesHave(deleted) {
			t.Error("a clean stop has left deleted pages in the index files")
		}
	})
}

func TestTheQueryLog(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := crawledCluster(t, 2)
		a, b := c.members[0], c.members[1]
		wantLog := func(from api.Searcher, prefix, want string) {
			t.Helper()
			got, err := from.Queries(t.Context(), api.QueriesRequest{Prefix: prefix})
			if err != nil || fmt.Sprint(got) != want {
				t.Errorf("the log has %v (%v), want %s", got, err, want)
			}
		}
		for _, r := range []api.SearchRequest{{Query: "S1p1"}, {Query: "s1p1", Offset: 10}, {Query: "absent"}, {Query: "x", Unlogged: true}, {Query: "ann@example.org"}} {
			c.search(a, r)
		}
		c.search(b, api.SearchRequest{Query: " s1p1 "})
		_, err := b.Opened(t.Context(), api.OpenedRequest{Query: "s1p1", URL: "http://a.test/"})
		c.must(err)
		c.stop(b)
		c.resume(b)
		c.settle()
		wantLog(a, "", "[{s1p1 2 1 1 1 map[http://a.test/:1]} {absent 1 0 0 0 map[]}]")
		wantLog(b, "AB", "[{absent 1 0 0 0 map[]}]")
		_, err = a.ClearQueries(t.Context(), api.None{})
		c.must(err)
		wantLog(b, "", "[]")

		c.search(b, api.SearchRequest{Query: "before"})
		_, err = a.Set(t.Context(), api.SetRequest{Changes: config.Changes{"query-log": {"off"}, "index": {"off"}}})
		c.must(err)
		c.await("the index to be deleted", func(api.Status) bool { return len(slices.Concat(a.derived("search"), b.derived("search"))) == 0 })
		c.search(a, api.SearchRequest{Query: "after"})
		wantLog(a, "", "[]")
	})
}

func TestANodeKeepsTheIndexThatWasBuiltWhileItWasStopped(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := crawledCluster(t, 1)
		node := c.members[0]
		c.stop(node)
		stopped := c.stoppedFolders()
		c.found(stopped, everyPage)
		stopped.Close()
		built := node.derived("search/*")
		c.resume(node)
		c.await("the index to be on", func(s api.Status) bool { return s.Settings["index"] == "on" })
		c.checkSearch()
		if now := node.derived("search/*"); len(built) < 3 || !slices.Equal(now, built) {
			t.Errorf("the index had the files %v, and has %v", built, now)
		}
	})
}

func TestTheIndexCountsAsDiskInUse(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := crawledCluster(t, 1)
		c.checkSearch()
		counted := c.status().Members[0].Bytes
		const more = 1 << 30 // far above what the store's own files vary by
		c.must(os.Truncate(c.members[0].derived("search/*.anchors")[0], more))
		if now := c.status().Members[0].Bytes; counted >= more || now < more {
			t.Errorf("status and --max-disk counted %d bytes, and %d once an index file has %d", counted, now, more)
		}
	})
}
