package weburl

import (
	"iter"
	"math/bits"
)

// SlotSet is a set of slots.
type SlotSet [Slots / 64]uint64

// Add puts a slot in the set.
func (s *SlotSet) Add(slot Slot) { s[slot/64] |= 1 << (slot % 64) }

// Remove takes a slot out of the set.
func (s *SlotSet) Remove(slot Slot) { s[slot/64] &^= 1 << (slot % 64) }

// Has reports whether a slot is in the set.
func (s SlotSet) Has(slot Slot) bool { return s[slot/64]&(1<<(slot%64)) != 0 }

// Empty reports whether the set has no slot.
func (s SlotSet) Empty() bool { return s == SlotSet{} }

// Meets reports whether the sets have a slot in common.
func (s SlotSet) Meets(other SlotSet) bool {
	for i := range s {
		if s[i]&other[i] != 0 {
			return true
		}
	}
	return false
}

// Merge adds all of other.
func (s *SlotSet) Merge(other SlotSet) {
	for i := range s {
		s[i] |= other[i]
	}
}

// All yields the slots in order.
func (s SlotSet) All() iter.Seq[Slot] {
	return func(yield func(Slot) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(Slot(i*64 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// Only is the set of one slot.
func Only(slot Slot) (s SlotSet) {
	s.Add(slot)
	return s
}

// AllSlots is the set of every slot.
func AllSlots() (s SlotSet) {
	for i := range s {
		s[i] = ^uint64(0)
	}
	return s
}
