package gcs

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// contactMemory is how long after its last greeting a peer counts as reachable.
const contactMemory = 3 * time.Second

// quorum knows whether the group has a majority, and whom it lacks if not. It
// never waits for the loop to find out.
type quorum struct {
	loop        *loop
	book        *addressBook
	leaderHeard atomic.Pointer[time.Time]
}

func (q *quorum) hearLeader() { q.leaderHeard.Store(new(time.Now())) }

func (q *quorum) heardLeaderWithin(d time.Duration) bool {
	heard := q.leaderHeard.Load()
	return heard != nil && time.Since(*heard) < d
}

func (q *quorum) present() bool {
	return q.heardLeaderWithin(quorumPatience) && q.loop.ctx.Err() == nil
}

// await allows for an election, and no longer.
func (q *quorum) await(ctx context.Context) error {
	deadline := time.Now().Add(leaseTime)
	if err := q.loop.await(ctx, func(*node) bool { return q.present() || time.Now().After(deadline) }); err != nil {
		return err
	}
	if !q.present() {
		return q.missing()
	}
	return nil
}

func (q *quorum) missing() error { return fmt.Errorf("%w: %s", ErrNoQuorum, q.waitingFor()) }

// inTouch goes by the view while there is a majority. Without one the view stands still, so it goes by greetings.
func (q *quorum) inTouch(id NodeID) bool {
	f := q.loop.facts()
	if q.present() {
		return f.view.Has(id)
	}
	c := q.book.lastContact(id)
	return id == f.self.ID || c.compatible && time.Since(c.at) <= contactMemory
}

// waitingFor says whom a node without a majority is waiting for.
func (q *quorum) waitingFor() string {
	if awaited := q.awaited(); len(awaited) > 0 {
		return fmt.Sprintf("after a restart, waiting for %s to answer or be removed", q.names(awaited))
	}
	absent := slices.DeleteFunc(slices.Clone(q.loop.facts().voters), func(m Member) bool { return q.inTouch(m.ID) })
	if len(absent) == 0 {
		return "waiting for the election of a coordinator"
	}
	return "waiting for " + q.names(absent)
}

func (q *quorum) names(members []Member) string {
	names := make([]string, len(members))
	for i, m := range members {
		names[i] = m.Name
		if c := q.book.lastContact(m.ID); !c.at.IsZero() && !c.compatible {
			names[i] += " (which runs a release that cannot work with this one)"
		}
	}
	return strings.Join(names, ", ")
}
