// Package placement decides which node owns each slot and which keep copies.
// It is pure: every member feeds it the same events and gets the same table.
//
// The invariant: a slot's owner and backups all have every committed record. So
// only a backup is ever promoted, and a node becomes a backup only when the
// owner proposes it, naming the version of the entry that it has seen.
package placement

import (
	"slices"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

// NodeID is a member's lasting ID.
type NodeID = uint64

// Entry places one slot. Its slices are replaced, never written to, so that a
// copy of a Table is a snapshot.
type Entry struct {
	Epoch   storage.Epoch `json:"e"` // rises when the owner changes or restarts
	Version uint64        `json:"v"` // rises with every change, and voids edits proposed before it
	// Takeover is the last epoch that began with no seal, on another node. Only a record
	// from before it can be on a backup and not on the owner, unless the owner has lost it.
	Takeover storage.Epoch `json:"t,omitempty"`
	Owner    NodeID        `json:"o"`
	Backups  []NodeID      `json:"b,omitempty"` // in sync
	Home     []NodeID      `json:"h,omitempty"` // where the slot should be, the owner first
	Stale    []NodeID      `json:"s,omitempty"` // were in sync once, the latest first
}

// Table places every slot.
type Table [weburl.Slots]Entry

// Node is what placement needs to know of a member.
type Node struct {
	Up       bool
	Stopping bool // takes on nothing, and passes on what it owns
	Homes    bool // counts in the balance; an absent member does for a while
}

// Nodes are the members that have a seat.
type Nodes map[NodeID]Node

func (n Nodes) takes(id NodeID) bool { return n[id].Up && !n[id].Stopping }

// InSync reports whether a node is the owner or a backup.
func (e *Entry) InSync(id NodeID) bool { return e.Owner == id || slices.Contains(e.Backups, id) }

// Readers lists the nodes whose copies can answer a read, the best first. With stale, it adds those that may be out of date.
func (e *Entry) Readers(stale bool) []NodeID {
	if stale {
		return slices.Concat(e.Readers(false), e.Stale, e.Home)
	}
	return append([]NodeID{e.Owner}, e.Backups...)
}

// Keeps reports whether a node should keep what it has of the slot.
func (e *Entry) Keeps(id NodeID) bool {
	return e.InSync(id) || slices.Contains(e.Home, id) || slices.Contains(e.Stale, id)
}

// Followers are the nodes to which the owner sends its records.
func (e *Entry) Followers(nodes Nodes) []NodeID {
	followers := slices.Clip(e.Backups)
	for _, id := range e.Home {
		if !e.InSync(id) && nodes.takes(id) {
			followers = append(followers, id)
		}
	}
	return followers
}

// Heir is the backup to which the owner should hand the slot now, or 0.
func (e *Entry) Heir(nodes Nodes) NodeID {
	if len(e.Home) > 0 && slices.Contains(e.Backups, e.Home[0]) && nodes.takes(e.Home[0]) {
		return e.Home[0]
	}
	if i := slices.IndexFunc(e.Backups, nodes.takes); i >= 0 && nodes[e.Owner].Stopping {
		return e.Backups[i]
	}
	return 0
}

// Moving reports whether the slot is being copied or handed over.
func (e *Entry) Moving(nodes Nodes) bool {
	return nodes[e.Owner].Up && (len(e.Followers(nodes)) > len(e.Backups) || e.Heir(nodes) != 0)
}

// Copies counts the in-sync copies on nodes that are up.
func (e *Entry) Copies(nodes Nodes) (n int) {
	for _, id := range append(slices.Clip(e.Backups), e.Owner) {
		if nodes[id].Up {
			n++
		}
	}
	return n
}

// DoesWithout reports whether other nodes have taken over a node's part in the slot.
func (e *Entry) DoesWithout(id NodeID, nodes Nodes, replicas int) bool {
	return !e.InSync(id) && !slices.Contains(e.Home, id) && e.Copies(nodes) >= replicas
}

// OnlyOn counts the slots whose only in-sync copies are on nodes that gone picks.
func (t *Table) OnlyOn(gone func(NodeID) bool) (n int) {
	for i := range t {
		if gone(t[i].Owner) && len(without(t[i].Backups, gone)) == 0 {
			n++
		}
	}
	return n
}

// Held counts the slots of which a node has an in-sync copy.
func (t *Table) Held(id NodeID) (n int) {
	for i := range t {
		if t[i].InSync(id) {
			n++
		}
	}
	return n
}

func without(ids []NodeID, drop func(NodeID) bool) []NodeID {
	if !slices.ContainsFunc(ids, drop) {
		return ids
	}
	return slices.DeleteFunc(slices.Clone(ids), drop)
}

func is(id NodeID) func(NodeID) bool { return func(other NodeID) bool { return other == id } }

// demote makes stale the backups that drop picks.
func (e *Entry) demote(drop func(NodeID) bool) {
	for _, id := range e.Backups {
		if drop(id) {
			e.Stale = append([]NodeID{id}, e.Stale...)
		}
	}
	e.Backups = without(e.Backups, drop)
}

// handTo gives the slot to a backup, or to its owner anew. The old owner stays a backup.
func (e *Entry) handTo(heir NodeID) {
	if heir != e.Owner {
		e.Backups = append(slices.Clip(without(e.Backups, is(heir))), e.Owner)
	}
	e.Owner = heir
	e.Epoch++
}

// trim lets go of spare copies, once all that should have one do.
func (e *Entry) trim(nodes Nodes) {
	if len(e.Home) == 0 || slices.ContainsFunc(e.Home, func(id NodeID) bool { return !e.InSync(id) || !nodes.takes(id) }) {
		return
	}
	e.Backups = without(e.Backups, func(id NodeID) bool { return !slices.Contains(e.Home, id) })
	e.Stale = without(e.Stale, func(id NodeID) bool { return nodes[id].Up })
}
