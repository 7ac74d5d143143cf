package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestRobotsRules(t *testing.T) {
	scenario(t, func(c *crawl) {
		all := []string{"/", "/a", "/private/", "/%C3%A9"}
		cases := []struct {
			robots http.HandlerFunc
			want   []string
		}{
			{text("\xEF\xBB\xBFUser-agent: *\nDisallow: /"), nil},
			{text("User-agent: foo\nAllow: /\n\nUser-agent: *\nDisallow: /"), nil},
			{text("User-agent: foobot\nDisallow: /a\nDisallow: /p\n\nUser-agent: FooBot\nAllow: /a"), []string{"/", "/a", "/%C3%A9"}},
			{text("User-agent: foobot\nCrawl-delay: 0.1\nUser-agent: z\nDisallow: /"), nil},
			{text("User-agent: *\nDisallow: /\nAllow: /$"), []string{"/"}},
			{text("User-agent: *\nDisallow: /é"), all[:3]},
			{text("Crawl-delay: 1\nUser-agent: *\nDisallow: /*/"), []string{"/", "/a", "/%C3%A9"}},
			{encoded("gzip", gzipped("User-agent: *\nDisallow: /")), nil},
			{text("User-agent: *\n" + strings.Repeat("# filler\n", 55_000) + "Disallow: /a\n" + strings.Repeat("# filler\n", 9000) + "Disallow: /"), []string{"/", "/private/", "/%C3%A9"}},
			{text(""), all},
			{html("<html>Welcome"), all},
			{answer(http.StatusForbidden, "User-agent: *\nDisallow: /"), all},
			{inTurn(raw("HTTP/1.1 200 OK\r\nContent-Length: 26\r\n\r\nUser-agent: *\n"), text("User-agent: *\nDisallow: /")), nil},
			{raw("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nUser-agent: *\nDisallow: /*/"), []string{"/", "/a", "/%C3%A9"}},
			{inTurn(answer(503, "<html>"), answer(501, ""), answer(429, ""), text("User-agent: *\nDisallow: /")), nil},
		}
		c.set("user-agent=FooBot/1.0", "per-host=3")
		for i, test := range cases {
			c.serve(fmt.Sprintf("h%d.test", i), pages{"/robots.txt": after(50*time.Millisecond, test.robots), "/": linksTo(all[1:]...)}.site)
			c.add(fmt.Sprintf("http://h%d.test/", i))
		}
		c.wait()
		for i, test := range cases {
			c.wantAsked(fmt.Sprintf("http://h%d.test", i), test.want...)
		}
		c.wantState("http://h4.test/a", "skipped", "robots", "Disallow: /")
		c.expect(len(c.log("http://h4.test/robots.txt")) == 1, "robots.txt was read more than once")
		c.change("user-agent=foo/1.0")
		c.wantAsked("http://h1.test", all...)
	})
}

func TestRobotsRedirects(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		hops := func(n int) pages {
			all := fan(2, leaf)
			all["/robots.txt"] = redirect("/r1")
			for i := 1; i < n; i++ {
				all[fmt.Sprint("/r", i)] = redirect(fmt.Sprint("/r", i+1))
			}
			all[fmt.Sprint("/r", n)] = text("User-agent: *\nDisallow: /2")
			return all
		}
		to := func(url string) http.HandlerFunc {
			all := fan(2, leaf)
			all["/robots.txt"], all["/mapped"] = redirect(url), leaf
			return all.site
		}
		c.serve("five.test", hops(5).site)
		c.serve("six.test", hops(6).site)
		c.serve("site.test", to("http://rules.test/all/robots.txt"))
		c.serve("rules.test", pages{"/all/robots.txt": text("User-agent: *\nDisallow: /1\nSitemap: map.xml"), "/all/map.xml": text(urlset(site + "/mapped"))}.site)
		c.serve("lost.test", to("http://gone.test/robots.txt"))
		c.fail("gone.test", unknownName)
		c.serve("shady.test", to("http://blocked.test/robots.txt"))
		_, err := c.node().Block(c.t.Context(), strings.NewReader("blocked.test"))
		must(c.t, err)
		c.run("http://five.test", "http://six.test", site, "http://lost.test", "http://shady.test")
		c.wantPages("http://", "five.test/", "five.test/1", "six.test/", "six.test/1", "six.test/2", "site.test/", "site.test/2", "site.test/mapped")
		c.wantState("http://lost.test/", "failed", "dns", "redirects to http://gone.test/")
		c.wantState("http://shady.test/", "failed", "robots-redirect", "blocklist")
		c.expect(len(c.log("http://blocked.test")) == 0, "a blocked host was asked")

		c.forget() // the rules are those of the first host, also when read back from the store
		c.change("user-agent=other")
		c.expect(len(c.log(site))+len(c.log("http://rules.test")) == 0, "requested %v", c.log(""))
	})
}

