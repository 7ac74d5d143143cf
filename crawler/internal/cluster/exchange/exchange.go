// Package exchange carries links from the outboxes of this node's slots to the
// slots that they belong to, on this node or another.
//
// The invariant: a link batch leaves its outbox only after the target slot has
// committed it. A link batch may so arrive twice, which is harmless.
package exchange

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/host/sleep"
	"crawler/crawler/internal/peer"
	"crawler/gcs"
	"crawler/scheduler"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const (
	batchLinks = 20_000
	slotLinks  = 2_000 // from one slot in one round, so that all get a turn
	leastGap   = 5 * time.Millisecond
	// retryGap is the rest of a target slot that did not take its link batches.
	retryGap = 200 * time.Millisecond
)

// Options wire an Exchange to its node.
type Options struct {
	Self        gcs.NodeID
	Store       *storage.Store
	Frontier    *scheduler.Frontier
	Ledger      *ledger.Ledger
	Peers       *peer.Client
	Unreachable func(gcs.NodeID)
}

// Exchange sends and receives links.
type Exchange struct {
	Options
	// LinksSent and BytesSent count what went to other nodes.
	LinksSent, BytesSent atomic.Int64

	due       *storage.Signal
	delivered *scheduler.Seen

	// Run alone uses the rest.
	sources weburl.SlotSet // may have link batches
	start   weburl.Slot    // where the next round begins
	busy    map[gcs.NodeID]bool
	notFor  [weburl.Slots]time.Time
}

// New returns an exchange, which receives at once and sends during Run.
func New(o Options) *Exchange {
	x := &Exchange{Options: o, due: storage.NewSignal(), delivered: scheduler.NewSeen(), busy: map[gcs.NodeID]bool{}}
	o.Store.OnCommit(x.due)
	return x
}

// Opened tells the exchange of slots whose outboxes are now this node's to send.
func (x *Exchange) Opened(slots weburl.SlotSet) { x.due.Raise(slots) }

func (x *Exchange) linkKey(l *storage.Link, generation uint64) uint64 {
	return xxh3.HashStringSeed(string(l.URL), x.delivered.Salt^generation<<16^uint64(l.Flags))
}

// Delivered reports whether a link's slot is known to have it, so that it need not be sent.
func (x *Exchange) Delivered(l *storage.Link, p *scheduler.Policy) bool {
	return scope.Repeatable(l) && x.delivered.Skip(x.linkKey(l, p.RulesVersion), p.DepthThatCounts(l.Depth))
}

// shipment is link batches on their way to one node.
type shipment struct {
	to      gcs.NodeID
	policy  *scheduler.Policy
	batches []outgoing
	links   int
	taken   weburl.SlotSet
}

type outgoing struct {
	from  weburl.Slot
	epoch storage.Epoch
	storage.LinkBatch
}

// Run sends until ctx ends. Each node has one shipment under way at a time, so
// shipments grow with the load, and a node that is down holds up no other.
func (x *Exchange) Run(ctx context.Context) {
	var senders sync.WaitGroup
	defer senders.Wait()
	returned := make(chan *shipment)
	for ctx.Err() == nil {
		var retry <-chan time.Time
		if !x.sources.Empty() {
			retry = time.After(retryGap)
		}
		select {
		case <-ctx.Done():
		case s := <-returned:
			x.acknowledge(s)
			continue
		case <-x.due.C:
		case <-retry:
		}
		began := time.Now()
		for _, s := range x.collect(began) {
			x.busy[s.to] = true
			senders.Go(func() {
				s.taken = x.send(ctx, s)
				select {
				case returned <- s:
				case <-ctx.Done():
				}
			})
		}
		// Resting ten times as long as a round took keeps rounds to a tenth of a core.
		sleep.For(ctx, max(leastGap, min(10*time.Since(began), retryGap)))
	}
}

func (x *Exchange) collect(now time.Time) map[gcs.NodeID]*shipment {
	x.sources.Merge(x.due.Take())
	state, policy := x.Ledger.State(), x.Frontier.Policy()
	nodes := state.Nodes()
	var targets weburl.SlotSet
	for slot := range weburl.AllSlots().All() {
		if owner := state.Table[slot].Owner; nodes[owner].Up && !x.busy[owner] && !now.Before(x.notFor[slot]) {
			targets.Add(slot)
		}
	}
	shipments := map[gcs.NodeID]*shipment{}
	for i := 0; i < weburl.Slots && !targets.Empty(); i++ {
		from := (x.start + weburl.Slot(i)) % weburl.Slots
		if !x.sources.Has(from) {
			continue
		}
		epoch := x.Frontier.Epoch(from)
		if epoch == 0 || x.Store.Summary(from).LinkBatches == 0 {
			x.sources.Remove(from)
			continue
		}
		for _, batch := range x.Store.Lookup(from).Outbox(&targets, slotLinks) {
			owner := state.Table[batch.To].Owner
			if shipments[owner] == nil {
				shipments[owner] = &shipment{to: owner, policy: policy}
			}
			s := shipments[owner]
			s.batches, s.links = append(s.batches, outgoing{from, epoch, batch}), s.links+len(batch.Links)
			if s.links >= batchLinks {
				targets.Remove(batch.To)
			}
		}
	}
	x.start += 331 // odd, so that every slot comes first in time
	return shipments
}

// acknowledge takes the link batches that were committed out of their outboxes.
func (x *Exchange) acknowledge(s *shipment) {
	delete(x.busy, s.to)
	now := time.Now()
	var ids []storage.LinkBatchID
	for i, p := range s.batches {
		if s.taken.Has(p.To) {
			ids = append(ids, p.LinkBatchID)
			for j := range p.Links {
				if l := &p.Links[j]; scope.Repeatable(l) {
					x.delivered.Add(x.linkKey(l, s.policy.RulesVersion), s.policy.DepthThatCounts(l.Depth))
				}
			}
		} else {
			x.notFor[p.To] = now.Add(retryGap / 2)
		}
		if last := i+1 == len(s.batches) || s.batches[i+1].from != p.from; last && len(ids) > 0 {
			x.Frontier.Edit(p.from, p.epoch, now, func(e scheduler.Editor) { e.Delivered(ids) })
			ids = ids[:0]
		}
	}
	x.due.Wake()
}
