package gcs

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"crawler/gcs/internal/frame"
	"crawler/gcs/transport"
)

const (
	probeInterval       = 2 * time.Second
	urgentProbeInterval = 400 * time.Millisecond
	probesPerRound      = 5 // keeps a large group that starts up from drowning in handshakes
)

// status is the answer to a probe.
type status struct {
	Quorum              bool
	LastIndex, LastTerm uint64
	Addresses           map[NodeID]string
}

// sighting is a peer that answered a probe.
type sighting struct {
	status
	peer    greeting
	address string
}

func (n *node) status() status {
	s := status{Quorum: n.g.heardLeaderWithin(freshness), Addresses: n.g.book.share(n.g.facts.Load().seats)}
	s.LastIndex, _ = n.log.LastIndex()
	s.LastTerm, _ = n.log.Term(s.LastIndex)
	return s
}

func (g *Group) serveProbe(w io.Writer) error {
	var s status
	if err := g.do(g.ctx, func(n *node) { s = n.status() }); err != nil {
		return err
	}
	return frame.WriteJSON(w, s)
}

// keepProbing calls on the nodes that raft is not in touch with. The greetings
// reveal new addresses, this node's removal, and later incarnations.
func (g *Group) keepProbing() {
	for next := rand.IntN(1 << 16); ; next += probesPerRound {
		targets, pause := g.probeTargets()
		var round []string
		for i := range min(len(targets), probesPerRound) {
			round = append(round, targets[(next+i)%len(targets)])
		}
		g.probeAll(g.ctx, round)
		if !sleep(g.ctx, pause) {
			return
		}
	}
}

func (g *Group) probeTargets() (addresses []string, pause time.Duration) {
	f := g.facts.Load()
	if !g.HasQuorum() {
		return g.book.everywhere(f.seats), urgentProbeInterval
	}
	_, guessed := g.book.ownAddress()
	for _, m := range f.seats {
		// A call to another machine shows which of its addresses this node should give.
		if m.ID != f.self.ID && (m.State != Up || guessed && !isLoopback(m.Address)) {
			addresses = append(addresses, g.book.addressesOf(m.ID, m.Address)...)
		}
	}
	// An absent member may have moved, and not know where this node is either.
	if len(f.view.Absent) > 0 {
		addresses = append(addresses, g.book.hints...)
	}
	return addresses, probeInterval
}

// probeAll returns the members that answer at the addresses. Those of a later
// incarnation give no status.
func (g *Group) probeAll(ctx context.Context, addresses []string) (found []sighting) {
	var probes sync.WaitGroup
	sightings := make([]sighting, len(addresses))
	failures := make([]error, len(addresses))
	for i, address := range addresses {
		probes.Go(func() { sightings[i], failures[i] = g.probe(ctx, address) })
	}
	probes.Wait()
	for i, s := range sightings {
		if (failures[i] == nil || errors.Is(failures[i], errOutdated)) && s.peer.Node != g.Self().ID {
			found = append(found, s)
		}
	}
	return found
}

func (g *Group) probe(ctx context.Context, address string) (sighting, error) {
	ctx, cancel := context.WithTimeout(ctx, transport.DialTimeout)
	defer cancel()
	conn, peer, err := g.dialAddress(ctx, address, 0, serviceProbe)
	s := sighting{peer: peer, address: address}
	if err != nil {
		return s, err
	}
	defer hold(ctx, conn)()
	if err := frame.ReadJSON(conn, &s.status); err != nil {
		return s, err
	}
	g.book.hear(s.Addresses)
	return s, nil
}
