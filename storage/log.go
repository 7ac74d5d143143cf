package storage

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"crawler/scheduler/weburl"
	"crawler/storage/codec"
	"crawler/storage/journal"
)

// Append adds a change to a slot that this node owns, as record Head+1.
// It gives the queued entries of the change their places.
func (s *Store) Append(slot weburl.Slot, epoch Epoch, change *Change) Seq {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.copies[slot]
	seq := c.Head + 1
	at, size := s.write(slot, uint16(slot), func(dst []byte) []byte { return appendRecord(dst, slot, epoch, seq, change) })
	s.apply(c, epoch, seq, at, size, change)
	return seq
}

func (s *Store) write(slot weburl.Slot, tag uint16, record func([]byte) []byte) (journal.Number, int) {
	at, size := s.journal.Append(tag, record)
	if s.unsynced == 0 {
		s.syncDue.Raise(SlotSet{})
	}
	s.unsynced += size
	s.dirty.Add(slot)
	return at, size
}

// Receive adds records that ReadLog gave on the slot's owner, following the record after.
func (s *Store) Receive(slot weburl.Slot, after Seq, records []byte) error {
	for len(records) > 0 {
		r, err := parseRecord(records)
		if err != nil || !r.bulkIsSound() || r.slot != slot || r.epoch == 0 || r.seq <= after {
			return ErrDamaged
		}
		change, err := r.decode()
		if err != nil {
			return err
		}
		s.mu.Lock()
		c := &s.copies[slot]
		if c.Head != after {
			defer s.mu.Unlock()
			return fmt.Errorf("slot %d: got the records after %d, but the copy ends at %d", slot, after, c.Head)
		}
		at, size := s.write(slot, uint16(slot), func(dst []byte) []byte { return append(dst, r.raw...) })
		s.apply(c, r.epoch, r.seq, at, size, change)
		s.mu.Unlock()
		records, after = records[len(r.raw):], r.seq
	}
	return nil
}

// location is where a record of a slot lies.
type location struct {
	seq  Seq
	at   journal.Number
	size int
}

// eachLocation visits the records after the given one, until visit returns false.
func (s *Store) eachLocation(c *slotCopy, after Seq, visit func(location) bool) {
	s.index.Scan(c.Part, []byte{tableRecords}, key{tableRecords}.number(uint64(after+1)), func(k, value []byte) bool {
		r := codec.Reader{B: value}
		return visit(location{Seq(binary.BigEndian.Uint64(k[1:])), journal.Number(r.Uint()), r.Int()})
	})
}

// locations lists the records in (after, upTo], stopping once they fill room.
func (s *Store) locations(slot weburl.Slot, after, upTo Seq, room int) (found []location) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.copies[slot]
	for seq := after + 1; seq <= min(upTo, c.Head) && room > 0; seq++ {
		if at, size, ok := s.locate(c, seq); ok {
			found, room = append(found, location{seq, at, size}), room-size
		}
	}
	return found
}

// ReadLog appends the records in (after, upTo] to dst, stopping once they fill
// room, and returns the last one's number. What is damaged beyond healing is
// left out, so that one bad record does not keep a slot from being copied.
func (s *Store) ReadLog(ctx context.Context, dst []byte, slot weburl.Slot, after, upTo Seq, room int) ([]byte, Seq, error) {
	for _, l := range s.locations(slot, after, upTo, room) {
		start := len(dst)
		var r record
		var err error
		dst, r, err = s.readHealed(ctx, dst, slot, l)
		switch {
		case err == nil:
		case !errors.Is(err, ErrDamaged):
			return dst[:start], after, err
		case r.raw != nil:
			dst = r.appendWithoutBulk(dst[:start])
		default:
			dst = appendRecord(dst[:start], slot, s.Summary(slot).EpochOf(l.seq), l.seq, &Change{})
		}
		after = l.seq
	}
	return dst, after, nil
}

// EpochOf is the epoch in which a record was written.
func (h History) EpochOf(seq Seq) (epoch Epoch) {
	for _, e := range h.Epochs {
		if e.First <= seq {
			epoch = e.Epoch
		}
	}
	return epoch
}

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
	s.eachLocation(c, c.atFold.Head, func(l location) bool {
		if l.seq <= to {
			kept = append(kept, l)
		} else {
			s.waste[s.journal.SegmentOf(l.at)] += int64(l.size)
		}
		return true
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
	s.eachLocation(c, 0, func(l location) bool {
		s.waste[s.journal.SegmentOf(l.at)] += int64(l.size)
		return true
	})
	s.index.Revert(c.Part)
	c.derived, c.atFold = derived{}, derived{}
}

// AcceptDamage declares a damaged copy to be the best there is.
func (s *Store) AcceptDamage(slot weburl.Slot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.copies[slot].Damaged = false
}
