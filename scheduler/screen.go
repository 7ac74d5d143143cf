package scheduler

import (
	"fmt"
	"strings"
	"time"

	"crawler/robots"
	"crawler/storage"
)

// Causes for skipping a URL that take more than the rules to decide.
const (
	CauseRobots       = "robots"
	CauseHostLimit    = "max-pages-per-host"
	CauseUnwantedType = "types"
	CauseDeleted      = "deleted"
	CauseNoHTTPS      = "no-https"
)

// notAmongTypes follows the media type in the detail of CauseUnwantedType.
const notAmongTypes = " is not among --types"

// UnwantedType is the media type for which a URL was skipped, if it was.
func UnwantedType(e *storage.Entry) (mediaType string, skipped bool) {
	return strings.TrimSuffix(e.Detail, notAmongTypes), e.Cause == CauseUnwantedType
}

// screen skips, fails or puts off a queued URL if that takes no request, and reports whether it has.
// The rules are those of its origin, or nil if there are none or they are not in memory.
func (s *slot) screen(h *host, o *origin, rules *robots.Rules, e *storage.Entry, now time.Time) bool {
	end := func(state storage.State, cause, detail string) bool {
		e.State, e.Cause, e.Detail, e.VisitedAt = state, cause, detail, s.clock.Stamp(now)
		s.f.tell(e, 0)
		return true
	}
	if v := s.policy.Judge(&e.Link); v.Cause != "" {
		return end(storage.Skipped, v.Cause, v.Detail)
	}
	if v := s.barren(e); v.Cause != "" {
		return end(storage.Skipped, v.Cause, v.Detail)
	}
	if o.GaveUp != "" {
		return end(storage.Failed, o.GaveUp, o.Detail)
	}
	if h.Failures > 0 && h.ReadyAt.Sub(now) > max(s.policy.Patience(), h.Delay) {
		return end(storage.Failed, h.Cause, fmt.Sprintf("the host asks to be left alone until %s, longer than --give-up-after", s.clock.Date(h.ReadyAt).UTC().Format(time.RFC3339)))
	}
	if limit := s.policy.MaxPagesPerHost; limit > 0 && len(h.open) == 0 && s.policy.limits(e) && s.pagesOf(h) >= limit {
		return end(storage.Skipped, CauseHostLimit, fmt.Sprintf("the host has %d pages, its --max-pages-per-host", limit))
	}
	if rules != nil && !o.robotsExpired(now) && !s.policy.IgnoresRobots(e.URL) {
		if allowed, rule := rules.Allows(e.URL.Document().Target()); !allowed {
			return end(storage.Skipped, CauseRobots, "robots.txt says "+rule)
		}
	}
	// A dead scheme or port goes to the back, so that it holds up no live one.
	if e.Tries == 0 && !o.FailingSince.IsZero() && (o.RobotsAt.IsZero() || len(h.origins) > 1 && h.Failures > 1) {
		e.Tries = 1
		e.Rank = s.policy.Rank(e)
		return true
	}
	return false
}

// limits reports whether the limits on pages may hold a URL back. What the browser needs belongs to a page that is within them.
func (p *Policy) limits(e *storage.Entry) bool {
	return e.Page == 0 && e.Flags&storage.Needed == 0 && !p.Checks(&e.Link)
}

func (s *slot) pagesOf(h *host) int64 { return s.stored.HostCounts(h.Name).Pages }
