package gcs

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// awaitWitnesses keeps a sole voter that restarts out of raft until the others have
// answered. It is a majority by itself, so nothing else would show it that its folder
// is an old copy, or that they have recovered the group without it.
func (n *node) awaitWitnesses(im image) {
	self := n.find(n.id)
	if !n.soleVoter(n.id) || self == nil {
		return
	}
	others := slices.DeleteFunc(slices.Clone(n.Seats), func(s *seat) bool { return s == self || s.State == joining })
	// If this node crashed while another was up, any later run of it had to wait for that one.
	// Its answer is then enough, and the members that had stopped need not be waited for.
	vouched := self.State != Stopped && slices.ContainsFunc(others, func(s *seat) bool { return s.State == Up })
	for _, s := range others {
		if s.State != Stopped || !vouched {
			n.awaited = append(n.awaited, s.ID)
		}
	}
	// A member that has left will never answer, and this node may have crashed before it noted that the leave was committed.
	for _, e := range im.entries {
		if c, err := decodeCommand(e.GetData()); err == nil && e.GetIndex() > n.index && c.Kind == cmdUnseat {
			n.stopAwaiting(c.Member.ID)
		}
	}
}

func (n *node) stopAwaiting(ids ...NodeID) {
	before := len(n.awaited)
	n.awaited = slices.DeleteFunc(n.awaited, func(id NodeID) bool { return slices.Contains(ids, id) })
	n.changed = n.changed || len(n.awaited) < before
}

// awaited is the sole voter's list. Other members have it from that voter's greetings.
func (q *quorum) awaited() []Member {
	f := q.loop.facts()
	awaited := f.history.Awaited
	if len(f.voters) == 1 && f.voters[0].ID != f.self.ID && !q.present() {
		if c := q.book.lastContact(f.voters[0].ID); time.Since(c.at) < contactMemory {
			awaited = c.awaited
		}
	}
	return slices.DeleteFunc(slices.Clone(f.seats), func(m Member) bool {
		return m.ID == f.self.ID || !slices.Contains(awaited, m.ID) || slices.Contains(f.history.Excused, m.ID)
	})
}

func (q *quorum) excuse(ctx context.Context, id NodeID) error {
	if _, awaited := findMember(q.awaited(), id); !awaited {
		return nil
	}
	err := q.loop.do(ctx, func(n *node) {
		n.excused, n.changed = append(slices.Clip(n.excused), id), true
		n.stopAwaiting(id)
		n.publish()
	})
	if others := q.awaited(); err == nil && len(others) > 0 {
		return fmt.Errorf("%w: it also waits for %s; start or remove that too, and then try again", ErrNoQuorum, q.names(others))
	}
	return err
}
