package scheduler

import (
	"container/list"
	"sync"

	"crawler/robots"
)

// rulesCache bounds the memory of parsed robots.txt files, each of which may take
// half a megabyte. Rules that it drops are read from the store again.
type rulesCache struct {
	mu   sync.Mutex
	room int
	used list.List // of *cachedRules, least recently used first
}

// cachedRules are an origin's rules. The rulesCache's lock guards them.
type cachedRules struct {
	rules  *robots.Rules
	known  bool // rules is what Origin.Robots says
	inList *list.Element
}

// set gives an origin new rules. They take room only from their first use on, so that none are dropped unused.
func (c *rulesCache) set(o *origin, rules *robots.Rules) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unlist(&o.cached)
	o.cached = cachedRules{rules: rules, known: true}
}

// use returns an origin's rules, and makes them the most recently used.
func (c *rulesCache) use(o *origin) (_ *robots.Rules, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := &o.cached
	if r.inList != nil {
		c.used.MoveToBack(r.inList)
	} else if r.rules != nil {
		c.room -= r.rules.Size()
		for c.room < 0 && c.used.Len() > 0 {
			oldest := c.used.Front().Value.(*cachedRules)
			c.unlist(oldest)
			*oldest = cachedRules{}
		}
		r.inList = c.used.PushBack(r)
	}
	return r.rules, r.known
}

// remove gives back the room of an origin that leaves memory.
func (c *rulesCache) remove(o *origin) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unlist(&o.cached)
}

func (c *rulesCache) unlist(r *cachedRules) {
	if r.inList != nil {
		c.used.Remove(r.inList)
		c.room, r.inList = c.room+r.rules.Size(), nil
	}
}
