package search

import (
	"context"
	"sync"
	"time"

	"crawler/crawler/internal/cluster/ledger"
	"crawler/gcs"
	"crawler/scheduler/weburl"
)

// copies tells for which slots a node may answer.
type copies struct {
	group  *gcs.Group
	ledger *ledger.Ledger

	mu    sync.Mutex
	state *ledger.State // that the slots are of
	slots weburl.SlotSet
	since time.Time
}

// inSync returns the slots whose copies have all that is committed, and a time since which they all have.
// That an index had caught up with a copy before then says nothing, as the copy may have been empty.
func (c *copies) inSync() (slots weburl.SlotSet, since time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if state, self := c.ledger.State(), c.group.Self(); state != c.state {
		for slot := range weburl.AllSlots().All() {
			if state.Table[slot].InSync(self.ID) && state.Knows(self) {
				slots.Add(slot)
			}
		}
		if !without(slots, c.slots).Empty() {
			c.since = time.Now()
		}
		c.state, c.slots = state, slots
	}
	if !c.group.Leased() {
		return weburl.SlotSet{}, c.since
	}
	return c.slots, c.since
}

// watch keeps a copy from going out of sync and back unnoticed, until ctx ends.
func (c *copies) watch(ctx context.Context) {
	_, _ = c.ledger.Await(ctx, func(*ledger.State) bool {
		c.inSync()
		return false
	})
}
