package e2e_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"crawler/crawler/api"
	"crawler/scheduler/weburl"
)

// links lists the links that a request picks, each as "from to#fragment status cause".
func (c *crawl) links(request api.ScanRequest) (lines []string) {
	c.t.Helper()
	request.Kind = api.Links
	for _, l := range rows[api.Link](c, request) {
		line := fmt.Sprintf("%s %s %d %s", l.From, strings.TrimSuffix(string(l.To)+"#"+l.Fragment, "#"), l.Status, l.Cause)
		lines = append(lines, strings.NewReplacer(site, "", "http://", "").Replace(strings.TrimSpace(line)))
	}
	return lines
}

func (c *crawl) wantLinks(options api.LinkOptions, want ...string) {
	c.t.Helper()
	c.wantSame("links", c.links(api.ScanRequest{Links: &options}), want)
}

var broken = api.LinkOptions{Broken: true}

func to(url string) api.LinkOptions { return api.LinkOptions{To: []weburl.URL{weburl.URL(url)}} }

func TestBrokenLinksAreFoundThroughRedirectsAndHosts(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		c.serve("site.test", pages{
			"/":      linksTo("/a", "/gone?utm_source=x", "/moved", "/loop", "//other.test/#here", "//other.test/#nowhere", "//other.test/#top", "//dead.test/"),
			"/a":     html(`<p id="é">` + anchors("/gone", "/gone#too", "#%C3%A9", "#lost", "/old#here", "/old#nowhere", "/notes.txt#line2", "/#!/route")),
			"/moved": redirect("//other.test/hop"), "/loop": redirect("//other.test/loop"), "/old": redirect("//other.test/"), "/notes.txt": text("words"),
		}.site)
		c.serve("other.test", pages{"/": html(`<a name=here>`), "/hop": redirect(site + "/gone"), "/loop": redirect(site + "/loop")}.site)
		c.fail("dead.test", unknownName)
		c.set("scope=any")
		c.run(site)
		c.wantLinks(broken, "/ /gone 404 http-404", "/ /moved 404 http-404", "/ /loop 302 redirect-loop", "/ other.test/#nowhere 200 fragment", "/ dead.test/ 0 dns",
			"/a /gone 404 http-404", "/a /a#lost 200 fragment", "/a /old#nowhere 200 fragment")
		gone := to(site + "/gone")
		c.wantLinks(gone, "/ /gone 404 http-404", "/a /gone 404 http-404", "/a /gone#too 404 http-404", "other.test/hop /gone 404 http-404")
		gone.Broken = true
		c.wantLinks(gone, "/ /gone 404 http-404", "/a /gone 404 http-404", "/ /moved 404 http-404")
	})
}

func TestAMendedPageIsNoLongerBlamed(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{"/": inTurn(linksTo("/a", "/gone"), linksTo("/a")), "/a": linksTo("/gone")}.site)
		c.set("assets=on")
		c.run(site)
		referrer := func(path string) weburl.URL { return one[api.URLState](c, api.Why, site+path).Referrer }
		c.wantLinks(broken, "/ /gone 404 http-404", "/a /gone 404 http-404")
		c.expect(referrer("/gone") == site+"/" && referrer("/favicon.ico") == "", "the referrers are %q and %q", referrer("/gone"), referrer("/favicon.ico"))
		c.recrawl()
		c.wantLinks(broken, "/a /gone 404 http-404")
		for _, e := range rows[api.URLState](c, api.ScanRequest{Kind: api.Errors}) {
			c.expect(e.Referrer == "", "%s is still blamed on %s", e.URL, e.Referrer)
		}
		_, err := c.node().Delete(c.t.Context(), api.SweepRequest{Filter: api.Filter{Prefix: site + "/a"}})
		must(c.t, err)
		c.wantLinks(api.LinkOptions{}, "/ /a 0 deleted")
	})
}

