package crawler_test

import (
	"fmt"
	"testing"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/config"
)

const threeHours = 3 * time.Hour

// skews runs a story with the founder's clock ahead, and with it behind.
func skews(t *testing.T, changes config.Changes, story func(c *cluster, skew time.Duration)) {
	for _, skew := range []time.Duration{threeHours, -threeHours} {
		t.Run(skew.String(), func(t *testing.T) {
			scenario(t, changes, func(c *cluster) {
				founder, o := c.newMember()
				founder.skew.Store(int64(skew))
				c.must(c.start(founder, o))
				story(c, skew)
			})
		})
	}
}

// recrawl returns how many pages the sites were asked for.
func (c *cluster) recrawl(through *member, r api.SweepRequest) int {
	c.t.Helper()
	c.web.Reset(true)
	_, err := through.Recrawl(c.t.Context(), r)
	c.must(err)
	_, err = through.Wait(c.t.Context(), api.None{})
	c.must(err)
	return c.web.Report().Fetched
}

func TestAWrongClockNeitherFreezesNorHurriesSites(t *testing.T) {
	skews(t, nil, func(c *cluster, skew time.Duration) {
		c.awaitPages(100)
		c.form(2)
		c.awaitNote(fmt.Sprint("the clock of n1 is 3h0m0s ", map[bool]string{true: "ahead of", false: "behind"}[skew > 0]))
		halfTime := time.Now()
		c.stop(c.members[0])
		c.members[0].skew.Store(int64(-skew))
		c.resume(c.members[0])
		c.finish(0)
		c.wantLongestWait(2 * time.Second)

		all := c.web.Report().Expected
		for _, m := range c.members[:2] {
			if asked := c.recrawl(m, api.SweepRequest{OlderThan: time.Hour}); asked != 0 {
				c.t.Errorf("%s took %d pages for an hour old", m.name, asked)
			}
		}
		for _, page := range rows[api.Listed](c, c.members[0], api.ScanRequest{Kind: api.List, Filter: api.Filter{Since: halfTime}}) {
			if skew < 0 && page.FetchedAt.After(time.Now().Add(time.Second)) {
				c.t.Fatalf("%s was fetched at %v", page.URL, page.FetchedAt)
			}
		}
		began := time.Now()
		if asked := c.recrawl(c.members[1], api.SweepRequest{}); asked != all {
			c.t.Errorf("a recrawl asked for %d of %d pages", asked, all)
		}
		swept, err := c.members[0].Delete(c.t.Context(), api.SweepRequest{Filter: api.Filter{Since: began.Add(-time.Second)}})
		c.must(err)
		if swept.Deleted != int64(all) || c.status().Pages != 0 {
			c.t.Errorf("of %d pages that were just visited, %d were deleted", all, swept.Deleted)
		}
	})
}

func TestALoneNodeRestartsWithAnotherClock(t *testing.T) {
	skews(t, nil, func(c *cluster, skew time.Duration) {
		m := c.members[0]
		for i, end := range []func(*member){c.stop, c.stop, c.kill, c.kill} {
			c.awaitPages(int64(100 * (i + 1)))
			end(m)
			skew = -skew
			m.skew.Store(int64(skew))
			c.resume(m)
		}
		c.finish(2 * aSecondsWork)
		c.wantLongestWait(time.Second)
		if asked, all := c.recrawl(m, api.SweepRequest{}), c.web.Report().Expected; asked != all {
			c.t.Errorf("a recrawl asked for %d of %d pages", asked, all)
		}
	})
}

func TestClocksThatStepLeaveRevisitsOnTime(t *testing.T) {
	skipIfShort(t)
	const age = 40 * time.Second
	skews(t, config.Changes{"revisit-after": {age.String()}}, func(c *cluster, skew time.Duration) {
		began := time.Now()
		c.form(2)
		c.finish(0)
		c.web.Reset(true)
		c.members[0].skew.Store(int64(-skew))
		c.members[1].skew.Store(int64(skew))
		c.await("the first revisit", func(api.Status) bool { return c.web.Report().Fetched > 0 })
		first := time.Since(began)
		c.await("the last revisit", func(api.Status) bool { return c.web.Report().Missing == 0 })
		if last := time.Since(began); first < age || last > 2*age {
			c.t.Errorf("revisits came from %v to %v after the start", first, last)
		}
	})
}
