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
	history     history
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
		group: n.identity.Group, incarnation: n.Incarnation, view: n.view(), dismissed: n.dismissed(),
		recovering: n.frozen(), diskTrouble: n.disk.trouble(), history: n.history(),
	}
	for _, s := range n.Seats {
		f.seats = append(f.seats, s.Member)
		if n.votes(s.ID) {
			f.voters = append(f.voters, s.Member)
		}
	}
	earlier := n.loop.facts()
	var seated bool
	f.self, seated = findMember(f.seats, n.id)
	if !seated {
		f.self.Name = earlier.self.Name
	}
	f.self.ID, f.self.Boot, f.self.Version, f.self.Versions = n.id, n.boot, n.options.Version, n.options.Versions
	n.loop.published.Store(f)
	n.health.dropExplained(earlier.view, f.view)
	n.dialer.book.forget(f.dismissed)
	if slices.Contains(f.dismissed, n.id) {
		n.loop.halt(ErrRemoved)
	} else if err := n.checkRoster(); err != nil {
		n.loop.halt(err)
	}
}

// checkRoster says why this program or this folder cannot go on from the present roster.
func (n *node) checkRoster() error {
	if self := n.find(n.id); self != nil && n.identity.Runs.lack(self.Boot) {
		return n.options.oldCopy("the group's log")
	}
	return n.options.Versions.Check(n.Version)
}
