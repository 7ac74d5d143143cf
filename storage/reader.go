package storage

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"sync/atomic"

	"crawler/scheduler/weburl"
	"crawler/storage/boltfile"
	"crawler/storage/journal"
)

// Healer fetches a record, as Store.Record gives it, from another copy.
type Healer func(ctx context.Context, slot weburl.Slot, seq Seq) ([]byte, error)

// HealWith makes reads replace a damaged record by a sound one from heal.
func (s *Store) HealWith(heal Healer) { s.reader.heal.Store(&heal) }

// reader reads records from the journal. It holds a copy's lock to find a record, and none to read it.
//
// The invariant: a record that fails its checksum is never returned as a sound one.
type reader struct {
	copies    *copies
	compactor *compactor
	faults    *faults
	logger    *slog.Logger
	readOnly  bool
	heal      atomic.Pointer[Healer]
}

// find locates a record that the copy needs. Its error is ErrErased for one that a snapshot or a truncation has made needless.
func (rd *reader) find(slot weburl.Slot, seq Seq) (location, error) {
	c := rd.copies.lock(slot)
	defer c.mu.Unlock()
	l, found := c.index.locate(seq)
	switch {
	case rd.compactor.files.index.Err() != nil:
		return l, errors.Join(ErrDamaged, rd.compactor.files.index.Err())
	case seq <= c.Base && !l.kept:
		return l, ErrErased
	case !found:
		return l, errors.Join(ErrDamaged, journal.ErrGone)
	}
	return l, nil
}

// locations yields the records in (after, upTo] that the copy needs, without holding the lock while its caller works.
func (rd *reader) locations(slot weburl.Slot, after, upTo Seq) iter.Seq[location] {
	return func(yield func(location) bool) {
		for after < upTo {
			c := rd.copies.lock(slot)
			batch := c.nextLocations(after, upTo)
			c.mu.Unlock()
			for _, l := range batch {
				if !yield(l) {
					return
				}
				after = l.seq
			}
			if len(batch) < locationBatch {
				return
			}
		}
	}
}

// read appends a record to dst and verifies it. If only its bulk is damaged, it returns the
// record with the error. If the copy has given up the record since it was located, the error is ErrErased.
func (rd *reader) read(dst []byte, slot weburl.Slot, l location) ([]byte, record, error) {
	dst, r, err := readAt(rd.copies.journal, dst, slot, l)
	if r.raw == nil && errors.Is(err, ErrDamaged) {
		if _, now := rd.find(slot, l.seq); errors.Is(now, ErrErased) {
			err = now
		}
	}
	return dst, r, err
}

func readAt(j *journal.Journal, dst []byte, slot weburl.Slot, l location) ([]byte, record, error) {
	if l.isLost() {
		return dst, record{}, ErrDamaged
	}
	start := len(dst)
	dst, err := j.Read(dst, l.at)
	if errors.Is(err, boltfile.ErrDamaged) || errors.Is(err, journal.ErrGone) {
		err = fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if err != nil {
		return dst, record{}, err
	}
	r, err := verify(dst[start:], slot, l.seq)
	return dst[:start+len(r.raw)], r, err // a damaged directory may have added bytes
}

func verify(raw []byte, slot weburl.Slot, seq Seq) (record, error) {
	r, err := parseRecord(raw)
	switch {
	case err != nil || r.slot != slot || r.seq != seq:
		return record{}, ErrDamaged
	case !r.bulkIsSound():
		return r, ErrDamaged
	}
	return r, nil
}

func (rd *reader) readHealed(ctx context.Context, dst []byte, slot weburl.Slot, l location) ([]byte, record, error) {
	start := len(dst)
	dst, r, err := rd.read(dst, slot, l)
	if errors.Is(err, ErrDamaged) {
		if sound := rd.mend(ctx, slot, l); sound != nil {
			dst = append(dst[:start], sound...)
			r, err = parseRecord(dst[start:])
		}
	}
	return dst, r, err
}

// mend returns a sound form of a damaged record, or nil, and puts it in the damaged one's place.
func (rd *reader) mend(ctx context.Context, slot weburl.Slot, l location) []byte {
	c := rd.copies.lock(slot)
	heal, epoch := rd.heal.Load(), c.EpochOf(l.seq)
	now, _ := c.index.locate(l.seq)
	c.mu.Unlock()
	if heal == nil || now.at != l.at {
		return nil
	}
	sound, err := (*heal)(ctx, slot, l.seq)
	r, damage := verify(sound, slot, l.seq)
	if err != nil || damage != nil || r.epoch != epoch || len(r.bulk) == 0 && rd.keeps(&r) {
		rd.logger.Error("a stored record is damaged, and no other copy has it", "slot", slot, "record", l.seq)
		return nil
	}
	if rd.readOnly || l.isLost() || rd.compactor.rewriting.Acquire(ctx, 1) != nil {
		return sound
	}
	defer rd.compactor.rewriting.Release(1)
	rd.copies.with(slot, func(c *slotCopy) { now, _ = c.index.locate(l.seq) })
	if !now.kept && !now.unsorted { // what was erased must not come back
		sound = r.appendWithoutBulk(nil)
	}
	if err := rd.copies.journal.Replace(ctx, l.at, sound); err != nil {
		rd.logger.Warn("a damaged record was read from another copy, but could not be replaced", "slot", slot, "cause", err)
	} else {
		rd.logger.Warn("a damaged record was healed from another copy", "slot", slot, "record", l.seq)
	}
	return sound
}

// Record returns one record if this copy of it is sound.
func (s *Store) Record(slot weburl.Slot, seq Seq) ([]byte, error) {
	l, err := s.reader.find(slot, seq)
	if err != nil {
		return nil, err
	}
	raw, _, err := s.reader.read(nil, slot, l)
	return raw, err
}

// keeps reports whether the copy still needs the bulk of a record.
func (rd *reader) keeps(r *record) bool {
	c := rd.copies.lock(r.slot)
	defer c.mu.Unlock()
	now, _ := c.index.locate(r.seq)
	return now.kept || now.unsorted && c.index.lists(r, c.index.Get)
}

// noteUnsound asks for a snapshot to pass a record that cannot be read, and reports whether none has yet.
func (rd *reader) noteUnsound(slot weburl.Slot, seq Seq) bool {
	c := rd.copies.lock(slot)
	defer c.mu.Unlock()
	inLog := seq > c.Base && seq <= c.Head
	c.unsound = c.unsound || inLog
	return inLog
}
