package crawler_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/testweb"
	"crawler/gcs"
	"crawler/scheduler/weburl"
)

const (
	sites        = 24
	scenarioGap  = 300 * time.Millisecond
	aSecondsWork = sites * int(time.Second/scenarioGap)
)

// scenario runs a story on a crawl that lasts about ten seconds of the bubble's time.
func scenario(t *testing.T, changes config.Changes, story func(*cluster)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		all := config.Changes{"delay": {scenarioGap.String()}}
		maps.Copy(all, changes)
		story(newCluster(t, 1, testweb.Options{Hosts: sites, Pages: 30, MinGap: scenarioGap, Latency: 10 * time.Millisecond}, all))
	})
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow, and runs no code that the other tests do not")
	}
}

func (c *cluster) wantLongestWait(most time.Duration) {
	c.t.Helper()
	if wait := c.web.Report().LongestWait; wait > (most + scenarioGap).Seconds() {
		c.t.Errorf("a site waited %.1f s, want at most %v beyond its delay", wait, most)
	}
}

func (c *cluster) wantError(err error, text string) {
	c.t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		c.t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

func (c *cluster) awaitNote(text string) {
	c.t.Helper()
	c.await(text, func(s api.Status) bool { return strings.Contains(strings.Join(s.Notes, "\n"), text) })
}

func TestJoinsAndALeaveDisturbNoSite(t *testing.T) {
	scenario(t, nil, func(c *cluster) {
		first := c.join()
		for n := 2; n <= 3; n++ {
			c.awaitPages(int64(100 * n))
			before, began := c.status(), time.Now()
			joiner := c.join()
			c.await("the joiner to fetch", func(s api.Status) bool { return len(s.Members) == n && s.Members[n-1].Fetched > 0 })
			if took := time.Since(began); took > 2*time.Second {
				c.t.Errorf("%s fetched after %v", joiner.name, took)
			}
			after, moved := c.settle(), 0
			for slot, owner := range after.Owners {
				if after.Members[owner].Name != before.Members[before.Owners[slot]].Name {
					moved++
				}
			}
			if moved != weburl.Slots/n {
				c.t.Errorf("join %d moved %d slots", n, moved)
			}
		}
		_, err := first.Leave(c.t.Context(), api.MemberRequest{})
		c.must(errors.Join(err, first.Err()))
		c.destroy(first)
		c.finish(0)
		c.wantLongestWait(2 * time.Second)
	})
}

func TestAnyOfThreeCanBeLost(t *testing.T) {
	skipIfShort(t)
	for i := range 3 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			scenario(t, nil, func(c *cluster) {
				c.form(3)
				c.awaitPages(200)
				lost := c.members[i]
				c.kill(lost)
				c.destroy(lost)
				c.finish(aSecondsWork / 3)
				c.wantLongestWait(5 * time.Second)
			})
		})
	}
}

func TestASilentMemberIsForgotten(t *testing.T) {
	skipIfShort(t)
	scenario(t, config.Changes{"forget-after": {"20s"}}, func(c *cluster) {
		c.form(3)
		gone := c.members[2]
		c.kill(gone)
		c.await("its seat to go", func(s api.Status) bool { return len(s.Members) == 2 })
		if err := c.tryResume(gone); err == nil {
			c.wantError(gone.Err(), "was removed")
		}
		c.destroy(gone)
		c.finish(aSecondsWork)
	})
}

func TestTwoNodesOutliveTheSecond(t *testing.T) {
	skipIfShort(t)
	scenario(t, nil, func(c *cluster) {
		c.form(2)
		c.awaitPages(200)
		c.kill(c.members[1])
		c.finish(aSecondsWork / 2)
	})
}

func TestRecoverOutlivesTheCoordinatorOfTwo(t *testing.T) {
	scenario(t, nil, func(c *cluster) {
		c.form(2)
		c.awaitPages(200)
		old, survivor := c.members[0], c.members[1]
		_, err := survivor.Recover(c.t.Context(), api.None{})
		c.wantError(err, "needs no recovery")
		c.kill(old)
		c.awaitNote("`crawler recover`")
		_, err = survivor.Recover(c.t.Context(), api.None{})
		c.must(err)

		c.resume(old)
		if err := old.Err(); !errors.Is(err, gcs.ErrSuperseded) {
			c.t.Errorf("the old coordinator ended with %v", err)
		}
		c.destroy(old)
		c.finish(aSecondsWork / 2)
	})
}

