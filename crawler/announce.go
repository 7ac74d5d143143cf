package crawler

import (
	"context"
	"time"

	"crawler/scheduler/scope"
)

// leaseGrace is how long a node may be without a lease before the user is told.
const leaseGrace = 2 * time.Second

// announce logs what happens to the group, and wakes the workers when the lease is back.
func (e *engine) announce(ctx context.Context) {
	last := e.ledger.State()
	folders := 0 // that it has named
	complained, leaving := false, false
	unleased := time.NewTimer(leaseGrace)
	defer unleased.Stop()
	for {
		state, outdated := e.ledger.Watch()
		alone := len(state.Seated()) <= 1 && len(last.Seated()) <= 1
		for _, change := range state.History {
			if change.View > last.View.ID && state.Knows(e.group.Self()) && !alone {
				for _, event := range change.Events {
					e.log.Info(event, "view", change.View)
				}
			}
		}
		if state.Knows(e.group.Self()) && state.Settings.Scope == scope.Prefix && len(state.Widened) > len(last.Widened) {
			for _, folder := range state.Widened[len(last.Widened):] {
				folders++
				if folders <= maxWarnings {
					e.log.Info("a seed has led to " + string(folder) + ", so the pages under it are crawled")
				}
			}
		}
		last = state
		if standing, seated := state.Members[e.group.Self().ID]; seated {
			leaving = standing.Leaving && state.Table.Held(e.group.Self().ID) == 0
		}
		select {
		case <-outdated:
		case <-e.group.Changed():
			e.pool.Wake()
			if !e.group.Leased() {
				unleased.Reset(leaseGrace)
			} else if complained {
				complained = false
				e.log.Info("this node is back in its group")
			}
		case <-unleased.C:
			if !e.group.Leased() && !leaving { // a node that has handed over everything needs no lease
				complained = true
				e.log.Warn("not fetching: " + e.controls.NoLease())
			}
		case <-ctx.Done():
			return
		}
	}
}
