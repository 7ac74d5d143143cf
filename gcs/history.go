package gcs

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// Raft trusts each node to remember what it has done, which a folder that was put
// back from a backup does not. Such a folder cannot tell by itself, but the others
// can: the roster names a run of its node that the folder never had. So nodes compare
// histories in their greetings, and exchange nothing more if those conflict.

const (
	maxRuns  = 100
	maxLeads = 32
)

// runs are the Boots of a folder's latest runs, oldest first.
type runs []uint64

// next adds a run. Its Boot is random, so that two copies of a folder choose different ones.
func (r runs) next() runs {
	return append(slices.Clone(r[max(0, len(r)+1-maxRuns):]), r.last()+1+rand.Uint64N(1<<24))
}

func (r runs) last() uint64 {
	if len(r) == 0 {
		return 0
	}
	return r[len(r)-1]
}

// lack reports whether a run of the node was made from another copy of the folder.
func (r runs) lack(boot uint64) bool { return len(r) > 0 && boot > r[0] && !slices.Contains(r, boot) }

// lead is the entry with which a leader began its term. Two logs that have diverged have different leads.
type lead struct{ Index, Boot uint64 }

// history is what a node's greeting says of its past.
type history struct {
	Runs    runs
	Boots   map[NodeID]uint64 // the latest run of each member, by its roster
	Leads   []lead
	Applied uint64
	Version int  // the group's
	Leased  bool // at some time in this run

	// A sole voter that has restarted names the members that it waits for, and the end of its log.
	Awaited   []NodeID `json:",omitzero"`
	LastIndex uint64   `json:",omitzero"`
	Excused   []NodeID `json:",omitzero"` // need not be waited for, as the user says
}

func (n *node) history() history {
	h := history{
		Runs: n.identity.Runs, Boots: map[NodeID]uint64{}, Leads: n.Leads, Applied: n.index, Version: n.Version,
		Leased: n.leased, Awaited: slices.Clone(n.awaited), Excused: n.excused,
	}
	for _, s := range n.Seats {
		h.Boots[s.ID] = s.Boot
	}
	if len(n.awaited) > 0 {
		h.LastIndex, _ = n.log.LastIndex()
	}
	return h
}

// leadAt returns the lead under which an entry was written, if that is remembered.
func (h *history) leadAt(index uint64) (lead, bool) {
	for _, l := range slices.Backward(h.Leads) {
		if l.Index <= index {
			return l, true
		}
	}
	return lead{}, false
}

// isOldCopy reports whether the witness knows of something that a node has done and its folder lacks.
func isOldCopy(node, witness *greeting) bool {
	own, seen := &node.History, &witness.History
	// A sole voter's log holds every committed entry, so one that is shorter than the witness's is old.
	// This also finds a copy that was made in the middle of a run.
	overtaken := own.LastIndex != 0 && seen.Applied > own.LastIndex && node.Incarnation == witness.Incarnation
	return overtaken || own.Runs.lack(seen.Boots[node.Node])
}

// forked reports whether two nodes have applied different entries at one position.
func forked(a, b *greeting) bool {
	common := min(a.History.Applied, b.History.Applied)
	ofA, knownToA := a.History.leadAt(common)
	ofB, knownToB := b.History.leadAt(common)
	return a.Incarnation == b.Incarnation && knownToA && knownToB && ofA != ofB
}

func conflict(a, b *greeting) bool { return isOldCopy(a, b) || isOldCopy(b, a) || forked(a, b) }

// mustHalt reports whether node is the one to halt when its history conflicts with the other's. The
// old copy halts. If neither or both look like one, the node that has held no lease in this run does.
func mustHalt(node, other *greeting) bool {
	if old := isOldCopy(node, other); old != isOldCopy(other, node) {
		return old
	}
	return other.History.Leased && !node.History.Leased
}

// oldCopy is the error of a node whose folder is at odds with what the witness has seen.
func (o *Options) oldCopy(witness string) error {
	return fmt.Errorf("%s %w, as %s shows", o.Dir, ErrOldCopy, witness)
}
