package e2e_test

import (
	"net/http"
	"strings"
	"testing"
)

func TestASeedsRedirectMovesTheScope(t *testing.T) {
	t.Parallel()
	refresh := func(to string) http.HandlerFunc {
		return html(`<meta name=robots content="noindex,nofollow"><meta http-equiv=refresh content="0; url=` + to + `">`)
	}
	for _, story := range []struct {
		seed string
		hops map[string]http.HandlerFunc
		// Every other page links to all of these.
		in, out string
	}{
		{"site.test/tutorial", pages{"site.test/tutorial": redirect("/tutorial/")}, "site.test/tutorial/ site.test/tutorial/a", "site.test/ site.test/shop"},
		{"site.test/v2.1", pages{"site.test/v2.1": redirect("/v2.1/")}, "site.test/v2.1/ site.test/v2.1/a", "site.test/ site.test/v2.10/"},
		{"site.test/jobs/", pages{"site.test/jobs/": redirect("/jobs")}, "site.test/jobs site.test/jobs/1", "site.test/ site.test/jobs2"},
		{"site.test/jobs/", pages{"site.test/jobs/": redirect("/firm/jobs")}, "site.test/firm/jobs site.test/firm/jobs/1", "site.test/firm/news"},
		{"site.test/", pages{"site.test/": redirect("http://clubs.test/ours")}, "clubs.test/ours clubs.test/ours/a", "clubs.test/ clubs.test/theirs"},
		{"site.test/", pages{"site.test/": redirect("http://clubs.test/c/ours")}, "clubs.test/c/ours clubs.test/c/ours/a", "clubs.test/c/theirs"},
		{"site.test/ours", pages{"site.test/ours": redirect("http://clubs.test/ours")}, "clubs.test/ours clubs.test/ours/a", "clubs.test/theirs"},
		{"site.test/", pages{"site.test/": redirect("http://new.test/")}, "new.test/ new.test/any/page", "third.test/"},
		{"site.test/blog/", pages{"site.test/blog/": redirect("http://blog.site.test/")}, "blog.site.test/ blog.site.test/post", "site.test/shop"},
		{"site.test/gone/", pages{"site.test/gone/": redirect("/")}, "site.test/", "site.test/shop"},
		{"site.test/gone/", pages{"site.test/gone/": redirect("/"), "site.test/": redirect("http://www.site.test/")}, "www.site.test/", "www.site.test/shop"},
		{"site.test/a/", pages{"site.test/a/": redirect("http://gate.test/"), "gate.test/": redirect("http://site.test/b/")}, "site.test/b/ site.test/b/1", "gate.test/x"},
		{"site.test/docs/", pages{"site.test/docs/": redirect("/v2/intro")}, "site.test/v2/intro site.test/v2/next", "site.test/v1/intro"},
		{"site.test/docs/latest/", pages{"site.test/docs/latest/": refresh("../2.1/")}, "site.test/docs/2.1/ site.test/docs/2.1/a", "site.test/docs/2.0/"},
		{"site.test/latest", pages{"site.test/latest": refresh("/2.1/index.html")}, "site.test/2.1/index.html site.test/2.1/a", "site.test/ site.test/2.0/"},
		{"site.test/wiki/Rye", nil, "site.test/wiki/Rye site.test/wiki/Oat", "site.test/shop"},
	} {
		t.Run(story.seed+" to "+strings.Fields(story.in)[0], func(t *testing.T) {
			scenario(t, func(c *crawl) {
				var all []string
				for page := range strings.FieldsSeq(story.in + " " + story.out) {
					all = append(all, "http://"+page)
				}
				c.serve("*.test", func(w http.ResponseWriter, r *http.Request) {
					switch hop := story.hops[r.Host+r.URL.Path]; {
					case hop != nil:
						hop(w, r)
					case r.URL.Path == "/robots.txt":
						text("Sitemap: /map.xml")(w, r)
					case r.URL.Path == "/map.xml":
						text(urlset(all...))(w, r)
					default:
						linksTo(all...)(w, r)
					}
				})
				c.run("http://" + story.seed)
				want := strings.Fields(story.in)
				for hop := range story.hops {
					want = append(want, hop)
				}
				c.wantPages("http://", want...)
				c.wantNoRepeats()
			})
		})
	}
}

