package storage

import (
	"context"
	"errors"
	"sync"

	"crawler/scheduler/weburl"
)

// Span is the records in (After, UpTo] of a slot's log.
type Span struct{ After, UpTo Seq }

// Pin returns a span up to about the given record that every in-sync copy of an owned slot has, and keeps it from being trimmed.
func (s *Store) Pin(slot weburl.Slot, upTo Seq) (_ Span, unpin func()) {
	c := s.copies.lock(slot)
	defer c.mu.Unlock()
	c.checking++
	if c.Base > 0 { // the snapshot may be later than upTo
		upTo = max(upTo, c.Base, s.Marks(slot).Committed)
	}
	return Span{c.Base, upTo}, sync.OnceFunc(func() { s.copies.with(slot, func(c *slotCopy) { c.checking-- }) })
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
	for l := range s.reader.locations(slot, 0, span.UpTo) {
		if l.seq <= span.After && !l.kept && !l.unsorted {
			continue
		}
		var r record
		buffer, r, err = s.reader.readForCheck(buffer[:0], slot, l)
		if errors.Is(err, ErrDamaged) {
			s.reader.mend(ctx, slot, l)
			buffer, r, err = s.reader.readForCheck(buffer[:0], slot, l)
			if err == nil {
				a.Healed++
			}
		}
		if errors.Is(err, ErrDamaged) {
			a.Damaged++
			s.reader.noteUnsound(slot, l.seq)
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
func (rd *reader) readForCheck(dst []byte, slot weburl.Slot, l location) ([]byte, record, error) {
	dst, r, err := rd.read(dst, slot, l)
	if r.raw == nil {
		return dst, r, err
	}
	change, unknown := r.decode()
	if unknown != nil {
		return dst, r, rd.faults.haltOn(unknown)
	}
	whole := err == nil && len(r.bulk) > 0 && (change.Page == nil || rd.hasPiecesOf(slot, &change.Page.PageInfo))
	if !whole && rd.keeps(&r) {
		return dst, r, ErrDamaged
	}
	return dst, r, nil
}

func (rd *reader) hasPiecesOf(slot weburl.Slot, p *PageInfo) bool {
	if p.Pieces.First == 0 {
		return true
	}
	c := rd.copies.lock(slot)
	defer c.mu.Unlock()
	var length int64
	for _, l := range c.index.piecesOf(p.Pieces.First, p.Seq) {
		length += int64(l.bulk)
	}
	return length == p.Pieces.Length
}