func TestLinksStayWholeThroughAJoinAndAResumedScan(t *testing.T) {
	scenario(t, func(c *crawl) {
		var hosts, want []string
		for i := range 12 {
			hosts = append(hosts, fmt.Sprintf("http://h%d.test/", i))
			want = append(want, fmt.Sprintf("h%d.test/ / 200", i))
		}
		c.serve("*.test", pages{"/": linksTo(site, "/x", "/y")}.site)
		c.serve("site.test", pages{"/": html("")}.site)
		c.run(append(hosts, site)...)
		c.wantLinks(to(site+"/"), want...)
		c.grow(3)
		c.wantLinks(to(site+"/"), want...)

		request, seen := api.ScanRequest{Kind: api.Links}, map[string]bool{}
		for err := api.ErrEnough; err != nil; {
			err = c.node().Scan(c.t.Context(), request.Clone(), func(row api.Row) error {
				request.Pass(row)
				if !row.IsResult() {
					return nil
				}
				c.expect(!seen[row.Key], "%s came twice", row.Key)
				seen[row.Key] = true
				return api.ErrEnough
			})
			if !errors.Is(err, api.ErrEnough) {
				must(c.t, err)
			}
		}
		c.expect(len(seen) == 3*len(hosts), "%d links came", len(seen))
	})
}

func TestPagesKeptOnlyForTheirLinksAreInTheGraph(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{"/": linksTo("/a.txt"), "/a.txt": text("words")}.site)
		c.set("types=text/plain")
		c.run(site)
		c.wantLinks(to(site+"/a.txt"), "/ /a.txt 200")
	})
}

func TestCheckLinksAsksOnceAndKeepsNothing(t *testing.T) {
	onOneAndThree(t, func(c *crawl) {
		outside := []string{"//out.test/", "//out.test/gone", "//out.test/moved", "//out.test/private", "//out.test/logout", "/elsewhere", "//dead.test/"}
		c.serve("site.test", pages{"/docs/": linksTo(append(outside, "b")...), "/docs/b": linksTo("//out.test/", "//out.test/door")}.site)
		c.serve("out.test", pages{"/": linksTo("/further"), "/moved": redirect("//far.test/gone"), "/robots.txt": text("User-agent: *\nDisallow: /private"),
			"/door": inTurn(redirect("/key"), html("")), "/key": redirect("/door", "Set-Cookie", "a=b")}.site)
		c.fail("dead.test", unknownName)
		c.run(site + "/docs/")
		c.wantLinks(broken)
		c.wantLinks(to("http://out.test/gone"), "/docs/ out.test/gone 0 scope")

		c.change("check-links=on", "delay=1s")
		c.wantAsked("http://out.test", "/", "/gone", "/moved", "/door", "/key", "/door")
		c.expect(leastGap(c.log("http://out.test")) >= time.Second, "it was asked too often")
		c.wantPages(site, "/docs/", "/docs/b")
		c.wantLinks(broken, "/docs/ out.test/gone 404 http-404", "/docs/ out.test/moved 404 http-404", "/docs/ /elsewhere 404 http-404", "/docs/ dead.test/ 0 dns")
		c.wantLinks(to("http://out.test/"), "/docs/ out.test/ 200 checked", "/docs/b out.test/ 200 checked")

		c.serve("out.test", pages{"/gone": html(""), "/moved": html(""), "/door": answer(http.StatusTooManyRequests, "")}.site)
		c.recrawl()
		c.wantLinks(broken, "/docs/ out.test/ 404 http-404", "/docs/b out.test/ 404 http-404", "/docs/ /elsewhere 404 http-404", "/docs/ dead.test/ 0 dns")

		c.run("http://out.test/")
		c.wantState("http://out.test/gone", "stored", "", "")
	})
}

func TestNoBrokenLinkIsLostWhenItsSlotMovesUnderTheScan(t *testing.T) {
	scenario(t, func(c *crawl) {
		refs := []string{"/gone"}
		for n := range 4200 { // more than are looked up at once
			refs = append(refs, fmt.Sprint("/#", n))
		}
		c.serve("site.test", pages{"/": linksTo("/a", "/b"), "/a": linksTo(refs...), "/b": linksTo("/gone")}.site)
		c.set("replicas=1")
		c.run(site)
		first, found := c.node(), 0
		must(c.t, first.Scan(c.t.Context(), api.ScanRequest{Kind: api.Links, Links: &broken}, api.Results(func([]byte) error {
			for found == 0 && c.show(site + "/").KeptOn[0] == first.Name() {
				c.grow(len(c.nodes) + 1)
			}
			found++
			return nil
		})))
		c.expect(found == len(refs)+1, "found %d of %d", found, len(refs)+1)
	})
}
