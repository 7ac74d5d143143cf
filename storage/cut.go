package storage

import "crawler/scheduler/weburl"

// CanCut reports whether Cut can keep the records up to the given one.
func (s *Store) CanCut(slot weburl.Slot, to Seq) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.copies[slot]
	return !c.Damaged && to >= c.atFold.Head
}

// Cut voids a copy's records after to. If some of them are folded already, or
// the copy is damaged, it voids them all. It returns the new head.
func (s *Store) Cut(slot weburl.Slot, to Seq) Seq {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.copies[slot]
	if to >= c.Head && !c.Damaged {
		return c.Head
	}
	if c.Damaged || to < c.atFold.Head || to == 0 || !s.rewind(slot, to) {
		to = 0
		s.empty(c)
	}
	c.synced, c.committed = min(c.synced, to), min(c.committed, to)
	c.cuts++
	s.write(slot, uint16(slot)|cutTag, func(dst []byte) []byte { return appendRecord(dst, slot, 0, to, &Change{}) })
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
			s.discard(l)
		}
	})
	s.index.Revert(c.Part)
	c.derived = c.atFold.clone()
	for _, l := range kept {
		_, r, _ := s.read(nil, slot, l)
		change, err := r.decode()
		if r.raw == nil || err != nil {
			return false
		}
		s.apply(c, r.epoch, r.seq, l.at, l.size, change)
	}
	return true
}

func (s *Store) empty(c *slotCopy) {
	s.eachLocation(c, 0, s.discard)
	s.index.Revert(c.Part)
	c.derived, c.atFold = derived{}, derived{}
}

// AcceptDamage declares a damaged copy to be the best there is.
func (s *Store) AcceptDamage(slot weburl.Slot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.copies[slot].Damaged = false
}
