package scheduler

import (
	"fmt"
	"strings"
	"time"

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

// settle decides what can be decided about a queued URL with no request, and reports whether it has.
func (f *Frontier) settle(h *host, o *origin, e *storage.Entry, now time.Time) bool {
	end := func(state storage.State, cause, detail string) bool {
		e.State, e.Cause, e.Detail, e.VisitedAt = state, cause, detail, f.clock.Stamp(now)
		f.tell(e, 0)
		return true
	}
	if v := f.policy.Judge(&e.Link); v.Cause != "" {
		return end(storage.Skipped, v.Cause, v.Detail)
	}
	if v := f.spent(h.slot, e); v.Cause != "" {
		return end(storage.Skipped, v.Cause, v.Detail)
	}
	if o.GaveUp != "" {
		return end(storage.Failed, o.GaveUp, o.Detail)
	}
	if h.Failures > 0 && h.ReadyAt.Sub(now) > max(f.policy.Patience(), h.Delay) {
		return end(storage.Failed, h.Cause, fmt.Sprintf("the host asks to be left alone until %s, longer than --give-up-after", f.clock.Date(h.ReadyAt).UTC().Format(time.RFC3339)))
	}
	if limit := f.policy.MaxPagesPerHost; limit > 0 && e.Page == 0 && len(h.open) == 0 && f.pagesOf(h) >= limit {
		return end(storage.Skipped, CauseHostLimit, fmt.Sprintf("the host has %d pages, its --max-pages-per-host", limit))
	}
	if o.known && !o.robotsExpired(now) && !f.policy.IgnoresRobots(e.URL) {
		if allowed, rule := o.rules.Allows(e.URL.Target()); !allowed {
			return end(storage.Skipped, CauseRobots, "robots.txt says "+rule)
		}
	}
	// A dead scheme or port goes to the back, so that it holds up no live one.
	if e.Tries == 0 && !o.FailingSince.IsZero() && (o.RobotsAt.IsZero() || len(h.origins) > 1 && h.Failures > 1) {
		e.Tries = 1
		e.Rank = f.policy.Rank(e)
		return true
	}
	return false
}

func (f *Frontier) pagesOf(h *host) int64 { return f.store.HostCounts(h.slot.id, h.Name).Pages }
