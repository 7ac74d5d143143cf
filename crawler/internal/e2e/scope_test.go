package e2e_test

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"crawler/crawler/api"
)

func TestScopesWidenWithNoRefetch(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		c.set("ca-cert=" + c.caCert)
		c.serve("*.example.com", pages{"/docs/a": leaf, "/docs/b": leaf, "/blog": leaf, "/": leaf,
			"/docs/index.html": linksTo("a", "https://www.example.com/docs/b", "/blog", "http://shop.example.com/", "http://other.test/", "mailto:me@example.com"),
		}.site)
		c.serve("other.test", pages{"/": leaf}.site)
		want := []string{"http://example.com/docs/index.html", "http://example.com/docs/a", "https://www.example.com/docs/b"}
		c.run(want[0])
		c.wantPages("", want...)
		for _, step := range [][2]string{{"host", "http://example.com/blog"}, {"domain", "http://shop.example.com/"}, {"any", "http://other.test/"}} {
			c.wantState(step[1], "skipped", "scope", "--scope")
			c.change("scope=" + step[0])
			want = append(want, step[1])
			c.wantPages("", want...)
		}
		c.wantNoRepeats()
	})
}

func TestPatternsAndTheBlocklistNarrow(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{"/": linksTo("/in/a", "/in/secret", "/in/ads/1", "/out")}.site)
		c.set("include=/in/", "exclude=secret")
		_, err := c.node().Block(c.t.Context(), strings.NewReader("site.test/in/ads/"))
		must(c.t, err)
		c.run(site)
		c.wantAsked(site, "/", "/in/a")
		c.wantState(site+"/in/secret", "skipped", "exclude", "--exclude secret")
		c.wantState(site+"/out", "skipped", "exclude", "no --include")
		c.wantState(site+"/in/ads/1", "skipped", "blocklist", "site.test/in/ads/")
		c.change("include=", "exclude=")
		c.wantAsked(site, "/", "/in/a", "/in/secret", "/out")
	})
}

// maze is pages with random links on hosts of very different speeds, so that many are first found by a detour.
func maze(c *crawl, hosts, size int) (seed string, depths map[string]int) {
	lot := rand.New(rand.NewPCG(1, 2))
	url := func(i int) string { return fmt.Sprintf("http://h%d.test/%d", i%hosts, i) }
	graph := map[string][]string{}
	for i := range size {
		graph[url(i)] = []string{url((i + 1) % size), url(lot.IntN(size)), url(lot.IntN(size))}
	}
	for h := range hosts {
		c.serve(fmt.Sprintf("h%d.test", h), after(time.Duration(h%3*h)*20*time.Millisecond, generated(func(r *http.Request) string {
			return anchors(graph["http://"+r.Host+r.URL.Path]...)
		})))
	}
	depths = map[string]int{url(0): 0}
	for queue := []string{url(0)}; len(queue) > 0; queue = queue[1:] {
		for _, to := range graph[queue[0]] {
			if _, known := depths[to]; !known {
				depths[to], queue = depths[queue[0]]+1, append(queue, to)
			}
		}
	}
	return url(0), depths
}

func TestMaxDepthIsExactInAnyOrder(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		seed, depths := maze(c, 12, 300)
		c.set("scope=any", "max-depth=0")
		c.add(seed)
		for _, limit := range []int{0, 4, 6} {
			c.change(fmt.Sprint("max-depth=", limit))
			var want []string
			for url, depth := range depths {
				if depth <= limit {
					want = append(want, url)
				} else if depth == limit+1 {
					c.wantState(url, "skipped", "max-depth", "")
				}
			}
			c.wantPages("", want...)
		}
		for _, page := range rows[api.Listed](c, api.ScanRequest{Kind: api.List}) {
			c.expect(page.Depth == depths[string(page.URL)], "%s is listed at depth %d, not %d", page.URL, page.Depth, depths[string(page.URL)])
		}
		c.change("max-depth=none")
		c.expect(len(c.listed("")) == len(depths), "stored %d of %d pages", len(c.listed("")), len(depths))
		c.wantNoRepeats()
	})
}

