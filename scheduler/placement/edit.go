package placement

import (
	"slices"

	"crawler/scheduler/weburl"
)

// Edit is a change to one slot's entry, which only its owner may propose.
type Edit struct {
	Slot    weburl.Slot `json:"s"`
	Version uint64      `json:"v"`
	Add     []NodeID    `json:"add,omitempty"`  // have caught up, and are waited for
	HandTo  NodeID      `json:"to,omitempty"`   // has the seal
	Drop    []NodeID    `json:"drop,omitempty"` // are damaged; may name the old owner
}

// Edit applies an edit, unless the entry has changed since it was proposed.
func (t *Table) Edit(from NodeID, edit Edit, nodes Nodes) {
	e := &t[edit.Slot%weburl.Slots]
	if e.Owner != from || e.Version != edit.Version {
		return
	}
	e.Version++
	for _, id := range edit.Add {
		if !e.InSync(id) {
			e.Backups, e.Stale = append(slices.Clip(e.Backups), id), without(e.Stale, is(id))
		}
	}
	if e.InSync(edit.HandTo) {
		e.handTo(edit.HandTo)
		if slices.Contains(edit.Drop, from) {
			e.Takeover = e.Epoch
		}
	}
	e.demote(func(id NodeID) bool { return slices.Contains(edit.Drop, id) })
	e.trim(nodes)
}

// Restarted gives a new epoch to the slots of a node that has restarted or come
// back, as it may have sent requests that it never recorded.
func (t *Table) Restarted(id NodeID) {
	for i := range t {
		if t[i].Owner == id {
			t[i].Epoch++
		}
	}
}

// Reconcile follows a change in the members: it promotes backups, drops absent
// ones, and plans the fewest moves that restore the balance. It reports whether
// a slot lost all its in-sync copies, and goes on from a stale one or from nothing.
func (t *Table) Reconcile(nodes Nodes, replicas int) (lost bool) {
	unseated := func(id NodeID) bool { _, seated := nodes[id]; return !seated }
	absent := func(id NodeID) bool { return !nodes[id].Up }
	for i := range t {
		e := &t[i]
		e.Version++
		e.Backups, e.Stale = without(e.Backups, unseated), without(e.Stale, unseated)
		if absent(e.Owner) {
			if heir := e.successor(nodes, unseated(e.Owner)); heir != 0 {
				e.handTo(heir)
				e.Takeover = e.Epoch
				e.Backups = without(e.Backups, unseated)
			}
		}
		// While the owner is away nothing is written, so absent backups stay in sync.
		if !absent(e.Owner) {
			e.demote(absent)
		}
	}
	t.plan(nodes, replicas)
	for i := range t {
		e := &t[i]
		if unseated(e.Owner) && len(e.Home) > 0 {
			lost = lost || e.Owner != 0
			e.takeBestLeft(nodes)
		}
		e.trim(nodes)
	}
	return lost
}

// successor picks the backup to promote. One that is away will do only if the owner is gone for good.
func (e *Entry) successor(nodes Nodes, ownerGone bool) NodeID {
	for _, fit := range []func(NodeID) bool{nodes.takes, func(id NodeID) bool { return nodes[id].Up }, func(NodeID) bool { return ownerGone }} {
		if i := slices.IndexFunc(e.Backups, fit); i >= 0 {
			return e.Backups[i]
		}
	}
	return 0
}

func (e *Entry) takeBestLeft(nodes Nodes) {
	e.Owner = e.Home[0]
	candidates := slices.Concat(e.Stale, e.Home)
	if i := slices.IndexFunc(candidates, nodes.takes); i >= 0 {
		e.Owner = candidates[i]
	}
	e.Stale = without(e.Stale, is(e.Owner))
	e.Epoch++
	e.Takeover = e.Epoch
}