func TestDirectivesInPages(t *testing.T) {
	scenario(t, func(c *crawl) {
		tagged := func(tag, ref string) http.HandlerFunc {
			return answer(http.StatusOK, anchors(ref), "Content-Type", "text/html", "X-Robots-Tag", tag)
		}
		c.serve("site.test", pages{"/": linksTo("/meta", "/header", "/others", "/noindex", "/robots.txt"),
			"/meta":   html(anchors("/no") + `<meta name=ROBOTS content="index, NOFOLLOW">`),
			"/header": tagged("nofollow", "/no"), "/others": tagged("otherbot: none", "/yes"), "/noindex": tagged("noindex", "/also"),
		}.site)
		c.run(site)
		c.wantPages(site, "/", "/meta", "/header", "/others", "/noindex", "/yes", "/also")
		c.expect(c.show(site+"/noindex").NoIndex && !c.show(site+"/others").NoIndex, "noindex is not recorded as sent")
	})
}

func urlset(locations ...string) string {
	return `<?xml version="1.0"?><urlset><url><loc>` + strings.Join(locations, "</loc></url><url><loc>") + "</loc></url></urlset>"
}

func TestSitemaps(t *testing.T) {
	scenario(t, func(c *crawl) {
		maps := pages{
			"/twice.xml.gz": encoded("gzip", gzipped(gzipped(urlset(site+"/1")))),
			"/plain.xml.gz": typed("application/gzip", urlset(site+"/2")),
			"/map.php":      html("\n\n" + urlset(site+"/3", "http://other.test/")),
			"/cdata.xml":    text(urlset("<![CDATA[" + site + "/?a&b]]>")),
			"/entity.xml":   text(urlset(site+"/caf&eacute;\x05", site+"/4")),
			"/list.txt":     text(site + "/5\r\n" + site + "/private\r\n"),
			"/rss":          text("<rss><channel><item><link>" + site + "/6</link></item></channel></rss>"),
			"/atom":         text(`<feed xmlns="http://www.w3.org/2005/Atom"><entry><link href="/7"/></entry></feed>`),
			"/soft.xml":     html("<html><a href=/no>Not found"),
			"/missing.gz":   http.NotFound,
			"/moved.xml":    redirect("/new.xml"),
		}
		index := "<sitemapindex><sitemap><loc>" + site + "/index.xml</loc></sitemap>"
		for path := range maps {
			index += "<sitemap><loc>" + site + path + "</loc></sitemap>"
		}
		maps["/index.xml"], maps["/new.xml"] = text(index+"</sitemapindex>"), text(urlset(site+"/8"))
		maps["/robots.txt"] = text("User-agent: *\nDisallow: /private\nSitemap: " + site + "/index.xml")
		c.serve("site.test", maps.site)
		c.run(site)
		c.wantPages(site, "/", "/1", "/2", "/3", "/?a&b", "/caf%C3%A9", "/4", "/5", "/6", "/7", "/8")
		c.wantState(site+"/missing.gz", "stored", "http-404", "not as a page")
		c.wantState(site+"/soft.xml", "stored", "sitemap", "not a sitemap")
		c.wantNoRepeats()
	})
}

func TestSitemapsAreReadOnceTheSettingsAllow(t *testing.T) {
	for _, settings := range [][2]string{{"max-depth=3", "max-depth=none"}, {"sitemaps=off", "sitemaps=on"}} {
		t.Run(settings[1], func(t *testing.T) {
			scenario(t, func(c *crawl) {
				c.serve("site.test", pages{"/robots.txt": text("Sitemap: /map.xml"), "/map.xml": text(urlset(site + "/orphan"))}.site)
				c.set(settings[0])
				c.run(site)
				c.wantAsked(site, "/")
				c.change(settings[1])
				c.wantAsked(site, "/", "/map.xml", "/orphan")
				c.expect(len(c.log(site+"/robots.txt")) == 1, "robots.txt was read again")
			})
		})
	}
}

func TestASeedMayBeASitemap(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{"/map.xml.gz": typed("application/gzip", gzipped(urlset(site+"/a"))), "/a": linksTo("/b")}.site)
		c.set("max-depth=1")
		c.run(site + "/map.xml.gz")
		c.wantPages(site, "/a")
	})
}
