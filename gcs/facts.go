package gcs

import "slices"

// facts is what the loop publishes for other goroutines. It is never modified.
type facts struct {
	group       string
	incarnation incarnation
	self        Member
	view        View
	seats       []Member // joiners included
	voters      []Member // old and new, during a change
	awaited     []Member
	dismissed   []NodeID
	recovering  bool
	diskTrouble string
}

func (n *node) publish() {
	if !n.changed {
		return
	}
	n.changed = false
	f := &facts{
		group: n.g.papers.Group, incarnation: n.Incarnation, view: n.view(), dismissed: n.dismissed(),
		recovering: n.frozen(), diskTrouble: n.disk.trouble(),
	}
	n.awaited = slices.DeleteFunc(n.awaited, func(id NodeID) bool { return n.find(id) == nil })
	for _, s := range n.Seats {
		f.seats = append(f.seats, s.Member)
		if n.votes(s.ID) {
			f.voters = append(f.voters, s.Member)
		}
		if slices.Contains(n.awaited, s.ID) {
			f.awaited = append(f.awaited, s.Member)
		}
	}
	earlier := n.g.facts.Load()
	var seated bool
	if f.self, seated = findMember(f.seats, n.id); !seated {
		f.self.Name = earlier.self.Name
	}
	f.self.ID, f.self.Boot, f.self.Version = n.id, n.boot, n.g.options.Version
	n.g.facts.Store(f)
	n.g.health.dropExplained(earlier.view, f.view)
	n.g.book.forget(f.dismissed)
	if slices.Contains(f.dismissed, n.id) {
		n.g.halt(ErrRemoved)
	}
}
