// Package replica copies each slot's log from its owner to its followers, and
// moves the slot's commit point.
//
// One mechanism serves backups, joins, leaves, repair and returns. The owner
// greets a follower with the shape of its log; the follower truncates what the
// owner does not have, and is sent the rest. Where the log is truncated, the rest
// is the responses that remain of it, and the snapshot.
//
// The invariant: the commit point never passes a copy that the table calls in
// sync, or may come to. So the owner starts to wait for a follower before it
// proposes it, and stops only when the table's entry has changed.
package replica

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"sync"

	"crawler/scheduler/placement"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Options wire a Replicator to its node.
type Options struct {
	Self        placement.NodeID
	Store       *storage.Store
	Listener    net.Listener
	Dial        func(ctx context.Context, to placement.NodeID) (net.Conn, error)
	Unreachable func(placement.NodeID)
	Logger      *slog.Logger
}

// Replicator is a node's part as owner and as follower.
type Replicator struct {
	// Ready is raised when Edit may have something new to propose.
	Ready *storage.Signal

	Options
	synced *storage.Signal
	ctx    context.Context
	stop   context.CancelFunc
	tasks  sync.WaitGroup

	mu       sync.Mutex
	table    *placement.Table
	revision uint64
	updated  chan struct{} // closed at the next Update
	owned    weburl.SlotSet
	streams  [weburl.Slots][]*stream
	senders  map[placement.NodeID]*sender
	lastID   uint64
	intakes  [weburl.Slots]intake
	ackers   map[*storage.Signal]struct{}
}

// Start starts a replicator, which does nothing until the first Update.
func Start(o Options) *Replicator {
	r := &Replicator{Options: o, Ready: storage.NewSignal(), synced: storage.NewSignal(), updated: make(chan struct{}),
		senders: map[placement.NodeID]*sender{}, ackers: map[*storage.Signal]struct{}{}}
	r.ctx, r.stop = context.WithCancel(context.Background())
	o.Store.OnSync(r.synced)
	r.tasks.Go(r.followSyncs)
	r.tasks.Go(r.accept)
	return r
}

// Close stops the replicator.
func (r *Replicator) Close() {
	r.stop()
	_ = r.Listener.Close()
	r.tasks.Wait()
}

func (r *Replicator) followSyncs() {
	for {
		select {
		case <-r.ctx.Done():
			return
		case <-r.synced.C:
		}
		slots := r.synced.Take()
		r.mu.Lock()
		r.commit(slots)
		for _, s := range r.senders {
			s.due.Raise(slots)
		}
		for acker := range r.ackers {
			acker.Raise(slots)
		}
		r.mu.Unlock()
	}
}

// commit moves the commit points of owned slots to what all counted copies have synced.
func (r *Replicator) commit(slots weburl.SlotSet) {
	var points []storage.CommitPoint
	for slot := range slots.All() {
		if !r.owned.Has(slot) {
			continue
		}
		point := r.Store.Marks(slot).Synced
		for _, s := range r.streams[slot] {
			if s.counted() {
				point = min(point, s.acked)
			}
		}
		points = append(points, storage.CommitPoint{Slot: slot, Seq: point})
	}
	r.Store.Commit(points)
}

// Update puts a table in force. The node acts as the owner of owned alone, and
// has stopped writing to all other slots. Copies that it need not keep are dropped.
func (r *Replicator) Update(table *placement.Table, nodes placement.Nodes, revision uint64, owned weburl.SlotSet) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.table, r.revision, r.owned = table, revision, owned
	var changed weburl.SlotSet
	for slot := range weburl.AllSlots().All() {
		e := &table[slot]
		var followers []placement.NodeID
		if owned.Has(slot) {
			followers = e.Followers(nodes)
		}
		if r.updateStreams(slot, e, followers) || owned.Has(slot) && len(followers) == 0 {
			changed.Add(slot)
		}
		if in := &r.intakes[slot]; in.epoch != e.Epoch || !e.Keeps(r.Self) {
			*in = intake{}
		}
		if !e.Keeps(r.Self) {
			r.Store.Log(slot).Truncate(0)
		}
	}
	for id, s := range r.senders {
		if len(s.streams) == 0 {
			s.stop()
			delete(r.senders, id)
		} else {
			s.due.Raise(changed)
		}
	}
	r.commit(changed)
	close(r.updated)
	r.updated = make(chan struct{})
}

// Shed drops the stale copies of slots that have all their copies on other nodes, and returns the bytes of their pages.
func (r *Replicator) Shed(nodes placement.Nodes, replicas int) (bytes int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for slot := range weburl.AllSlots().All() {
		if r.table[slot].DoesWithout(r.Self, nodes, replicas) {
			bytes += r.Store.Summary(slot).Bytes
			r.Store.Log(slot).Truncate(0)
		}
	}
	return bytes
}

func (r *Replicator) updateStreams(slot weburl.Slot, e *placement.Entry, followers []placement.NodeID) (changed bool) {
	r.streams[slot] = slices.DeleteFunc(r.streams[slot], func(s *stream) bool {
		// A follower that is not in sync may have dropped its copy under any other version of the entry.
		s.inSync = slices.Contains(e.Backups, s.to.peer)
		outdated := s.epoch != e.Epoch || !slices.Contains(followers, s.to.peer) || !s.inSync && s.version != e.Version
		if outdated {
			delete(s.to.streams, slot)
			changed = true
		}
		return outdated
	})
	for _, id := range followers {
		to := r.senderTo(id)
		if to.streams[slot] == nil {
			s := &stream{to: to, slot: slot, epoch: e.Epoch, version: e.Version, inSync: slices.Contains(e.Backups, id)}
			to.streams[slot], r.streams[slot], changed = s, append(r.streams[slot], s), true
		}
		to.streams[slot].heir = len(e.Home) > 0 && e.Home[0] == id
	}
	return changed
}

// Edit is what the owner of a slot has to tell the group about its followers,
// under the entry's given version. If it gives the slot away, the owner's copy is the worse one.
func (r *Replicator) Edit(slot weburl.Slot, version uint64) placement.Edit {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit := placement.Edit{Slot: slot, Version: version}
	for _, s := range r.streams[slot] {
		switch {
		case s.inSync && s.phase == better:
			return placement.Edit{Slot: slot, Version: version, HandTo: s.to.peer, Drop: []placement.NodeID{r.Self}}
		case s.counted() && s.phase == broken:
			edit.Drop = append(edit.Drop, s.to.peer)
		case !s.inSync && s.version == version && s.caughtUp():
			edit.Add = append(edit.Add, s.to.peer)
		}
	}
	return edit
}
