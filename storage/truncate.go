package storage

import (
	"cmp"
	"slices"
)

// A copy whose log has parted from its owner's is truncated. The index cannot undo a record, so
// the copy goes back to its state at the last flush, and applies the records that it keeps again.

// CanTruncate reports whether Truncate can keep the records up to the given one.
func (g Log) CanTruncate(to Seq) bool {
	c := g.lock()
	defer c.mu.Unlock()
	return c.canTruncate(to)
}

func (c *slotCopy) canTruncate(to Seq) bool {
	return !c.Damaged && (to >= c.Head || to >= c.atFlush.Head && !c.hadGaps)
}

// Truncate voids the records after to. If some of them are flushed already, or
// the copy is damaged, it voids them all. It returns the new head.
func (g Log) Truncate(to Seq) Seq {
	c := g.lock()
	defer c.mu.Unlock()
	if to >= c.Head && !c.Damaged && (to > 0 || c.Awaited == nil) {
		return c.Head
	}
	if !c.canTruncate(to) || to == 0 || !c.rewind(to) {
		to = 0
		c.empty()
	}
	raw := appendRecord(nil, c.slot, 0, to, &Change{})
	c.all.journal.Append(uint16(c.slot)|truncationTag, raw)
	c.all.marks.wrote(c.slot, to, len(raw), true)
	return to
}

// rewind goes back to the last flush, and applies the records up to the given one again.
func (c *slotCopy) rewind(to Seq) bool {
	var kept []location
	c.index.eachLocation(c.atFlush.Head, func(l location) {
		if l.seq <= to {
			kept = append(kept, l)
		} else {
			c.discard(l.at, l.size, dropped)
		}
	})
	slices.SortFunc(kept, func(a, b location) int { return cmp.Compare(a.seq, b.seq) })
	c.derived = c.atFlush.clone()
	c.index.Reset(c.Part)
	for i, l := range kept {
		_, r, _ := readAt(c.all.journal, nil, c.slot, l)
		change, err := r.decode()
		if r.raw == nil || err != nil {
			for _, rest := range kept[i:] {
				c.discard(rest.at, rest.size, dropped)
			}
			return false
		}
		c.apply(r.epoch, location{seq: l.seq, at: l.at, size: len(r.raw), bulk: len(r.bulk)}, change)
	}
	return true
}

func (c *slotCopy) empty() {
	c.index.eachLocation(0, func(l location) {
		if !l.isLost() {
			c.discard(l.at, l.size, dropped)
		}
	})
	c.derived, c.atFlush = derived{}, derived{}
	c.hadGaps, c.unsound = false, false
	c.index.Reset(c.Part)
}

// AcceptDamage declares a copy that is not whole to be the best there is. Its next snapshot closes the gaps.
func (g Log) AcceptDamage() {
	c := g.lock()
	defer c.mu.Unlock()
	c.Damaged, c.Awaited, c.unsound = false, nil, true
}
