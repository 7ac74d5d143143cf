package crawler

import (
	"context"
	"time"
)

// leaseGrace is how long a node may be without a lease before the user is told.
const leaseGrace = 2 * time.Second

// announce logs what happens to the group, and wakes the workers when the lease is back.
func (n *Node) announce(ctx context.Context) {
	lastView := n.ledger.State().View.ID
	complained := false
	unleased := time.NewTimer(leaseGrace)
	defer unleased.Stop()
	for {
		state, outdated := n.ledger.Watch()
		for _, change := range state.History {
			if change.View > lastView && state.Knows(n.group.Self()) {
				for _, event := range change.Events {
					n.log.Info(event, "view", change.View)
				}
			}
		}
		lastView = state.View.ID
		select {
		case <-outdated:
		case <-n.group.Changed():
			if n.pool.Wake(); !n.group.Leased() {
				unleased.Reset(leaseGrace)
			} else if complained {
				complained = false
				n.log.Info("this node is back in its group")
			}
		case <-unleased.C:
			if !n.group.Leased() {
				complained = true
				n.log.Warn("not fetching: " + n.controls.NoLease())
			}
		case <-ctx.Done():
			return
		}
	}
}
