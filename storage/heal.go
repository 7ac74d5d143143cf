package storage

import (
	"context"
	"errors"
	"fmt"

	"crawler/internal/boltfile"
	"crawler/scheduler/weburl"
	"crawler/storage/journal"
)

// Healer fetches a record, as Store.Record gives it, from another copy.
type Healer func(ctx context.Context, slot weburl.Slot, seq Seq) ([]byte, error)

// HealWith makes reads replace a damaged record by a sound one from heal.
func (s *Store) HealWith(heal Healer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heal = heal
}

// read appends a record to dst and verifies it. If only its bulk is damaged, it returns the
// record with the error. If the copy has given up the record since it was located, the error is ErrErased.
func (s *Store) read(dst []byte, slot weburl.Slot, l location) ([]byte, record, error) {
	dst, r, err := s.readAt(dst, slot, l)
	if r.raw == nil && errors.Is(err, ErrDamaged) {
		if _, now := s.find(slot, l.seq); errors.Is(now, ErrErased) {
			err = now
		}
	}
	return dst, r, err
}

func (s *Store) readAt(dst []byte, slot weburl.Slot, l location) ([]byte, record, error) {
	if l.isLost() {
		return dst, record{}, ErrDamaged
	}
	start := len(dst)
	dst, err := s.journal.Read(dst, l.at)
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

func (s *Store) readHealed(ctx context.Context, dst []byte, slot weburl.Slot, l location) ([]byte, record, error) {
	start := len(dst)
	dst, r, err := s.read(dst, slot, l)
	if errors.Is(err, ErrDamaged) {
		if sound := s.mend(ctx, slot, l); sound != nil {
			dst = append(dst[:start], sound...)
			r, err = parseRecord(dst[start:])
		}
	}
	return dst, r, err
}

// mend returns a sound form of a damaged record, or nil, and puts it in the damaged one's place.
func (s *Store) mend(ctx context.Context, slot weburl.Slot, l location) []byte {
	s.mu.Lock()
	heal, epoch := s.heal, s.copies[slot].EpochOf(l.seq)
	now, _ := s.locate(&s.copies[slot], l.seq)
	s.mu.Unlock()
	if heal == nil || now.at != l.at {
		return nil
	}
	sound, err := heal(ctx, slot, l.seq)
	if r, damage := verify(sound, slot, l.seq); err != nil || damage != nil || r.epoch != epoch || len(r.bulk) == 0 && s.keeps(&r) {
		s.options.Logger.Error("a stored record is damaged, and no other copy has it", "slot", slot, "record", l.seq)
		return nil
	}
	if s.options.ReadOnly || l.isLost() || s.rewriting.Acquire(ctx, 1) != nil {
		return sound
	}
	defer s.rewriting.Release(1)
	s.mu.Lock()
	now, _ = s.locate(&s.copies[slot], l.seq)
	if !now.kept && !now.unsorted && bulkLength(sound) > 0 { // what was erased must not come back
		r, _ := parseRecord(sound)
		sound = r.appendWithoutBulk(nil)
	}
	s.mu.Unlock()
	err = s.journal.EndSegment()
	if err == nil {
		err = s.journal.Rewrite(ctx, []journal.Number{s.journal.SegmentOf(l.at)}, func(n journal.Number, _ uint16, raw []byte) ([]byte, error) {
			if n == l.at {
				return sound, nil
			}
			return raw, nil
		})
	}
	if err != nil {
		s.options.Logger.Warn("a damaged record was read from another copy, but could not be replaced", "slot", slot, "cause", err)
	} else {
		s.options.Logger.Warn("a damaged record was healed from another copy", "slot", slot, "record", l.seq)
	}
	return sound
}

// Record returns one record if this copy of it is sound.
func (s *Store) Record(slot weburl.Slot, seq Seq) ([]byte, error) {
	l, err := s.find(slot, seq)
	if err != nil {
		return nil, err
	}
	raw, _, err := s.read(nil, slot, l)
	return raw, err
}

// keeps reports whether the copy still needs the bulk of a record.
func (s *Store) keeps(r *record) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.copies[r.slot]
	now, _ := s.locate(c, r.seq)
	return now.kept || now.unsorted && s.lists(r, func(k []byte) []byte { return s.index.Get(c.Part, k) })
}
