package scheduler

import (
	"slices"
	"time"

	"crawler/robots"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// maxOrigins is how many of a host's origins are held in memory.
const maxOrigins = 4

// origin is one scheme and port of a host in memory. Its slot's lock guards all but cached.
type origin struct {
	storage.Origin
	cached     cachedRules
	crawlDelay time.Duration
	reading    bool // a task for robots.txt is out
	redirect   weburl.URL
	hops       int
	session    session
}

func (s *slot) originOf(h *host, name string) *origin {
	for _, o := range h.origins {
		if o.Name == name {
			return o
		}
	}
	if len(h.origins) >= maxOrigins && len(h.open) == 0 {
		s.dropOrigins(h, len(h.origins)-maxOrigins+1)
	}
	o := &origin{Origin: s.storedOrigin(name)}
	o.cached.known = o.Robots == 0
	h.origins = append(h.origins, o)
	return o
}

// dropOrigins forgets a host's oldest origins.
func (s *slot) dropOrigins(h *host, n int) {
	for _, o := range h.origins[:n] {
		s.f.rules.remove(o)
	}
	h.origins = slices.Delete(h.origins, 0, n)
}

func (s *slot) setRules(o *origin, rules *robots.Rules) {
	if s.policy.IgnoresRobots(weburl.URL(o.Name + "/")) {
		rules = nil
	}
	o.crawlDelay = rules.CrawlDelay()
	s.f.rules.set(o, rules)
}

func (h *host) crawlDelay() (delay time.Duration) {
	for _, o := range h.origins {
		if o.GaveUp == "" {
			delay = max(delay, o.crawlDelay)
		}
	}
	return delay
}

// midRedirect reports whether a robots.txt is half-way through its redirects, which only memory holds.
func (h *host) midRedirect() bool {
	return slices.ContainsFunc(h.origins, func(o *origin) bool { return o.redirect != "" })
}

func (o *origin) robotsExpired(now time.Time) bool { return olderThan(o.RobotsAt, robotsLifetime, now) }

func (o *origin) nextRobotsURL() weburl.URL {
	if o.redirect != "" {
		return o.redirect
	}
	return weburl.URL(o.Name + "/robots.txt")
}
