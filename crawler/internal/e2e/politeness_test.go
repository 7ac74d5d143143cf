package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"crawler/crawler/api"
)

func withRobots(all pages, robots http.HandlerFunc) http.HandlerFunc {
	all["/robots.txt"] = robots
	return all.site
}

// lastAnswer is when the last request with a prefix ended, counted from began.
func (c *crawl) lastAnswer(prefix string, began time.Time) time.Duration {
	requests := c.log(prefix)
	return requests[len(requests)-1].end.Sub(began)
}

func TestPace(t *testing.T) {
	scenario(t, func(c *crawl) {
		in := func(wait time.Duration) string { return time.Now().Add(wait).UTC().Format(http.TimeFormat) }
		c.serve("plain.test", fan(4, after(100*time.Millisecond, leaf)).site)
		c.serve("asks.test", withRobots(fan(3, leaf), text("User-agent: *\nCrawl-delay: 3")))
		c.serve("slow.test", after(time.Second, fan(3, leaf).site))
		c.serve("busy.test", fan(3, inTurn(answer(429, "", "Retry-After", "7"), leaf)).site)
		c.serve("dated.test", fan(1, inTurn(answer(503, "", "Retry-After", in(10*time.Second)), leaf)).site)
		c.serve("down.test", fan(2, inTurn(answer(503, ""), answer(503, ""), answer(503, ""), leaf)).site)
		c.serve("idle.test", fan(2, answer(200, "", "Retry-After", "86400")).site)
		c.set("delay=500ms")
		began := time.Now()
		c.run("http://plain.test", "http://asks.test", "http://slow.test", "http://busy.test", "http://dated.test", "http://down.test", "http://idle.test")
		for host, gap := range map[string]time.Duration{"plain": 500 * time.Millisecond, "asks": 3 * time.Second, "slow": 2 * time.Second, "idle": 500 * time.Millisecond} {
			got := leastGap(c.log("http://" + host))
			c.expect(got >= gap && got < gap+50*time.Millisecond, "%s.test rests %v, not %v", host, got, gap)
		}
		busy, down := c.log("http://busy"), c.log("http://down")
		c.expect(leastGap(busy[2:4]) >= 7*time.Second, "Retry-After: 7 gave %v", leastGap(busy[2:4]))
		c.expect(c.lastAnswer("http://dated", began) > 9*time.Second, "a date in Retry-After was not obeyed")
		c.expect(leastGap(down[2:4]) >= time.Second && leastGap(down[4:6]) >= 4*time.Second, "the rest after 503 does not grow")
		c.expect(len(c.status().Causes) == 0 && c.status().Pages == 25, "ended with %+v and %v", c.status().Counts, c.status().Causes)
	})
}

func TestRetriesAreBounded(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{"/": linksTo("/broken", "/flaky", "/cut", "/missing", "/fine"), "/fine": leaf,
			"/broken": answer(500, "sorry"), "/flaky": inTurn(answer(502, ""), raw(""), leaf), "/cut": raw("")}.site)
		c.run(site)
		c.wantState(site+"/broken", "stored", "http-500", "")
		c.wantState(site+"/flaky", "stored", "", "200")
		c.wantState(site+"/cut", "failed", "network", "")
		asked := c.asked(site)
		c.expect(len(c.asked(site+"/broken")) == 3 && len(c.asked(site+"/missing")) == 1, "requested %v", asked)
		broken := rows[api.URLState](c, api.ScanRequest{Kind: api.Errors, Causes: []string{"http-404"}})
		c.expect(len(broken) == 1 && broken[0].Referrer == site+"/", "the broken links are %v", broken)
	})
}

func TestAilingHostsHoldUpNoOtherAndTheCrawlEnds(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", fan(50, leaf).site)
		c.fail("refuses.test", refuses)
		c.fail("silent.test", silent)
		c.fail("unknown.test", unknownName)
		c.serve("mute.test", after(time.Hour, leaf))
		c.serve("norobots.test", withRobots(fan(1, leaf), answer(503, "")))
		c.serve("busy.test", fan(30, answer(429, "")).site)
		c.serve("away.test", fan(3, answer(503, "", "Retry-After", "86400")).site)
		c.serve("lazy.test", withRobots(fan(1, leaf), text("User-agent: *\nCrawl-delay: 7200")))
		states := [][3]string{
			{"refuses.test/", "refused", "gave up"}, {"silent.test/", "timeout", "gave up"}, {"unknown.test/", "dns", "no such host"},
			{"mute.test/", "timeout", "gave up"}, {"norobots.test/", "http-503", "robots.txt"}, {"busy.test/30", "http-429", "gave up"},
			{"away.test/3", "http-503", "left alone"}, {"lazy.test/", "crawl-delay", "2h"},
		}
		seeds := []string{site}
		for _, urlState := range states {
			host, _, _ := strings.Cut(urlState[0], "/")
			seeds = append(seeds, "http://"+host)
		}
		c.set("give-up-after=10s", "timeout=5s")
		began := time.Now()
		took := c.run(seeds...)
		c.expect(c.lastAnswer(site, began) < time.Second && took < 30*time.Second, "the good host took %v, and all %v", c.lastAnswer(site, began), took)
		for _, urlState := range states {
			c.wantState("http://"+urlState[0], "failed", urlState[1], urlState[2])
		}
		c.wantAsked("http://norobots.test")
		hosts := rows[api.Host](c, api.ScanRequest{Kind: api.Hosts, Filter: api.Filter{Host: "busy.test"}})
		c.expect(hosts[0].Failed == 30 && hosts[0].Cause == "http-429", "`hosts` says %+v", hosts)

		for _, host := range []string{"refuses.test", "silent.test", "unknown.test", "mute.test", "norobots.test", "busy.test", "away.test"} {
			c.fail(host, 0)
			c.serve(host, fan(30, leaf).site)
		}
		c.recrawl()
		for _, urlState := range states[:6] {
			c.wantState("http://"+urlState[0], "stored", "", "200")
		}
		c.expect(len(c.log("http://away.test")) == 0, "a recrawl overrode Retry-After")
	})
}

