package scheduler

import (
	"math/rand/v2"
	"sync/atomic"
)

// A cell of Seen is a key's high bits, the least depth it was seen at, and a count of repeats.
const (
	seenCells = 1 << 20
	countBits = 7
	depthBits = 9
	countMask = 1<<countBits - 1
	depthMask = 1<<depthBits - 1
	tagShift  = countBits + depthBits
)

// Seen is a fixed-size cache of links that need not be handled again. It forgets
// at will, which costs only work. It is safe for concurrent use.
type Seen struct {
	// Salt goes into every key, so that no page can hold a link made to pass for another.
	Salt  uint64
	cells []atomic.Uint64
}

// NewSeen returns an empty cache, of 8 MiB.
func NewSeen() *Seen { return &Seen{rand.Uint64(), make([]atomic.Uint64, seenCells)} }

// Add notes a link that is safely recorded. Depth is 0 where depth does not matter.
func (s *Seen) Add(key uint64, depth int) {
	if depth > depthMask {
		return
	}
	cell := &s.cells[key%seenCells]
	next := key>>tagShift<<tagShift | uint64(depth)<<countBits
	if old := cell.Load(); old>>tagShift == key>>tagShift {
		next = min(next, old&^countMask) | old&countMask
	}
	cell.Store(next)
}

// Warm loads the cells of a page's keys. Their cache misses then overlap, where Skip would wait for each in turn.
func (s *Seen) Warm(keys []uint64) {
	for _, key := range keys {
		s.cells[key%seenCells].Load()
	}
}

// Skip reports whether a link may be dropped. It lets the 4th, 16th and 64th
// repeat through, so that a queue can tell which of its URLs are much linked.
func (s *Seen) Skip(key uint64, depth int) bool {
	cell := &s.cells[key%seenCells]
	old := cell.Load()
	if old>>tagShift != key>>tagShift || depth < int(old>>countBits&depthMask) {
		return false
	}
	repeats := old & countMask
	if repeats == 64 {
		return true
	}
	cell.CompareAndSwap(old, old+1)
	return repeats != 3 && repeats != 15 && repeats != 63
}
