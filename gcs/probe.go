package gcs

import (
	"context"
	"errors"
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

// probeResult is a peer that answered a probe.
type probeResult struct {
	status
	peer    greeting
	address string
}

func (n *node) status() status {
	s := status{Quorum: n.quorum.heardLeaderWithin(freshness), Addresses: n.dialer.book.share(n.loop.facts().seats)}
	s.LastIndex, _ = n.log.LastIndex()
	s.LastTerm, _ = n.log.Term(s.LastIndex)
	return s
}

// prober calls the nodes that raft is not in touch with. Their greetings reveal
// new addresses, this node's removal, and later incarnations.
type prober struct {
	loop   *loop
	dialer *dialer
	quorum *quorum
}

func (p *prober) run() {
	for next := rand.IntN(1 << 16); ; next += probesPerRound {
		addresses, pause := p.targets()
		var round []string
		for i := range min(len(addresses), probesPerRound) {
			round = append(round, addresses[(next+i)%len(addresses)])
		}
		p.probeAll(p.loop.ctx, round)
		if !sleep(p.loop.ctx, pause) {
			return
		}
	}
}

func (p *prober) targets() (addresses []string, pause time.Duration) {
	f := p.loop.facts()
	if !p.quorum.present() {
		return p.dialer.book.everywhere(f.seats), urgentProbeInterval
	}
	_, guessed := p.dialer.book.ownAddress()
	for _, m := range f.seats {
		// A call to another machine shows which of its addresses this node should give.
		if m.ID != f.self.ID && (m.State != Up || guessed && !isLoopback(m.Address)) {
			addresses = append(addresses, p.dialer.book.addressesOf(m.ID, m.Address)...)
		}
	}
	// An absent member may have moved, and not know where this node is either.
	if len(f.view.Absent) > 0 {
		addresses = append(addresses, p.dialer.book.hints...)
	}
	return addresses, probeInterval
}

// probeAll returns the members that answer at the addresses. Those of a later
// incarnation give no status.
func (p *prober) probeAll(ctx context.Context, addresses []string) (found []probeResult) {
	var probes sync.WaitGroup
	results := make([]probeResult, len(addresses))
	failures := make([]error, len(addresses))
	for i, address := range addresses {
		probes.Go(func() { results[i], failures[i] = p.probe(ctx, address) })
	}
	probes.Wait()
	for i, s := range results {
		if (failures[i] == nil || errors.Is(failures[i], errOutdated)) && s.peer.Node != p.dialer.self().ID {
			found = append(found, s)
		}
	}
	return found
}

func (p *prober) probe(ctx context.Context, address string) (probeResult, error) {
	ctx, cancel := context.WithTimeout(ctx, transport.DialTimeout)
	defer cancel()
	conn, peer, err := p.dialer.dialAddress(ctx, address, 0, serviceProbe)
	s := probeResult{peer: peer, address: address}
	if err != nil {
		return s, err
	}
	defer hold(ctx, conn)()
	if err := frame.ReadJSON(conn, &s.status); err != nil {
		return s, err
	}
	p.dialer.book.hear(s.Addresses)
	return s, nil
}
