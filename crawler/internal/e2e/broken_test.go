package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"crawler/crawler/api"
)

// breaksOff announces a whole body, and sends only its first n bytes.
func breaksOff(body string, n int) http.HandlerFunc {
	return raw(fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n%s", len(body), body[:n]))
}

func TestABrokenAnswerReplacesNoWholeOne(t *testing.T) {
	scenario(t, func(c *crawl) {
		const old, edited = "the page as it was", "the page as it is now"
		cases := []struct {
			path   string
			broken http.HandlerFunc
			cause  string
		}{
			{"/1", breaksOff(edited, 12), "truncated"},
			{"/2", func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.WriteString(w, edited[:12])
				w.(http.Flusher).Flush()
				<-r.Context().Done()
			}, "truncated"},
			{"/3", html(strings.Repeat(edited, 1000)), "truncated"},
			{"/4", encoded("gzip", "\x1f\x8b and then no gzip"), "encoding"},
			{"/5", encoded("gzip", gzipped(edited)[:25]), "encoding"},
			{"/6", encoded("gzip", gzipped(strings.Repeat(" ", 1<<20))), "max-decoded"},
			{"/7", raw("HTTP/1.1 404 Not Found\r\nContent-Length: 99\r\n\r\nno"), "truncated"},
			{"/8", breaksOff(old+"!", len(old)), "truncated"},
		}
		k := newWiki(c, len(cases))
		for _, broken := range cases {
			k.edit(broken.path, old)
		}
		c.set("keep-versions=1", "max-body=10KB", "max-decoded=100KB")
		c.run(site)
		for _, broken := range cases {
			k.put(broken.path, broken.broken)
		}
		c.recrawl()
		errors := rows[api.URLState](c, api.ScanRequest{Kind: api.Errors})
		for _, broken := range cases {
			url := site + broken.path
			c.expect(c.body(url) == old && c.show(url).Truncated == "", "%s has become %.40q", url, c.body(url))
			c.wantState(url, "failed", broken.cause, "stays the latest")
			c.expect(slices.ContainsFunc(errors, func(f api.URLState) bool { return string(f.URL) == url }), "%s is not among the errors", url)
			k.edit(broken.path, edited)
		}
		c.recrawl()
		for _, broken := range cases {
			c.expect(c.body(site+broken.path) == edited, "%s has not been replaced by a whole answer", broken.path)
			c.wantState(site+broken.path, "stored", "", "")
		}
	})
}

func TestABrokenAnswerGivesWayOnlyToABetterOne(t *testing.T) {
	scenario(t, func(c *crawl) {
		const page = "0123456789"
		k := newWiki(c, 1)
		c.set("keep-versions=1")
		k.put("/1", encoded("gzip", "\x1f\x8b and then no gzip"))
		c.run(site)
		for _, step := range []struct {
			answer                 http.HandlerFunc
			body, truncated, state string
		}{
			{encoded("gzip", "\x1f\x8b and then no gzip"), "", "unspecified", "stored"},
			{breaksOff(page, 5), page[:5], "disconnect", "stored"},
			{breaksOff(page, 3), page[:5], "disconnect", "failed"},
			{breaksOff(page+"!", 10), page, "disconnect", "stored"},
			{html(page), page, "", "stored"},
		} {
			k.put("/1", step.answer)
			c.recrawl()
			body, truncated, urlState := c.body(site+"/1"), c.show(site+"/1").Truncated, one[api.URLState](c, api.Why, site+"/1")
			c.expect(body == step.body && truncated == step.truncated && urlState.State == step.state && (urlState.Cause == "") == (truncated == ""),
				"got %q (%s) and %+v, want %q (%s), %s", body, truncated, urlState, step.body, step.truncated, step.state)
		}
	})
}

func TestARecrawlAppliesEveryFilter(t *testing.T) {
	scenario(t, func(c *crawl) {
		k := newWiki(c, 4)
		k.put("/2", http.NotFound)
		k.put("/3", typed("application/pdf", "%PDF-"))
		k.put("/4", raw("no HTTP"))
		c.run(site)
		recrawl := func(f api.Filter, want ...string) {
			c.t.Helper()
			time.Sleep(time.Minute)
			c.forget()
			_, err := c.node().Recrawl(c.t.Context(), api.SweepRequest{Filter: f})
			must(c.t, err)
			c.wait()
			c.wantSame("requested", slices.Compact(c.asked(site)), want)
		}
		time.Sleep(time.Minute)
		later := time.Now()
		k.edit("/1", "edited")
		recrawl(api.Filter{Status: []string{"4xx"}}, "/2")
		recrawl(api.Filter{Types: []string{"pdf"}}, "/3")
		recrawl(api.Filter{Since: later}, "/2", "/3")
		recrawl(api.Filter{Prefix: site + "/1"}, "/1")
		recrawl(api.Filter{ChangedSince: later}, "/1")
		recrawl(api.Filter{Prefix: site + "/4"}, "/4")
	})
}

func TestAConditionThatCannotApplyIsRefused(t *testing.T) {
	scenario(t, func(c *crawl) {
		newWiki(c, 1)
		c.run(site)
		ctx, node, notFound := c.t.Context(), c.node(), api.Filter{Status: []string{"404"}}
		refused := func(_ any, err error) {
			c.t.Helper()
			c.expect(err != nil, "the request was taken")
		}
		refused(node.Delete(ctx, api.SweepRequest{All: true, OlderThan: time.Hour}))
		refused(node.Delete(ctx, api.SweepRequest{All: true, Filter: api.Filter{Host: "site.test"}}))
		refused(node.Recrawl(ctx, api.SweepRequest{OlderThan: -time.Hour}))
		refused(node.Stop(ctx, api.MemberRequest{All: true, Name: "other"}))
		for _, r := range []api.ScanRequest{
			{Kind: api.Errors, Filter: notFound}, {Kind: api.Hosts, Filter: api.Filter{Prefix: site}}, {Kind: api.List, At: time.Now()},
			{Kind: api.List, Causes: []string{"dns"}}, {Kind: api.List, Filter: api.Filter{Status: []string{"x"}}},
		} {
			refused(nil, node.Scan(ctx, r, func(api.Row) error { return nil }))
		}
		c.wantPages(site, "/", "/1")
		typed := rows[api.Listed](c, api.ScanRequest{Kind: api.List, Filter: api.Filter{Host: "Site.Test"}})
		c.expect(len(typed) == 2, "a host in capitals picks %d pages", len(typed))
	})
}
