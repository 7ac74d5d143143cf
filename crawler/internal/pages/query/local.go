package query

import (
	"context"
	"errors"
	"net/http"

	"crawler/crawler/api"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/cluster/lists"
	"crawler/crawler/internal/pages/linkgraph"
	"crawler/crawler/internal/peer"
	"crawler/gcs"
	"crawler/scheduler"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const slotsPath = "/peer/slots"

// Node answers for a running group, and reads this node's slots for the other members.
type Node struct {
	Group  *gcs.Group
	Ledger *ledger.Ledger
	Store  *storage.Store
	Peers  *peer.Client
	Links  *linkgraph.Keeper
	Locate lists.Locator
	// Policy is nil until the node has loaded the seeds.
	Policy func() *scheduler.Policy
	// Check verifies the copies of a slot that this node owns, up to a record.
	Check func(context.Context, weburl.Slot, storage.Seq) (api.Checked, error)
}

// ServePeers adds what other members call.
func (n *Node) ServePeers(mux *http.ServeMux) {
	mux.Handle("POST "+slotsPath, Handler(n.scanOwn))
}

// Handler serves the rows of a scan.
func Handler[In any](scan func(context.Context, In, api.Emit) error) http.HandlerFunc {
	return peer.RowHandler(func(ctx context.Context, in In, send func(peer.Row) error) error {
		return scan(ctx, in, func(row api.Row) error { return send(peer.Row(row)) })
	})
}

// assignment is a request for some of its slots.
type assignment struct {
	Request api.ScanRequest
	Slots   weburl.SlotSet
}

// pin is the point as of which a slot is read.
type pin struct {
	epoch       storage.Epoch
	head        storage.Seq
	truncations int
}

// scanOwn reads those of the slots that this node owns. The caller asks another for the rest.
func (n *Node) scanOwn(ctx context.Context, a assignment, emit api.Emit) error {
	state, self := n.Ledger.State(), n.Group.Self()
	if !a.Request.Partial && (!n.Group.Leased() || !state.Knows(self)) {
		return nil
	}
	await := func(ctx context.Context, slot weburl.Slot, seq storage.Seq) bool {
		return a.Request.Partial || n.awaitCommit(ctx, slot, pin{state.Table[slot].Epoch, seq, n.Store.Truncations(slot)})
	}
	s, err := newScan(ctx, keeper{name: self.Name, store: n.Store, links: n.Links, slots: a.Slots, group: n, lists: n.Locate,
		state: state, clockLead: n.Group.Clock().Lead(), rules: n.rules, await: await, check: n.Check}, a.Request, emit)
	if err != nil {
		return err
	}
	pins := map[weburl.Slot]pin{}
	for slot := range a.Slots.All() {
		if e := &state.Table[slot]; e.Owner == self.ID || s.Partial {
			pins[slot] = pin{e.Epoch, n.Store.Marks(slot).Head, n.Store.Truncations(slot)}
		}
	}
	if s.Kind == api.Follow {
		return n.follow(s, pins, a.Slots)
	}
	for slot := range a.Slots.All() {
		if p, pinned := pins[slot]; pinned && (s.Partial || n.awaitCommit(ctx, slot, p)) {
			if err := s.read(slot, p.head, p.truncations); err != nil && !errors.Is(err, errMoved) {
				return err
			}
		}
	}
	return nil
}

// awaitCommit reports whether a slot came to be committed up to its pin, under the same owner.
func (n *Node) awaitCommit(ctx context.Context, slot weburl.Slot, p pin) bool {
	for {
		progressed := n.Store.Progressed()
		committed := n.Store.Marks(slot).Committed >= p.head
		state, outdated := n.Ledger.Watch()
		if committed || state.Table[slot].Epoch != p.epoch {
			return committed && n.Store.Truncations(slot) == p.truncations
		}
		select {
		case <-progressed:
		case <-outdated:
		case <-n.Group.Lease().Done():
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// follow goes on until one of the slots changes hands.
func (n *Node) follow(s *scan, pins map[weburl.Slot]pin, slots weburl.SlotSet) error {
	var shown [weburl.Slots]storage.Seq
	for first := true; ; first = false {
		progressed := n.Store.Progressed()
		state, outdated := n.Ledger.Watch()
		for slot := range slots.All() {
			p, pinned := pins[slot]
			if !pinned || state.Table[slot].Epoch != p.epoch || first && !n.awaitCommit(s.ctx, slot, p) {
				return nil
			}
			if committed := n.Store.Marks(slot).Committed; first || committed > shown[slot] {
				if err := s.read(slot, committed, p.truncations); errors.Is(err, errMoved) {
					return nil
				} else if err != nil {
					return err
				}
				shown[slot] = committed
			}
		}
		select {
		case <-progressed:
		case <-outdated:
		case <-s.ctx.Done():
			return nil
		}
	}
}

func (n *Node) rules(context.Context) (*scope.Rules, error) {
	if policy := n.Policy(); policy != nil {
		return &policy.Rules, nil
	}
	return nil, errors.New("the node is still loading the group's seeds: try again in a moment")
}
