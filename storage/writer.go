package storage

import (
	"context"
	"errors"
	"time"

	"crawler/scheduler/weburl"
)

// ErrClosed means that this node no longer writes to the slot in that epoch.
var ErrClosed = errors.New("the slot is closed")

// Writer is the right to add records to a slot in one epoch. The store needs it for those that it makes itself.
type Writer struct {
	Slot  weburl.Slot
	Epoch Epoch
	// WhileOpen calls do, unless the epoch is sealed or over, and reports whether it did. No other record is being made meanwhile.
	WhileOpen func(do func()) bool
}

// whileOpen is Writer.WhileOpen with the store's lock.
func (s *Store) whileOpen(w Writer, do func(*slotCopy)) bool {
	return w.WhileOpen(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		do(&s.copies[w.Slot])
	})
}

// awaitCopy waits until done, which is called as by whileOpen, returns true.
func (s *Store) awaitCopy(ctx context.Context, w Writer, done func(*slotCopy) bool) error {
	for ctx.Err() == nil {
		var finished bool
		var progressed <-chan struct{}
		if !s.whileOpen(w, func(c *slotCopy) { finished, progressed = done(c), s.progressed }) {
			return ErrClosed
		}
		if finished {
			return nil
		}
		rest(ctx, time.Second, progressed) // no mark moves when a slot is closed
	}
	return ctx.Err()
}

func (s *Store) awaitCommit(ctx context.Context, w Writer, seq Seq) error {
	return s.awaitCopy(ctx, w, func(c *slotCopy) bool { return c.committed >= seq })
}
