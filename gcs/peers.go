package gcs

import "time"

// linkTicks is how often links are opened ahead of need and closed after it.
const linkTicks = 10

func (n *node) receive(from NodeID, of incarnation, p packet) {
	switch {
	case !n.inRaft() || of != n.Incarnation:
	case p.raft != nil:
		n.step(p.raft)
	case p.grant != nil:
		n.granted(*p.grant)
	case p.renewal != nil && n.coordinating != nil:
		n.coordinating.hear(from, *p.renewal)
	}
}

func (n *node) send(to NodeID, p packet) {
	if to == n.id {
		n.receive(to, n.Incarnation, p)
	} else {
		offer(n.link(routeFor(to, p)).queue, p)
	}
}

func (n *node) link(r route) *link {
	if n.links[r] == nil {
		n.links[r] = n.dialer.openLink(r.to)
	}
	return n.links[r]
}

// maintainLinks keeps every voter connected to every member, so that an election
// and the first leases after it need no handshakes.
func (n *node) maintainLinks() {
	for r, l := range n.links {
		if n.find(r.to) == nil && !n.votes(r.to) && r.to != n.leader {
			l.close()
			delete(n.links, r)
		}
	}
	for _, s := range n.Seats {
		if s.ID == n.id || s.State != Up || !s.Voter && !n.votes(n.id) {
			continue
		}
		for _, r := range []route{{s.ID, false}, {s.ID, true}} {
			if l := n.link(r); !l.connected.Load() {
				offer(l.queue, packet{})
			}
		}
	}
}

// answered notes that a member of this incarnation has exchanged greetings.
func (n *node) answered(peer *greeting, heard time.Time) {
	n.clock.hear(peer.Node, peer.Time.Sub(n.clock.at(heard)), peer.History.Leased)
	n.stopAwaiting(peer.Node)
	n.stopAwaiting(peer.History.Excused...)
	for _, r := range []route{{peer.Node, false}, {peer.Node, true}} {
		if l := n.links[r]; l != nil {
			offer(l.wake, struct{}{})
		}
	}
}