func TestASingleCopyIsWaitedForOrCrawledAnew(t *testing.T) {
	skipIfShort(t)
	scenario(t, config.Changes{"replicas": {"1"}}, func(c *cluster) {
		c.form(3)
		c.awaitPages(400)
		lost, other := c.members[2], c.members[0]
		c.kill(lost)
		c.destroy(lost)
		c.awaitNote("slots wait for n3")
		c.await("the others to run out of work", func(s api.Status) bool { return s.State == api.Waiting })
		c.wantError(other.Scan(c.t.Context(), api.ScanRequest{Kind: api.List}, func(api.Row) error { return nil }), "kept on n3")
		if partial := rows[api.Listed](c, other, api.ScanRequest{Kind: api.List, Partial: true}); len(partial) == 0 {
			c.t.Error("a partial list is empty")
		}
		_, err := other.Remove(c.t.Context(), api.MemberRequest{Name: lost.name})
		c.wantError(err, "--force")
		_, err = other.Remove(c.t.Context(), api.MemberRequest{Name: lost.name, Force: true})
		c.must(err)
		c.finish(400 / 2)
	})
}

func TestARollingRestartCopiesOnlyWhatWasMissed(t *testing.T) {
	skipIfShort(t)
	scenario(t, nil, func(c *cluster) {
		c.form(3)
		c.awaitPages(500)
		stored, sent := c.status().Bytes, c.sent()
		for _, m := range c.members {
			c.stop(m)
			time.Sleep(300 * time.Millisecond)
			c.resume(m)
			c.settle()
		}
		// A full copy to each node would be twice what was stored; the rest is what was fetched meanwhile, and talk.
		if copied := c.sent() - sent - (c.status().Bytes - stored); copied > 2*stored {
			c.t.Errorf("%d bytes were sent beyond the new pages, with %d stored", copied, stored)
		}
		c.finish(0)
	})
}

func (c *cluster) sent() (total int64) {
	for _, m := range c.members {
		total += c.network.Host(m.ip).Sent()
	}
	return total
}

func TestAFolderPutBackFromAnOlderCopyLosesNothing(t *testing.T) {
	skipIfShort(t)
	scenario(t, nil, func(c *cluster) {
		c.form(3)
		m := c.members[1]
		c.awaitPages(100)
		c.kill(m)
		older := c.t.TempDir()
		c.must(os.CopyFS(older, os.DirFS(m.dir+"/store")))
		c.resume(m)
		c.awaitPages(500)
		c.kill(m)
		c.must(errors.Join(os.RemoveAll(m.dir+"/store"), os.CopyFS(m.dir+"/store", os.DirFS(older))))
		c.resume(m)
		c.finish(aSecondsWork)
	})
}

func TestAScanGivesEachPageOnceThoughNodesDie(t *testing.T) {
	scenario(t, nil, func(c *cluster) {
		c.form(3)
		c.finish(0)
		client := api.NewClient(c.network.Host("10.0.0.99"), c.members[0].Token(), c.members[0].Address())
		defer client.Close()
		c.must(client.Spread(c.t.Context()))
		// First one that holds slots dies, and then the one that the client talks to.
		for _, victim := range []*member{c.members[2], c.members[0]} {
			seen := map[string]int{}
			c.must(client.Scan(c.t.Context(), api.ScanRequest{Kind: api.Export, Export: &api.ExportOptions{Format: "tianwang"}}, func(row api.Row) error {
				seen[row.Key]++
				if !row.End && len(seen) == 20 && victim.Node != nil {
					c.kill(victim)
				}
				return nil
			}))
			delete(seen, "")
			if len(seen) != c.web.Report().Expected || slices.Max(slices.Collect(maps.Values(seen))) != 1 {
				c.t.Fatalf("with %s dying, got %d pages, some %d times", victim.name, len(seen), slices.Max(slices.Collect(maps.Values(seen))))
			}
			c.resume(victim)
			c.settle()
		}
	})
}

func TestAFollowerResumesWithNoGap(t *testing.T) {
	scenario(t, nil, func(c *cluster) {
		c.form(3)
		request := api.ScanRequest{Kind: api.Follow, FromStart: true, After: map[weburl.Slot]string{}}
		seen, expected := map[weburl.URL]int{}, c.web.Report().Expected
		enough := errors.New("enough")
		followTo := func(pages int) {
			ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
			defer cancel()
			after := maps.Clone(request.After)
			err := c.members[0].Scan(ctx, request, func(row api.Row) error {
				var listed api.Listed
				after[row.Slot] = row.Key
				if json.Unmarshal(row.Data, &listed) == nil {
					seen[listed.URL]++
				}
				if len(seen) == pages {
					return enough
				}
				return nil
			})
			request.After = after
			if !errors.Is(err, enough) {
				c.t.Fatalf("followed %d pages, and then got %v", len(seen), err)
			}
		}
		followTo(100)
		c.kill(c.members[1])
		followTo(400)
		c.join()
		followTo(expected)
		if most := slices.Max(slices.Collect(maps.Values(seen))); most != 1 {
			c.t.Errorf("a page came %d times", most)
		}
		c.finish(math.MaxInt)
	})
}
