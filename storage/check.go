package storage

import (
	"context"
	"errors"
	"sync"

	"crawler/scheduler/weburl"
)

// Span is the records in (After, UpTo] of a slot's log.
type Span struct{ After, UpTo Seq }

// Pin returns a span up to about the given record that every in-sync copy of an owned slot has, and keeps it from being truncated.
func (s *Store) Pin(slot weburl.Slot, upTo Seq) (_ Span, unpin func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.copies[slot]
	c.checking++
	if c.Base > 0 { // the snapshot may be later than upTo
		upTo = max(upTo, c.Base, c.committed)
	}
	return Span{c.Base, upTo}, sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		c.checking--
	})
}

// Audit is the result of verifying a copy.
type Audit struct {
	Records int    `json:"records"`
	Healed  int    `json:"healed"`
	Damaged int    `json:"damaged"` // and not healed
	Sum     uint64 `json:"sum"`     // equal for copies with the same records in the span
}

// CheckSpan verifies a copy's records in a span, and the kept responses before it, and heals what it can.
// A span that starts at a snapshot's base holds the slot's whole state, so equal sums mean equal copies.
func (s *Store) CheckSpan(ctx context.Context, slot weburl.Slot, span Span) (a Audit, err error) {
	var buffer []byte
	for l := range s.locations(slot, 0, span.UpTo) {
		if l.seq <= span.After && !l.kept && !l.unsorted {
			continue
		}
		var r record
		buffer, r, err = s.readForCheck(buffer[:0], slot, l)
		if errors.Is(err, ErrDamaged) {
			s.mend(ctx, slot, l)
			buffer, r, err = s.readForCheck(buffer[:0], slot, l)
			if err == nil {
				a.Healed++
			}
		}
		if errors.Is(err, ErrDamaged) {
			a.Damaged++
			s.noteUnsound(slot, l.seq)
		} else if err != nil && !errors.Is(err, ErrErased) || ctx.Err() != nil {
			return a, errors.Join(err, ctx.Err())
		}
		a.Records++
		if l.seq > span.After {
			a.Sum = a.Sum*1099511628211 + uint64(r.sum)
		}
	}
	if head := s.Marks(slot).Head; head < span.UpTo {
		a.Damaged += int(span.UpTo - head)
	}
	return a, nil
}

// readForCheck is read, but judges a record's bulk by whether it is kept: damage
// to an erased page is of no account, and a kept one must have its headers and all its pieces.
func (s *Store) readForCheck(dst []byte, slot weburl.Slot, l location) ([]byte, record, error) {
	dst, r, err := s.read(dst, slot, l)
	if r.raw == nil {
		return dst, r, err
	}
	change, unknown := r.decode()
	if unknown != nil {
		return dst, r, s.haltOn(unknown)
	}
	whole := err == nil && len(r.bulk) > 0 && (change.Page == nil || s.hasPiecesOf(slot, &change.Page.PageInfo))
	if !whole && s.keeps(&r) {
		return dst, r, ErrDamaged
	}
	return dst, r, nil
}

func (s *Store) hasPiecesOf(slot weburl.Slot, p *PageInfo) bool {
	if p.Pieces.First == 0 {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var length int64
	for _, l := range s.piecesOf(&s.copies[slot], p.Pieces.First, p.Seq) {
		length += int64(l.bulk)
	}
	return length == p.Pieces.Length
}
