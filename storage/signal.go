package storage

import (
	"context"
	"sync"

	"crawler/scheduler/weburl"
)

// Signal collects slots that need one goroutine's attention. Raising it never blocks.
type Signal struct {
	C     chan struct{}
	mu    sync.Mutex
	slots weburl.SlotSet
}

// NewSignal returns a signal that is not raised.
func NewSignal() *Signal { return &Signal{C: make(chan struct{}, 1)} }

// Raise adds slots, and wakes the receiver of C.
func (s *Signal) Raise(slots weburl.SlotSet) {
	s.mu.Lock()
	s.slots.Merge(slots)
	s.mu.Unlock()
	s.Wake()
}

// Wake wakes the receiver of C, and names no slot.
func (s *Signal) Wake() {
	select {
	case s.C <- struct{}{}:
	default:
	}
}

// Wait waits for the signal, and reports whether it came before ctx ended.
func (s *Signal) Wait(ctx context.Context) bool {
	select {
	case <-s.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Take returns the slots raised since the last Take.
func (s *Signal) Take() (slots weburl.SlotSet) {
	s.mu.Lock()
	defer s.mu.Unlock()
	slots, s.slots = s.slots, weburl.SlotSet{}
	return slots
}
