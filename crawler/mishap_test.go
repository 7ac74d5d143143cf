package crawler_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"time"

	"crawler/crawler/api"
	"crawler/scheduler"
)

// These steps of the fault test touch folders, clocks and stored pages.

// restore starts a member on an old copy of its folder, while the others run or after all have ended.
func (c *chaos) restore() {
	for len(c.members) < 2 {
		c.grow()
	}
	c.regroup()
	m := c.pick()
	end := func() {
		ending := []*member{m}
		if c.random.IntN(2) == 0 {
			ending = c.shuffled()
		}
		how := c.stop
		if !c.gentle && c.random.IntN(2) == 0 {
			how = c.kill
		}
		for _, m := range ending {
			how(m)
		}
	}
	c.note("%s is backed up", m.name)
	end()
	old := c.backUp(m)
	c.resumeAll()
	c.regroup()
	c.idle(2 * time.Second)

	c.note("%s is put back", m.name)
	end()
	current := c.backUp(m)
	c.putBack(m, old)
	c.resumeAll()
	c.wantRefused(m)
	c.putBack(m, current)
	c.resume(m)
}

// setClock changes a member's wall clock while it runs, or while it is stopped.
func (c *chaos) setClock() {
	m, skew := c.pick(), c.anySkew()
	c.note("the clock of %s is off by %v", m.name, skew)
	if c.random.IntN(2) == 0 {
		m.skew.Store(int64(skew))
		return
	}
	c.regroup()
	c.stop(m)
	m.skew.Store(int64(skew))
	c.resume(m)
}

func (c *chaos) anySkew() time.Duration {
	return []time.Duration{0, threeHours, -threeHours, 20 * time.Second, -700 * time.Millisecond}[c.random.IntN(5)]
}

// flipBits damages records in a member's journal, in their URLs or their bodies, and leaves them for later steps to come upon.
func (c *chaos) flipBits() {
	c.regroup()
	m := c.pick()
	[]func(*member){c.stop, c.kill}[c.random.IntN(2)](m)
	segments, err := filepath.Glob(m.dir + "/store/journal/*.segment")
	c.must(err)
	flipped := 0
	for _, segment := range segments {
		content, err := os.ReadFile(segment)
		c.must(err)
		for _, mark := range []string{"article-", ".html", "\x1f\x8b\x08"} { // the last begins a gzip body
			from := c.random.IntN(len(bytes.TrimRight(content, "\x00")) + 1)
			if at := bytes.Index(content[from:], []byte(mark)); at >= 0 {
				content[from+at+c.random.IntN(len(mark))] ^= 1 << c.random.IntN(8)
				flipped++
			}
		}
		c.must(os.WriteFile(segment, content, 0o600))
	}
	c.note("%d bits flip on %s", flipped, m.name)
	c.damaged, c.lossy = true, true
	c.resume(m)
}

// editAndRecrawl changes the web. A page that the recrawl skips then differs from it at the end.
func (c *chaos) editAndRecrawl() {
	c.regroup()
	c.note("the web is edited, and crawled again")
	before := c.web.Manifest()
	c.web.Edit()
	for url, digest := range c.web.Manifest() {
		if digest != before[url] {
			c.repeats++
		}
	}
	c.edited = true
	time.Sleep(2 * time.Second) // for the answers that were on their way
	c.insist(func() error {
		_, err := c.pick().Recrawl(c.t.Context(), api.SweepRequest{})
		return err
	})
}

func (c *chaos) deletePages() {
	c.regroup()
	site := api.Filter{Prefix: c.seeds[c.random.IntN(len(c.seeds))] + "section-"}
	c.note("%s is deleted", site.Prefix)
	c.insist(func() error {
		return c.pick().Scan(c.t.Context(), api.ScanRequest{Kind: api.List, Filter: site}, api.Decoded(func(page *api.Listed) error {
			c.deleted = append(c.deleted, page.URL)
			return nil
		}))
	})
	c.insist(func() error {
		_, err := c.pick().Delete(c.t.Context(), api.SweepRequest{Filter: site})
		return err
	})
	if !c.indexed || c.lossy {
		return
	}
	c.insist(func() error {
		answer, err := c.running()[0].Search(c.t.Context(), api.SearchRequest{Query: everyPage, Filter: site, Limit: 100})
		for _, found := range answer.Results {
			if slices.Contains(c.deleted, found.URL) {
				c.t.Errorf("%s was deleted, and a search finds it", found.URL)
			}
		}
		return err
	})
}

// insist repeats a command that an earlier fault may still get in the way of.
func (c *chaos) insist(command func() error) {
	c.t.Helper()
	err := command()
	for tries := 0; err != nil && tries < 5; tries++ {
		c.note("again, after: %v", err)
		c.regroup()
		err = command()
	}
	c.must(err)
}

// makeGood does what a user would after these steps, so that the crawl ends with the whole web as it is now.
func (c *chaos) makeGood() {
	if !c.damaged && len(c.deleted) == 0 && (!c.edited || !c.lossy) {
		return
	}
	done := func() {
		c.regroup()
		_, err := c.pick().Wait(c.t.Context(), api.None{})
		c.must(err)
		c.settle()
	}
	done()
	// The links of a deleted page cannot be found again when they are lost.
	if missing := c.web.Report().Missing; missing > 0 && (!c.lossy || len(c.deleted) == 0) {
		c.t.Fatalf("the sites report %d pages missing when the crawl is done", missing)
	}
	if c.damaged {
		rows[api.Checked](c.cluster, c.pick(), api.ScanRequest{Kind: api.Check})
		done()
	}
	for _, page := range rows[api.Listed](c.cluster, c.pick(), api.ScanRequest{Kind: api.List}) {
		if !c.lossy && slices.Contains(c.deleted, page.URL) {
			c.t.Errorf("%s was deleted, and is stored", page.URL)
		}
	}
	var deleted []string
	for _, fate := range rows[api.URLState](c.cluster, c.pick(), api.ScanRequest{Kind: api.Errors, Causes: []string{scheduler.CauseDeleted}}) {
		deleted = append(deleted, string(fate.URL))
	}
	if len(deleted) > 0 {
		c.repeats += len(deleted)
		_, err := c.pick().Add(c.t.Context(), listOf(deleted...))
		c.must(err)
		done()
	}
	if c.edited && c.lossy {
		_, err := c.pick().Recrawl(c.t.Context(), api.SweepRequest{})
		c.must(err)
		done()
	}
}
