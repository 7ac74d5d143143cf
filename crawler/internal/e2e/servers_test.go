package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/host/sleep"
	"crawler/storage"
)

func TestReferrers(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{
			"/robots.txt": text("Sitemap: /map.xml"),
			"/map.xml":    typed("text/xml", "<urlset><url><loc>"+site+"/listed</loc></url></urlset>"),
			"/start":      redirect("/?a=1"),
			"/?a=1":       html(`<a href=/old></a><img src=/a.png><img src=http://cdn.test/b.png>`),
			"/old":        redirect("/new"),
		}.site)
		c.set("assets=true", "sitemaps=true")
		c.run(site + "/start")
		for url, want := range map[string]string{
			site + "/robots.txt": "", site + "/map.xml": "", site + "/listed": "", site + "/start": "", site + "/?a=1": "",
			site + "/a.png": site + "/?a=1", site + "/new": site + "/?a=1", "http://cdn.test/b.png": site + "/",
		} {
			if log := c.log(url); len(log) != 1 {
				t.Errorf("%s was requested %d times", url, len(log))
			} else if got := log[0].header.Get("Referer"); got != want {
				t.Errorf("%s came with the Referer %q", url, got)
			}
		}
	})
}

func TestChallengesReplaceNothing(t *testing.T) {
	scenario(t, func(c *crawl) {
		const anubis = `<script id="anubis_challenge" type="application/json">{}</script>`
		challenges := []http.HandlerFunc{
			answer(202, "", "x-amzn-waf-action", "challenge"),
			answer(405, "", "x-amzn-waf-action", "captcha"),
			answer(403, anchors("/solve"), "cf-mitigated", "challenge"),
			answer(429, "", "x-vercel-mitigated", "challenge"),
			answer(503, gzipped("<script>window._cf_chl_opt={}</script>"), "Content-Encoding", "gzip"),
			html(anubis),
		}
		good := fan(len(challenges), leaf)
		for i, challenge := range challenges {
			good[fmt.Sprint("/", i+1)] = inTurn(leaf, challenge)
		}
		good["/about"] = html("<pre>" + strings.ReplaceAll(anubis, "<", "&lt;") + " _cf_chl_opt captcha-delivery.com</pre>")
		c.serve("site.test", good.site)
		c.serve("walled.test", challenges[2])
		c.run(site, site+"/about", "http://walled.test")
		c.wantState("http://walled.test/", "failed", "challenge", "robots.txt")
		c.wantState(site+"/about", "stored", "", "200")
		c.recrawl()
		for i := range challenges {
			url := fmt.Sprint(site, "/", i+1)
			c.wantState(url, "failed", "challenge", "bot challenge")
			c.expect(c.body(url) == "a leaf" && len(c.log(url)) == 1, "%s is %q after %d requests", url, c.body(url), len(c.log(url)))
		}
		c.wantAsked(site + "/solve")
	})
}

func TestCodingsThatAreNone(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{
			"/robots.txt": answer(200, "User-agent: *\nDisallow: /no", "Content-Encoding", "UTF-8"),
			"/":           encoded("aws-chunked", anchors("/yes", "/no")),
		}.site)
		c.run(site)
		c.wantAsked(site, "/", "/yes")
		c.expect(c.body(site+"/") == anchors("/yes", "/no"), "the body is %q", c.body(site+"/"))
	})
}

func TestA407FromTheSiteHaltsNothing(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{"/": linksTo("/odd", "/next"), "/odd": answer(http.StatusProxyAuthRequired, ""), "/next": leaf}.site)
		c.set("proxy=http://proxy.test:3128")
		took := c.run(site)
		c.wantState(site+"/odd", "stored", "http-407", "")
		c.expect(took < 5*time.Second && c.status().Pages == 3, "%d pages in %v", c.status().Pages, took)
	})
}

