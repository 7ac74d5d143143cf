// Package coordinator does what one member does for all: it finds out when the
// crawl is done, writes off absent members, and balances the load.
//
// It keeps nothing that matters. Each conclusion is a command that the ledger
// checks again, so a change of coordinator at any moment does no harm.
package coordinator

import (
	"context"
	"log/slog"
	"time"

	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/cluster/lists"
	"crawler/crawler/internal/cluster/owner"
	"crawler/crawler/internal/content/seeds"
	"crawler/crawler/internal/host/sleep"
	"crawler/crawler/internal/peer"
	"crawler/gcs"
)

const (
	busyGap, restGap = 50 * time.Millisecond, time.Second
	roundWait        = 2 * time.Second
	// New copies are made soon after a crash, but a reboot copies nothing.
	writeOffCrashed, writeOffStopped = 10 * time.Second, 10 * time.Minute
	// leaveGrace lets a member that is paused, and so absent, give up its seat by itself.
	leaveGrace = 3 * time.Second
	// maxWidened is how many redirect targets the ledger holds before they go into a list.
	maxWidened = 1000
)

// Options wire the coordinator to its node.
type Options struct {
	Group   *gcs.Group
	Ledger  *ledger.Ledger
	Propose func(context.Context, ledger.Command) error
	Reports *peer.Question[owner.Question, owner.Report]
	Lists   lists.Store
	Logger  *slog.Logger
}

type coordinator struct {
	Options
	absences    map[gcs.NodeID]absence
	last        round
	balance     balancer
	revisitedAt time.Time
	firstView   uint64 // of this run
}

// absence is since when a member is away, by this node's clock. It begins anew when the member has nothing left to hand over.
type absence struct {
	since time.Time
	left  bool
}

// Run acts whenever this node is the coordinator, until ctx ends.
func Run(ctx context.Context, o Options) {
	c := &coordinator{Options: o, absences: map[gcs.NodeID]absence{}}
	self := o.Group.Self()
	for ctx.Err() == nil {
		state, outdated := o.Ledger.Watch()
		c.noteAbsences(state)
		if c.firstView == 0 && state.Knows(self) {
			c.firstView = state.View.ID
		}
		acting := state.Knows(self) && state.View.Coordinator() == self.ID && o.Group.Leased()
		if acting {
			attempt, cancel := context.WithTimeout(ctx, time.Minute)
			c.date(attempt, state)
			c.writeOff(attempt, state)
			c.spill(attempt, state)
			c.revisit(attempt, state)
			c.conclude(attempt, state)
			cancel()
		}
		if state.View.Coordinator() == self.ID && !atRest(state) {
			sleep.For(ctx, busyGap)
			continue
		}
		select {
		case <-outdated:
		case <-time.After(restGap):
		case <-ctx.Done():
		}
	}
}

// date gives the new views in the history their time. Those from before this run may be of any age.
func (c *coordinator) date(ctx context.Context, state *ledger.State) {
	if n := len(state.History); n > 0 && state.History[n-1].At.IsZero() && state.History[n-1].View >= c.firstView {
		now := c.Group.Clock().Date(time.Now()).UTC()
		_ = c.Propose(ctx, ledger.Command{Dating: &ledger.Dating{First: c.firstView, Last: state.View.ID, At: now}})
	}
}

func (c *coordinator) noteAbsences(state *ledger.State) {
	for id := range c.absences {
		if _, seated := state.Members[id]; !seated || state.View.Has(id) {
			delete(c.absences, id)
		}
	}
	for _, m := range state.View.Absent {
		if was := c.absences[m.ID]; was.since.IsZero() || was.left != hasLeft(state, m.ID) {
			c.absences[m.ID] = absence{time.Now(), hasLeft(state, m.ID)}
		}
	}
}

// hasLeft reports whether a member has nothing more to hand over before it goes.
func hasLeft(state *ledger.State, id gcs.NodeID) bool {
	return state.Members[id].Leaving && state.Table.Held(id) == 0
}

func (c *coordinator) writeOff(ctx context.Context, state *ledger.State) {
	for _, m := range state.View.Absent {
		away, patience := time.Since(c.absences[m.ID].since), writeOffCrashed
		if m.State == gcs.Stopped {
			patience = writeOffStopped
		}
		switch {
		case hasLeft(state, m.ID):
			if away > leaveGrace { // it died with only its seat left to give up
				_ = c.Group.Remove(ctx, m.ID)
			}
		case !state.Members[m.ID].WrittenOff:
			if away >= min(patience, state.Settings.ForgetAfter) {
				c.Logger.Info("making new copies of the slots of an absent member", "member", m.Name)
				_ = c.Propose(ctx, ledger.Command{WriteOff: m.ID})
			}
		case m.State == gcs.Down && away >= state.Settings.ForgetAfter && state.Table.Held(m.ID) == 0 && state.Moving() == 0:
			_ = c.Group.Remove(ctx, m.ID) // tried again in the next round
		}
	}
}

func (c *coordinator) spill(ctx context.Context, state *ledger.State) {
	if len(state.Widened) < maxWidened {
		return
	}
	list, err := c.Lists.PutSeeds(func(yield func(seeds.Seed)) error {
		for _, u := range state.Widened {
			yield(seeds.Seed{URL: u})
		}
		return nil
	})
	if err == nil && c.Lists.Distribute(ctx, list) == nil {
		_ = c.Propose(ctx, ledger.Command{Spill: &ledger.Spill{List: list, Index: len(state.Redirects), Count: len(state.Widened)}})
	}
}

// revisit keeps a crawl fresh. Looking four times an age, it leaves no page older than 1.25 ages.
func (c *coordinator) revisit(ctx context.Context, state *ledger.State) {
	age := state.Settings.RevisitAfter
	if age == 0 || state.Halted() || len(state.Seeds) == 0 || !state.Sweep.Finished || time.Since(c.revisitedAt) < age/4 {
		return
	}
	c.revisitedAt = time.Now()
	_ = c.Propose(ctx, ledger.Command{Sweep: &ledger.Sweep{Number: state.Sweep.Number + 1, Before: c.Group.Clock().Stamp(c.revisitedAt).Add(-age)}})
}