func TestASeedThatIsASitemapOrFeedBringsItsEntries(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		c.serve("site.test", pages{
			"/sitemaps/all.xml": text(`<sitemapindex><sitemap><loc>http://site.test/more/news.xml</loc></sitemap></sitemapindex>`),
			"/more/news.xml":    text(urlset(site+"/news/a", site+"/news/moved", "http://other.test/b")),
			"/blog/feed":        typed("application/rss+xml", `<rss><channel><item><link>http://site.test/2027/post</link></item></channel></rss>`),
			"/foreign/map.xml":  text(urlset("http://other.test/c")),
			"/news/a":           linksTo("/shop"), "/news/moved": redirect("/news/b"), "/news/b": leaf, "/2027/post": leaf, "/shop": leaf,
		}.site)
		c.run(site+"/sitemaps/all.xml", site+"/blog/feed", site+"/foreign/map.xml")
		c.wantPages("http://", "site.test/news/a", "site.test/news/moved", "site.test/news/b", "site.test/2027/post")
		c.wantState(site+"/foreign/map.xml", "stored", "sitemap", "other sites")
	})
}

func TestASeedThatLeadsNowhereSaysWhy(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{"/ftp": redirect("ftp://site.test/"), "/lost": answer(http.StatusFound, ""), "/map.xml": text(urlset())}.site)
		c.run(site+"/ftp", site+"/lost")
		c.wantState(site+"/ftp", "stored", "http-302", "Location")
		c.wantState(site+"/lost", "stored", "http-302", "Location")
		c.expect(!c.status().Tally.Reached && c.status().Tally.OK == 0, "the tally is %+v", c.status().Tally)
		c.run(site + "/map.xml")
		c.wantState(site+"/map.xml", "stored", "sitemap", "lists no URL")
	})
}

func TestRobotsOffHoldsOnlyOnTheSeedsHosts(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		closed := pages{"/robots.txt": text("User-agent: *\nDisallow: /\nCrawl-delay: 86400"), "/": linksTo("/a", "http://other.test/"), "/a": leaf}
		c.serve("site.test", closed.site)
		c.serve("other.test", pages{"/robots.txt": text("User-agent: *\nDisallow: /")}.site)
		c.serve("broken.test", pages{"/robots.txt": answer(http.StatusInternalServerError, ""), "/": leaf}.site)
		c.set("scope=any", "give-up-after=5s")
		c.run(site, "http://broken.test")
		c.wantAsked("")
		c.change("robots=off")
		c.wantAsked("http://", "site.test/", "site.test/a", "broken.test/")
		c.wantState("http://other.test/", "skipped", "robots", "")
	})
}

func TestACertificateIsTrustedOrWaivedLater(t *testing.T) {
	t.Parallel()
	for _, remedy := range []string{"ca-cert", "insecure"} {
		t.Run(remedy, func(t *testing.T) {
			scenario(t, func(c *crawl) {
				c.serve("*.example.com", pages{"/": linksTo("https://far.example.com/")}.site)
				c.fail("bare.example.com:80", refuses)
				c.set("scope=any")
				c.run("https://near.example.com/", "bare.example.com")
				c.wantState("https://near.example.com/", "failed", "tls", "")
				c.expect(!c.status().Tally.Reached, "the tally is %+v", c.status().Tally)
				if remedy == "ca-cert" {
					c.change("ca-cert=" + c.caCert)
					c.wantPages("https://", "near.example.com/", "bare.example.com/", "far.example.com/")
				} else {
					c.change("insecure=on")
					c.wantPages("https://", "near.example.com/", "bare.example.com/")
					c.wantState("https://far.example.com/", "failed", "tls", "")
				}
				marked := c.show("https://near.example.com/").Insecure
				c.expect(marked == (remedy == "insecure"), "the page's mark is %v", marked)
			})
		})
	}
}

func TestSameSiteAssets(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("*.test", pages{"/": html(`<img src=/a.png><img src=//cdn.site.test/b.png><img src=//ads.test/c.png>`)}.site)
		c.set("assets=same-site")
		c.run(site)
		c.wantAsked("http://", "site.test/", "site.test/a.png", "site.test/favicon.ico", "cdn.site.test/b.png")
		c.forget()
		c.change("assets=on")
		c.wantAsked("http://", "ads.test/c.png")
	})
}

func TestPagesThatAreEmptyWithoutScripts(t *testing.T) {
	scenario(t, func(c *crawl) {
		const script = "<script src=app.js></script>"
		c.serve("site.test", pages{"/": linksTo("/app", "/text", "/photo", "/stub"), "/stub": html("<h1>Playground</h1>" + script),
			"/app":   html("<title>The long name of an app, which shows nothing</title><noscript>Please turn on JavaScript to use this.</noscript><div id=app>Loading</div>" + script),
			"/text":  html("<p>A paragraph that has enough words to be worth reading." + script),
			"/photo": html("<img src=a.jpg>" + script)}.site)
		c.run(site)
		c.wantState(site+"/app", "stored", "scripts", "")
		c.expect(c.status().Tally.Flawed["scripts"] == 1, "the tally is %+v", c.status().Tally)
	})
}