func TestMaxPagesIsExact(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		seed, depths := maze(c, 12, 300)
		c.set("scope=any", "max-pages=1", "per-host=2", "delay=100ms")
		c.add(seed)
		for _, limit := range []int{1, 7, 100, 101, 250} {
			c.change(fmt.Sprint("max-pages=", limit))
			c.expect(len(c.listed("")) == limit && len(c.asked("")) == limit, "limit %d: %d pages from %d requests", limit, len(c.listed("")), len(c.asked("")))
		}
		for url := range depths {
			if f := one[api.URLState](c, api.Why, url); f.State == "queued" {
				c.expect(strings.Contains(f.Reason, "--max-pages"), "%s waits because %s", url, f.Reason)
			}
		}
		c.change("max-pages=1000")
		c.expect(len(c.listed("")) == len(depths), "stored %d of %d pages", len(c.listed("")), len(depths))
		c.wantNoRepeats()
	})
}

func TestSmallAndDeadHostsGiveBackTheirPages(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		seeds := []string{site}
		c.serve("site.test", fan(400, leaf).site)
		for i := range 5 {
			seeds = append(seeds, fmt.Sprintf("http://small%d.test", i), fmt.Sprintf("http://dead%d.test", i))
			c.fail(fmt.Sprintf("dead%d.test", i), refuses)
		}
		c.set("max-pages=300", "delay=10ms")
		took := c.run(seeds...)
		c.expect(c.status().Pages == 300 && took < 30*time.Second, "%d pages after %v", c.status().Pages, took)
	})
}

func TestMaxPagesPerHost(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("*.test", fan(20, after(time.Millisecond, leaf)).site)
		c.set("max-pages-per-host=5", "per-host=4")
		c.run(site, "http://other.test")
		c.expect(len(c.asked(site)) == 5 && len(c.listed("http://other.test")) == 5, "requested %v", c.asked(""))
		c.wantState(site+"/20", "skipped", "max-pages-per-host", "5 pages")
		c.change("max-pages-per-host=12")
		c.expect(len(c.asked(site)) == 12, "requested %v", c.asked(site))
	})
}

// bulkyLeaf takes some 20 KB of disk.
func bulkyLeaf(w http.ResponseWriter, r *http.Request) {
	noise := make([]byte, 20_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	html(hex.EncodeToString(noise))(w, r)
}

func TestMaxDiskStopsAndResumes(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", fan(100, bulkyLeaf).site)
		c.set("max-disk=1MB", "delay=100ms")
		c.run(site)
		c.wantState(site+"/100", "queued", "", "--max-disk")
		c.change("max-disk=none", "delay=0")
		c.expect(c.status().Pages == 101, "stored %d pages", c.status().Pages)
	})
}

func TestDeletingPagesMakesRoomUnderMaxDisk(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", fan(200, bulkyLeaf).site)
		c.set("max-disk=1MB", "delay=100ms")
		c.run(site)
		before := len(c.asked(site))
		_, err := c.node().Delete(c.t.Context(), api.SweepRequest{Filter: api.Filter{Prefix: site}})
		must(c.t, err)
		c.wait()
		c.expect(len(c.asked(site)) > before+before/2, "%d pages were requested before the deletion, and %d in all", before, len(c.asked(site)))
		c.wantState(site+"/200", "queued", "", "--max-disk")
	})
}

func TestOrderWithinAHost(t *testing.T) {
	scenario(t, func(c *crawl) {
		all := pages{"/": linksTo("/a/b/long", "/1", "/2", "/3", "/4", "/5", "/6", "/liked/x/y"), "/liked/x/y": linksTo("/lonely", "/popular")}
		for i := range 6 {
			all[fmt.Sprint("/", i+1)] = linksTo("/popular")
		}
		c.serve("site.test", all.site)
		c.set("prefer=liked")
		c.run(site)
		want := []string{"/", "/liked/x/y", "/1", "/2", "/3", "/4", "/5", "/6", "/a/b/long", "/popular", "/lonely"}
		c.expect(slices.Equal(c.asked(site), want), "requested %v", c.asked(site))
	})
}