func TestAResumedDownloadKeepsTheDelay(t *testing.T) {
	scenario(t, func(c *crawl) {
		const head = "ETag: \"1\"\r\nContent-Type: text/plain\r\n"
		c.serve("site.test", pages{"/": inTurn(
			raw("HTTP/1.1 200 OK\r\n"+head+"Content-Length: 6\r\n\r\nab"),
			raw("HTTP/1.1 206 Part\r\n"+head+"Content-Range: bytes 2-5/6\r\n\r\ncd"),
			raw("HTTP/1.1 206 Part\r\n"+head+"Content-Range: bytes 4-5/6\r\n\r\nef"))}.site)
		c.set("delay=7s")
		c.run(site)
		c.wantState(site+"/", "stored", "", "200")
		log := c.log(site)
		c.expect(c.body(site+"/") == "abcdef" && len(log) == 4 && leastGap(log) >= 7*time.Second && log[3].header.Get("Range") == "bytes=4-",
			"got %q in %d requests, %v apart", c.body(site+"/"), len(log), leastGap(log))
	})
}

// drip sends so many bytes after each pause, for ever.
func drip(size int, pause time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			_, _ = w.Write(make([]byte, size))
			w.(http.Flusher).Flush()
			sleep.For(r.Context(), pause)
		}
	}
}

func TestSilentHostsStarveNoOthers(t *testing.T) {
	for name, silence := range map[string]func(c *crawl, host string){
		"no connection": func(c *crawl, host string) { c.fail(host, silent) },
		"no answer":     func(c *crawl, host string) { c.serve(host, after(time.Hour, leaf)) },
		"no page":       func(c *crawl, host string) { c.serve(host, pages{"/": after(time.Hour, leaf)}.site) },
		"a drip":        func(c *crawl, host string) { c.serve(host, drip(1, 3*time.Second)) },
		"half a page":   func(c *crawl, host string) { c.serve(host, pages{"/": drip(65<<10, time.Hour)}.site) },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(c *crawl) {
				c.workers = 16
				c.serve("*.test", fan(9, leaf).site)
				c.set("delay=1s")
				var seeds []string
				for i := range 200 {
					silence(c, fmt.Sprintf("silent%d.test", i))
					seeds = append(seeds, fmt.Sprintf("http://silent%d.test", i))
				}
				c.add(seeds...)
				time.Sleep(time.Second)
				c.add("http://a.test", "http://b.test")
				time.Sleep(24 * time.Second)
				c.expect(c.status().Pages == 20, "%d pages have come", c.status().Pages)
			})
		})
	}
}

func TestTypesAreJudgedByContent(t *testing.T) {
	scenario(t, func(c *crawl) {
		const pdf, unknown = "%PDF-1.7\n", "application/octet-stream"
		c.serve("site.test", pages{
			"/":      typed(unknown, "<!doctype html>"+anchors("/b.pdf", "/c", "/d", "/e.pdf", "/f")),
			"/b.pdf": typed(unknown, pdf+strings.Repeat("a", 1<<20)),
			"/c":     html(pdf),
			"/d":     answer(200, gzipped(pdf), "Content-Type", "text/plain", "Content-Encoding", "gzip"),
			"/e.pdf": typed("application/pdf", "<html>Please log in"),
			"/f":     typed(unknown, "\x89PNG\r\n\x1a\n"),
		}.site)
		c.set("types=application/pdf")
		c.run(site)
		c.wantPages(site, "/b.pdf", "/c", "/d")
		c.wantState(site+"/f", "skipped", "types", "image/png")
		shown, stored := c.show(site+"/b.pdf"), one[storage.Page](c, api.Get, site+"/d")
		c.expect(shown.ContentType == "application/pdf" && shown.Size == len(pdf)+1<<20 && stored.FirstHeader("Content-Type") == "text/plain", "got %+v and %q", shown, stored.ResponseHead)
		c.change("types=image/png")
		c.wantState(site+"/f", "stored", "", "200")
	})
}