func TestSlowHostsLeaveWorkersForOthers(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.workers = 4
		var seeds []string
		for i := range 6 {
			seeds = append(seeds, fmt.Sprintf("http://slow%d.test", i))
		}
		c.serve("*.test", after(3*time.Second, fan(5, leaf).site))
		c.serve("site.test", after(10*time.Millisecond, fan(300, leaf).site))
		c.add(seeds...)
		time.Sleep(7 * time.Second)
		began := time.Now()
		c.run(site)
		c.expect(c.lastAnswer(site, began) < 7*time.Second, "3 s of requests took %v", c.lastAnswer(site, began))
		c.expect(mostOpen(c.log("")) == 4, "%d requests were open", mostOpen(c.log("")))
	})
}

func TestADeadPortHoldsUpNoLiveOne(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.fail("site.test:81", refuses)
		c.serve("site.test:82", answer(503, ""))
		c.serve("site.test", fan(30, leaf).site)
		c.set("give-up-after=20s")
		began := time.Now()
		c.run(site+":81", site+":82", site)
		c.expect(c.lastAnswer(site+"/", began) < 10*time.Second && c.status().Pages == 31, "the live port took %v", c.lastAnswer(site+"/", began))
	})
}

func TestPerHost(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("*.test", after(50*time.Millisecond, fan(60, leaf).site))
		c.run(site)
		c.set("per-host=20")
		c.run("http://wide.test")
		c.expect(mostOpen(c.log(site)) == 1 && mostOpen(c.log("http://wide")) == 20, "%d and %d were open", mostOpen(c.log(site)), mostOpen(c.log("http://wide")))
	})
}

// Names under localhost share an address, which is dialled only in memory.
func TestPerIPHoldsAcrossTheGroup(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		c.serve("*.localhost", after(50*time.Millisecond, fan(4, leaf).site))
		c.set("allow-private=on")
		for _, limit := range []int{1, 2, 7} {
			var seeds []string
			for i := range 12 * (1 + limit/3) {
				seeds = append(seeds, fmt.Sprintf("http://h%d-%d.localhost", limit, i))
			}
			c.forget()
			c.set(fmt.Sprint("per-ip=", limit))
			took := c.run(seeds...)
			least := time.Duration(len(c.log(""))) * 50 * time.Millisecond / time.Duration(limit)
			c.expect(mostOpen(c.log("")) == limit && took < 2*least+2*time.Second, "--per-ip %d: %d were open, for %v against %v", limit, mostOpen(c.log("")), took, least)
		}
		// One node may use what the others do not, but for the one request that each has without asking.
		c.serve("wide.localhost", after(50*time.Millisecond, fan(100, leaf).site))
		c.set("per-host=10")
		c.run("http://wide.localhost")
		c.expect(mostOpen(c.log("http://wide")) == 7-(len(c.nodes)-1), "%d were open at one host", mostOpen(c.log("http://wide")))
	})
}

func TestPerIPOutlivesAMember(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.grow(3)
		c.serve("*.localhost", after(50*time.Millisecond, fan(9, leaf).site))
		c.set("allow-private=on", "per-ip=1")
		for i := range 10 {
			c.add(fmt.Sprintf("http://h%d.localhost", i))
		}
		time.Sleep(2 * time.Second)
		c.nodes[0].Kill()
		c.wait()
		c.expect(mostOpen(c.log("")) == 1 && len(c.listed("")) == 100, "%d were open, for %d pages", mostOpen(c.log("")), len(c.listed("")))
	})
}

func TestADeadProxyIsNoHostsFault(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", fan(3, leaf).site)
		c.fail("proxy.test", refuses)
		c.set("proxy=http://proxy.test:3128")
		c.add(site)
		time.Sleep(150 * time.Second) // longer than a host that never answered is given
		status := c.status()
		told := slices.ContainsFunc(status.Notes, func(note string) bool { return strings.Contains(note, "proxy") })
		c.expect(status.Queued == 1 && told, "the status is %+v with %q", status.Counts, status.Notes)
		c.fail("proxy.test", 0)
		c.wait()
		c.expect(c.status().Pages == 4 && len(c.status().Notes) == 0, "the status is %+v with %q", c.status().Counts, c.status().Notes)

		c.serve("*.test", answer(http.StatusProxyAuthRequired, ""))
		c.serve("*.invalid", answer(http.StatusProxyAuthRequired, ""))
		c.set("give-up-after=5s")
		took := c.run("http://late.test")
		c.expect(took >= 5*time.Second, "gave up after %v", took)
		c.wantState("http://late.test/", "failed", "proxy", "login")
	})
}
