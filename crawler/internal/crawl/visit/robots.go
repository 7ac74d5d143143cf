package visit

import (
	"context"
	"fmt"

	"github.com/zeebo/xxh3"

	"crawler/crawler/internal/content/coding"
	"crawler/robots"
	"crawler/scheduler"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// triesForWhole is how often a robots.txt that ends early is asked for again, before
// that is put down to a server that overstates its length.
const triesForWhole = 2

func (r *reader) readRobots(t *scheduler.Task, page *storage.Page, result *scheduler.Result) {
	body, err := r.decode(page, robots.MaxSize+1)
	page.Kind, page.Size, page.Digest, result.Page = storage.KindRobots, len(body), xxh3.Hash128(body).Bytes(), page
	result.Redirect = page.RedirectsTo()
	if result.Redirect != "" && t.Policy.Blocklist.Blocks(result.Redirect) != "" {
		result.Failure = &scheduler.Failure{Cause: "robots-redirect", Permanent: true,
			Detail: fmt.Sprintf("its robots.txt redirects to %s, which is on the blocklist", result.Redirect)}
	}
	if page.Status/100 != 2 {
		return
	}
	// Half a file may lack the very rule that matters.
	if len(body) <= robots.MaxSize && page.Truncated != "length" && (page.Truncated == "time" || err != nil) ||
		result.Partial && (len(body) == 0 || t.Failures < triesForWhole) {
		result.Failure = &scheduler.Failure{Cause: "protocol", Detail: "robots.txt arrived damaged"}
		return
	}
	result.Robots = robots.Parse(body, t.Policy.Agent)
	if h := &r.harvest; h.setup.Sitemaps && h.policy.Maps(&h.from) {
		h.gatherRobots(page.URL, result.Robots)
	}
}

// gatherRobots takes the sitemaps of the robots.txt at a URL.
func (h *harvest) gatherRobots(at weburl.URL, rules *robots.Rules) {
	h.from = storage.Link{URL: at}
	for _, location := range rules.Sitemaps() {
		if u, err := at.Resolve(location); err == nil {
			h.add(u, storage.Link{Flags: storage.AsSitemap, Hops: 1})
		}
	}
}

func (p *Pool) loadRobots(ctx context.Context, t *scheduler.Task) *scheduler.Result {
	result := new(scheduler.Result)
	_, result.Robots = p.storedRobots(ctx, t.Slot, t.Entry.Page, t.Policy.Agent)
	if result.Robots == nil {
		result.Failure = &scheduler.Failure{}
	}
	return result
}

// storedRobots returns the rules in a record and where they were found, or nil if it cannot be read.
func (p *Pool) storedRobots(ctx context.Context, slot weburl.Slot, seq storage.Seq, agent string) (weburl.URL, *robots.Rules) {
	page, err := p.Store.ReadPage(ctx, slot, seq)
	if err != nil || page == nil {
		return "", nil
	}
	body, _ := coding.Decode(nil, page.Body, page.StoredEncoding(), robots.MaxSize+1)
	return page.URL, robots.Parse(body, agent)
}
