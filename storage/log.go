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

func decodeLocation(k, value []byte) location {
	r := codec.Reader{B: value}
	return location{Seq(binary.BigEndian.Uint64(k[1:])), journal.Number(r.Uint()), r.Int()}
}

// eachLocation visits the records after the given one.
func (s *Store) eachLocation(c *slotCopy, after Seq, visit func(location)) {
	s.index.Scan(c.Part, []byte{tableRecords}, key{tableRecords}.number(uint64(after+1)), func(k, value []byte) bool {
		visit(decodeLocation(k, value))
		return true
	})
}

func (s *Store) locate(c *slotCopy, seq Seq) (l location, found bool) {
	k := s.key.table(tableRecords).number(uint64(seq))
	value := s.index.Get(c.Part, k)
	return decodeLocation(k, value), value != nil
}

// locations lists the records in (after, upTo], stopping once they fill room.
func (s *Store) locations(slot weburl.Slot, after, upTo Seq, room int) (found []location) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.copies[slot]
	for seq := after + 1; seq <= min(upTo, c.Head) && room > 0; seq++ {
		if l, ok := s.locate(c, seq); ok {
			found, room = append(found, l), room-l.size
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
