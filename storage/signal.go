package storage

import "sync"

// Signal collects slots that need one goroutine's attention. Raising it never blocks.
type Signal struct {
	C     chan struct{}
	mu    sync.Mutex
	slots SlotSet
}

// NewSignal returns a signal that is not raised.
func NewSignal() *Signal { return &Signal{C: make(chan struct{}, 1)} }

// Raise adds slots, which may be none, and wakes the receiver of C.
func (s *Signal) Raise(slots SlotSet) {
	s.mu.Lock()
	s.slots.Merge(slots)
	s.mu.Unlock()
	select {
	case s.C <- struct{}{}:
	default:
	}
}

// Take returns the slots raised since the last Take.
func (s *Signal) Take() (slots SlotSet) {
	s.mu.Lock()
	defer s.mu.Unlock()
	slots, s.slots = s.slots, SlotSet{}
	return slots
}
