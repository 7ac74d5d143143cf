package visit

import (
	"context"
	"fmt"
	"sync"

	"crawler/crawler/internal/content/links"
	"crawler/crawler/internal/crawl/render"
	"crawler/scheduler"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// requests answers what one page asks for in the browser, and keeps a list of it.
type requests struct {
	renderer *Renderer
	setup    *setup
	policy   *scheduler.Policy
	from     storage.Link

	mu      sync.Mutex
	all     []render.Request
	left    bool   // the page tried to go elsewhere
	refusal string // the first, as the end of a sentence
}

func (q *requests) load(ctx context.Context, r render.Request) *render.Answer {
	found := Subresource{Refusal: q.forbids(r)}
	if found.Refusal == "" {
		q.mu.Lock()
		q.all, q.left = append(q.all, r), q.left || r.Use == render.Visit
		q.mu.Unlock()
		if r.Use == render.Needed {
			found, _ = q.renderer.Subresource(ctx, q.link(r.URL, storage.AsAsset|storage.Needed))
		}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if found.Refusal != "" && q.refusal == "" && r.Use == render.Needed {
		q.refusal = fmt.Sprintf("; %.200s was not loaded: %s", r.URL, found.Refusal)
	}
	return found.Answer
}

// forbids says why a request is not even queued, if it is not. The other rules are for the URL's own slot to apply.
func (q *requests) forbids(r render.Request) string {
	asker := q.from.URL
	if r.Origin != "" && r.Origin != asker.Origin() {
		asker, _ = weburl.Parse(r.Origin) // a frame's; one that has no origin gets no login
	}
	switch {
	case r.Use == render.Visit:
	case r.URL.Target() == "/robots.txt":
		return "it is the crawler's own to read"
	case q.signsIn(r.URL) && !q.signsIn(asker) && weburl.Domain(r.URL.Host()) != weburl.Domain(asker.Host()):
		return "it is fetched with a login, which is not for another site's scripts"
	}
	return ""
}

func (q *requests) signsIn(u weburl.URL) bool {
	logins := q.setup.logins
	return u != "" && (logins.SignInByHeader(u) || logins.Cookies && q.policy.Area.NamedSite(u))
}

func (q *requests) link(u weburl.URL, flags storage.Flags) storage.Link {
	l := storage.Link{URL: scope.Clip(u), Referrer: q.from.URL, Flags: flags, Depth: q.from.Depth + 1}
	if q.from.Flags&storage.Needed != 0 {
		l.Hops = q.from.Hops + 1
	}
	return l
}

// addTo makes links of the requests. Those that were answered are among them, as a crash may yet undo what another slot has stored.
func (q *requests) addTo(h *harvest) {
	for _, r := range q.all {
		var flags storage.Flags
		switch {
		case r.Use == render.Needed:
			flags = storage.AsAsset | storage.Needed
		case r.Use == render.Prefetch:
			flags = storage.AsAsset
		case r.Use == render.Shown && q.setup.Assets.Wanted():
			flags = h.flagsOf(r.URL, links.Asset, false)
		case r.Use == render.Visit && q.policy.Expands(&q.from):
			flags = h.flagsOf(r.URL, links.Page, h.noFollow)
		}
		if flags != 0 {
			h.add(r.URL, q.link(r.URL, flags))
		}
	}
}