func TestDroppedParameters(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{"/": linksTo("/a?utm_source=x&id=1", "/a?id=1&fbclid=y", "/b;jsessionid=1F", "/needs", "/c?ref=1"),
			"/a?id=1": leaf, "/needs": redirect("/needs?utm_source=self"), "/needs?utm_source=self": leaf}.site)
		c.run(site + "/?utm_campaign=seed")
		c.wantAsked(site, "/", "/a?id=1", "/b", "/needs", "/needs?utm_source=self", "/c?ref=1")
		c.wantState(site+"/?utm_campaign=seed", "stored", "", "200")
		c.expect(c.body(site+"/a?gclid=1&id=1") == "a leaf", "the page is not found by a spelling with a dropped parameter")
	})
}

func TestTypes(t *testing.T) {
	start := func(c *crawl, types string) {
		pdf := typed("application/pdf", "%PDF-1.4")
		c.serve("site.test", pages{"/": linksTo("/more", "/a.pdf", "/b.png"), "/more": linksTo("/c.pdf"), "/a.pdf": pdf, "/c.pdf": pdf, "/seed.pdf": pdf,
			"/b.png": typed("image/png", "PNG"), "/map.xml": typed("application/xml", urlset(site+"/mapped")), "/mapped": leaf}.site)
		c.set("types=" + types)
		c.run(site, site+"/seed.pdf", site+"/map.xml")
	}
	t.Run("html", func(t *testing.T) {
		scenario(t, func(c *crawl) {
			start(c, "text/html")
			c.wantPages(site, "/", "/more", "/mapped")
			c.wantState(site+"/seed.pdf", "skipped", "types", "application/pdf")
			c.change("max-depth=9")
			c.wantNoRepeats()
			c.change("types=text/html", "types=image/*")
			c.wantPages(site, "/", "/more", "/mapped", "/b.png")
		})
	})
	t.Run("pdf", func(t *testing.T) {
		scenario(t, func(c *crawl) {
			start(c, "application/pdf")
			c.wantPages(site, "/a.pdf", "/c.pdf", "/seed.pdf")
			c.wantState(site+"/more", "stored", "", "only for its links")
			c.change("types=all")
			c.wantPages(site, "/", "/more", "/mapped", "/a.pdf", "/b.png", "/c.pdf", "/seed.pdf")
		})
	})
}

func TestAssetsComeFromAnyHostAndDepth(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{"/": html(`<img src=a.png srcset="b.png 2x"><link rel=stylesheet href="//cdn.test/s.css?v=1"><script src=/s.js></script>` +
			`<iframe src="//ads.test/"></iframe><a href=/next>`)}.site)
		c.serve("cdn.test", pages{"/s.css?v=1": typed("text/css", `@import "t.css";`), "/t.css": typed("text/css", `a{background:url(i.gif)}`),
			"/robots.txt": text("Sitemap: http://cdn.test/map.xml")}.site)
		c.serve("ads.test", pages{"/": html(`<img src=ad.png><a href=/buy>`)}.site)
		c.set("max-depth=0")
		c.run(site)
		c.wantAsked("http://", "site.test/")
		c.change("assets=on")
		c.wantAsked("http://", "site.test/", "site.test/a.png", "site.test/b.png", "site.test/s.js", "site.test/favicon.ico",
			"cdn.test/s.css?v=1", "cdn.test/t.css", "cdn.test/i.gif", "ads.test/", "ads.test/ad.png")
	})
}

func TestBareSeeds(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.set("ca-cert=" + c.caCert)
		c.serve("*.example.com", fan(1, leaf).site)
		c.serve("*.test", fan(1, leaf).site)
		c.fail("plain.example.com:443", refuses)
		took := c.run("Example.com", "plain.example.com", "1,wrong-certificate.test")
		c.wantPages("", "https://example.com/", "https://example.com/1", "http://plain.example.com/", "http://plain.example.com/1",
			"http://wrong-certificate.test/", "http://wrong-certificate.test/1")
		c.expect(took < time.Second && c.status().Failed == 0, "took %v, with %+v", took, c.status().Counts)
		c.expect(c.show("https://example.com/").Protocol == "HTTP/2.0", "HTTP/2 was not used")
	})
}
