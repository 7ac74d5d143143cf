package storage

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"crawler/scheduler/weburl"
	"crawler/storage/journal"
	"crawler/storage/sorted"
)

// slotCopy is this node's copy of a slot. An absent copy is an empty one.
//
// The invariant: whenever mu is free, derived and index hold exactly what the slot's records
// in the journal say. Every method of a slotCopy and of its index expects mu to be held.
type slotCopy struct {
	slot weburl.Slot
	all  *copies

	mu sync.Mutex
	derived
	index    tables
	atFlush  derived // as of the last flush: the copy can be truncated back to here, or to nothing
	hadGaps  bool    // since the last flush, so that it cannot be replayed from there
	unsound  bool    // has a record that cannot be read, which a snapshot would make needless
	checking int     // checks under way, which Base must not pass
}

// derived is all that applying a slot's records yields, beside the index.
type derived struct {
	Summary
	Outcomes Outcomes
	Part     sorted.Part
	Order    uint64

	Unclaimed    []Seq // the first pieces of the bodies that no page has taken yet
	Logged       int64 // bytes of the records since Base that the next snapshot makes needless
	SnapshotSize int64 // bytes of the last one
	Trimmed      Seq   `json:"Truncated"` // tableRecords has no row up to here
}

func (d derived) clone() derived {
	d.Epochs, d.Outcomes = slices.Clone(d.Epochs), maps.Clone(d.Outcomes)
	d.Unclaimed = slices.Clone(d.Unclaimed)
	return d
}

// copies is the copies of all slots, and what they all write to.
type copies struct {
	slots   [weburl.Slots]slotCopy
	journal *journal.Journal
	marks   *marks
	space   *space

	lastPart  atomic.Uint32
	unflushed atomic.Int64 // bytes of the records that a start would replay
	uncounted bool         // the folder is of format 1 and read-only, so no copy has Outcomes
}

// newCopies returns the copies as they were at the last flush.
func newCopies(f *files, m *marks, p *space, faults *faults, saved *manifest) *copies {
	all := &copies{journal: f.journal, marks: m, space: p, uncounted: saved.format1}
	all.lastPart.Store(uint32(saved.LastPart))
	for slot := range weburl.AllSlots().All() {
		d := saved.Copies[slot]
		all.slots[slot] = slotCopy{slot: slot, all: all, derived: d.clone(), atFlush: d, hadGaps: d.Awaited != nil,
			index: newTables(f.index.NewShard(d.Part), faults)}
	}
	return all
}

// lock returns a slot's copy with its lock held.
func (all *copies) lock(slot weburl.Slot) *slotCopy {
	c := &all.slots[slot]
	c.mu.Lock()
	return c
}

// with calls do while it holds the lock of a slot's copy.
func (all *copies) with(slot weburl.Slot, do func(*slotCopy)) {
	c := all.lock(slot)
	defer c.mu.Unlock()
	do(c)
}

// freeze calls do with all copies locked, and so with no record half applied.
func (all *copies) freeze(do func()) {
	for slot := range weburl.AllSlots().All() {
		defer all.lock(slot).mu.Unlock()
	}
	do()
}

// Summary describes this node's copy of a slot.
func (s *Store) Summary(slot weburl.Slot) Summary {
	c := s.copies.lock(slot)
	defer c.mu.Unlock()
	return c.Summary // Epochs is only appended to, or replaced
}

// AddOutcomes adds a slot's counts of URLs by outcome to total.
func (s *Store) AddOutcomes(slot weburl.Slot, total Outcomes) {
	c := s.copies.lock(slot)
	defer c.mu.Unlock()
	if s.copies.uncounted {
		total.Add(c.index.countOutcomes())
	} else {
		total.Add(c.Outcomes)
	}
}
