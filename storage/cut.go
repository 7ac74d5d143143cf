package storage

import (
	"cmp"
	"slices"

	"crawler/scheduler/weburl"
)

// CanTruncate reports whether Cut can keep the records up to the given one.
func (s *Store) CanTruncate(slot weburl.Slot, to Seq) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.copies[slot].canCut(to)
}

func (c *slotCopy) canCut(to Seq) bool {
	return !c.Damaged && (to >= c.Head || to >= c.atFold.Head && !c.hadGaps)
}

// Truncate voids a copy's records after to. If some of them are folded already, or
// the copy is damaged, it voids them all. It returns the new head.
func (s *Store) Truncate(slot weburl.Slot, to Seq) Seq {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.copies[slot]
	if to >= c.Head && !c.Damaged && (to > 0 || c.Awaited == nil) {
		return c.Head
	}
	if !c.canCut(to) || to == 0 || !s.rewind(slot, to) {
		to = 0
		s.empty(c)
	}
	c.synced, c.committed = min(c.synced, to), min(c.committed, to)
	c.cuts++
	_, size := s.journal.Append(uint16(slot)|cutTag, func(dst []byte) []byte { return appendRecord(dst, slot, 0, to, &Change{}) })
	s.wrote(slot, size)
	return to
}

// rewind goes back to the last fold, and applies the records up to the given one again.
func (s *Store) rewind(slot weburl.Slot, to Seq) bool {
	c := &s.copies[slot]
	var kept []location
	s.eachLocation(c, c.atFold.Head, func(l location) {
		if l.seq <= to {
			kept = append(kept, l)
		} else {
			s.discard(c, l.at, l.size, dropped)
		}
	})
	slices.SortFunc(kept, func(a, b location) int { return cmp.Compare(a.seq, b.seq) })
	s.index.Revert(c.Part)
	c.derived = c.atFold.clone()
	for i, l := range kept {
		_, r, _ := s.readAt(nil, slot, l)
		change, err := r.decode()
		if r.raw == nil || err != nil {
			for _, rest := range kept[i:] {
				s.discard(c, rest.at, rest.size, dropped)
			}
			return false
		}
		s.apply(c, r.epoch, location{seq: l.seq, at: l.at, size: len(r.raw), bulk: len(r.bulk)}, change)
	}
	return true
}

func (s *Store) empty(c *slotCopy) {
	s.eachLocation(c, 0, func(l location) {
		if !l.isLost() {
			s.discard(c, l.at, l.size, dropped)
		}
	})
	s.index.Revert(c.Part)
	c.derived, c.atFold = derived{}, derived{}
	c.hadGaps, c.unsound = false, false
}

// AcceptDamage declares a copy that is not whole to be the best there is. Its next snapshot closes the gaps.
func (s *Store) AcceptDamage(slot weburl.Slot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.copies[slot]
	c.Damaged, c.Awaited, c.unsound = false, nil, true
}
