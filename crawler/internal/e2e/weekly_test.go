package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"crawler/crawler/api"
	"crawler/scheduler/weburl"
)

func (c *crawl) wantSeeds(want ...string) {
	c.t.Helper()
	var got []string
	for _, seed := range rows[api.URLState](c, api.ScanRequest{Kind: api.Seeds}) {
		got = append(got, strings.TrimSpace(strings.Join([]string{string(seed.URL), seed.State, seed.Cause}, " ")))
	}
	c.wantSame("seeds", got, want)
}

func TestASeedThatIsAddedAfterAllWasDeletedHasItsSiteCrawledAgain(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		c.serve("site.test", pages{"/": redirect("/home"), "/home": linksTo("/a", "/unwanted", "//other.test/"), "/a": linksTo("/b"), "/b": html("")}.site)
		c.serve("other.test", pages{"/": html("")}.site)
		c.set("scope=any")
		c.run(site)
		for _, request := range []api.SweepRequest{{Filter: api.Filter{Prefix: site + "/unwanted"}}, {All: true}} {
			_, err := c.node().Delete(c.t.Context(), request)
			must(c.t, err)
		}
		c.change("max-depth=9")
		c.wantPages("")
		c.forget()
		c.run(site)
		c.wantAsked("http://", "site.test/", "site.test/home", "site.test/a", "site.test/b", "other.test/")
	})
}

func TestARemovedSeedTakesOnlyItsOwnPartOfTheScope(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		c.serve("site.test", pages{"/": linksTo("/blog"), "/docs/": linksTo("a"), "/docs/a": html(""), "/blog": html("")}.site)
		c.serve("old.test", pages{"/": redirect("//hop.test/")}.site)
		c.serve("hop.test", pages{"/": html(`<meta http-equiv=refresh content="0;//new.test/">`)}.site)
		c.serve("kept.test", pages{"/": redirect("//moved.test/")}.site)
		c.serve("*.test", fan(1, leaf).site)
		c.fail("dead.test", unknownName)
		c.run(site, "http://old.test/", "http://kept.test/", "http://dead.test/")
		c.run(site + "/docs/") // which adds nothing to the scope yet
		c.wantSeeds(site+"/ stored", site+"/docs/ stored", "http://old.test/ stored", "http://kept.test/ stored", "http://dead.test/ failed dns")

		_, err := c.node().Unseed(c.t.Context(), api.UnseedRequest{URLs: []string{site, site + "/blog"}})
		c.expect(err != nil && strings.Contains(err.Error(), "/blog is no seed"), "the error is %v", err)
		_, err = c.node().Unseed(c.t.Context(), api.UnseedRequest{URLs: []string{"site.test", "old.test", "dead.test"}})
		must(c.t, err)
		c.wait()
		c.wantSeeds(site+"/docs/ stored", "http://kept.test/ stored")
		c.recrawl()
		c.wantAsked("http://", "site.test/docs/", "site.test/docs/a", "kept.test/", "moved.test/", "moved.test/1")
		c.expect(len(c.listed("http://new.test")) == 2, "the stored pages did not stay")

		c.forget()
		c.run("http://old.test/")
		c.recrawl()
		c.wantAsked("http://new.test", "/", "/1")
	})
}

func TestAddSaysWhichSeedsAreNew(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.set("exclude=private")
		c.run(site)
		got, err := c.node().Add(c.t.Context(), strings.NewReader(site+"/?utm_source=x\nhttp://new.test/\nhttp://new.test\nhttp://new.test/private\nftp://x"))
		must(c.t, err)
		c.expect(got.Entries == 4 && got.Bad == 1 && got.Added == 1 && slices.Equal(got.KnownURLs, []weburl.URL{site + "/?utm_source=x", "http://new.test/"}) &&
			got.Refused == 1 && got.RefusedURLs[0].Cause == "exclude", "got %+v and %+v", got, got.SeedSummary)
	})
}

func TestWhyExplainsAURLThatTheCrawlNeverMet(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{"/": html(`<img src=logo.png>` + anchors("/docs/", "/old")), "/docs/": html(""), "/old": redirect("/docs/"),
			"/robots.txt": text("User-agent: *\nDisallow: /private")}.site)
		c.fail("dead.test", unknownName)
		c.run(site, "http://dead.test/")
		c.wantState(site+"/logo.png", "skipped", "assets", "--assets")
		c.wantState(site+"/private/a", "skipped", "robots", "Disallow: /private")
		c.wantState("http://dead.test/a", "unknown", "dns", "its host has failed")
		for _, spelling := range []string{"https://site.test/docs/", "http://www.site.test/docs/", site + "/docs"} {
			c.wantState(spelling, "unknown", "", "another spelling, as "+site+"/docs/")
		}
		c.wantState(site+"/nothing", "unknown", "", "no stored page links to it")

		old := rows[api.Listed](c, api.ScanRequest{Kind: api.List, Filter: api.Filter{Status: []string{"3xx"}}})[0]
		c.expect(old.Location == site+"/docs/" && old.Referrer == site+"/", "the redirect is listed as %+v", old)
	})
}
