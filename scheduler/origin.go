package scheduler

import (
	"container/list"
	"slices"
	"time"

	"crawler/robots"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// maxOrigins is how many of a host's origins are held in memory.
const maxOrigins = 4

// origin is one scheme and port of a host in memory.
type origin struct {
	storage.Origin
	rules      *robots.Rules
	known      bool // rules is what Origin.Robots says
	crawlDelay time.Duration
	reading    bool // a task for robots.txt is out
	redirect   weburl.URL
	hops       int
	shelved    *list.Element
	session    session
}

func (f *Frontier) originOf(h *host, name string) *origin {
	for _, o := range h.origins {
		if o.Name == name {
			return o
		}
	}
	if len(h.origins) >= maxOrigins && len(h.open) == 0 {
		f.dropOrigins(h, len(h.origins)-maxOrigins+1)
	}
	o := &origin{Origin: f.storedOrigin(h.slot, name)}
	o.known = o.Robots == 0
	h.origins = append(h.origins, o)
	return o
}

// dropOrigins forgets a host's oldest origins.
func (f *Frontier) dropOrigins(h *host, n int) {
	for _, o := range h.origins[:n] {
		f.shelf.remove(o)
	}
	h.origins = slices.Delete(h.origins, 0, n)
}

func (f *Frontier) setRules(o *origin, rules *robots.Rules) {
	f.shelf.remove(o)
	if f.policy.IgnoresRobots(weburl.URL(o.Name + "/")) {
		rules = nil
	}
	o.rules, o.known, o.crawlDelay = rules, true, rules.CrawlDelay()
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

// shelf bounds the memory of parsed robots.txt files, each of which may take
// half a megabyte. Rules that it drops are read from the store again.
type shelf struct {
	room    int
	origins list.List // those with rules, least recently used first
}

// use shelves an origin's rules as the most recently used. Rules that were read
// again come here only with their first use, so that no reading is in vain.
func (s *shelf) use(o *origin) {
	if o.shelved != nil {
		s.origins.MoveToBack(o.shelved)
		return
	}
	if o.rules == nil {
		return
	}
	for s.room -= o.rules.Size(); s.room < 0 && s.origins.Len() > 0; {
		oldest := s.origins.Front().Value.(*origin)
		s.remove(oldest)
		oldest.rules, oldest.known = nil, false
	}
	o.shelved = s.origins.PushBack(o)
}

func (s *shelf) remove(o *origin) {
	if o.shelved != nil {
		s.origins.Remove(o.shelved)
		s.room, o.shelved = s.room+o.rules.Size(), nil
	}
}
