package storage

import (
	"context"
	"errors"
	"fmt"

	"crawler/scheduler/weburl"
	"crawler/storage/journal"
)

// ErrNeedsSnapshot means that the log cannot be read on, as its next record is damaged
// and no other copy has it. The slot's next snapshot leads past it.
var ErrNeedsSnapshot = errors.New("a damaged record stands in the way until the slot has a new snapshot")

// The journal's directory tags each record with its slot, and with these for the records that a replay must know of in advance.
const (
	cutTag      = 1 << 15
	snapshotTag = 1 << 14
)

func tagOf(slot weburl.Slot, change *Change) uint16 {
	if change.snapshot != nil {
		return uint16(slot) | snapshotTag
	}
	return uint16(slot)
}

// Append adds a change to a slot that this node owns, as record Head+1.
// It gives the queued entries of the change their places.
func (s *Store) Append(slot weburl.Slot, epoch Epoch, change *Change) Seq {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.append(&s.copies[slot], epoch, change).seq
}

func (s *Store) append(c *slotCopy, epoch Epoch, change *Change) location {
	l := location{seq: c.Head + 1}
	l.at, l.size = s.journal.Append(tagOf(c.slot, change), func(dst []byte) []byte {
		grown := appendRecord(dst, c.slot, epoch, l.seq, change)
		l.bulk = bulkLength(grown[len(dst):])
		return grown
	})
	s.wrote(c.slot, l.size)
	s.apply(c, epoch, l, change)
	return l
}

// wrote notes that a record waits for the disk.
func (s *Store) wrote(slot weburl.Slot, size int) {
	if s.unsynced == 0 {
		s.syncDue.Raise(SlotSet{})
	}
	s.unsynced += size
	s.dirty.Add(slot)
}

// Batch is verified records of one slot, ready for Receive.
type Batch struct {
	slot    weburl.Slot
	records []record
	changes []*Change
}

// Parse verifies what ReadLog gave on a slot's owner. It takes no lock, and the batch is valid as long as records is.
func (s *Store) Parse(slot weburl.Slot, records []byte) (Batch, error) {
	b := Batch{slot: slot}
	for len(records) > 0 {
		r, err := parseRecord(records)
		if err != nil || !r.bulkIsSound() || r.slot != slot {
			return Batch{}, ErrDamaged
		}
		change, err := r.decode()
		if err != nil {
			return Batch{}, s.haltOn(err)
		}
		if r.epoch == 0 && change.snapshot == nil {
			return Batch{}, ErrDamaged
		}
		records = records[len(r.raw):]
		if change.piece != nil { // the journal adopts it
			r.raw = append(make([]byte, 0, len(r.raw)+journal.Spare), r.raw...)
		}
		b.records, b.changes = append(b.records, r), append(b.changes, change)
	}
	return b, nil
}

// Receive adds the records that follow the record after.
func (s *Store) Receive(b Batch, after Seq) (err error) {
	for i := 0; i < len(b.records) && err == nil; i++ {
		after, err = s.receive(&b.records[i], b.changes[i], after)
	}
	return err
}

func (s *Store) receive(r *record, change *Change, after Seq) (head Seq, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.copies[r.slot]
	notice := r.epoch == 0
	switch {
	case c.Head != after || !notice && !c.mayTake(r.seq):
		return after, fmt.Errorf("slot %d: got record %d to follow %d, but the copy ends at %d", r.slot, r.seq, after, c.Head)
	case notice && c.Awaited != nil && c.Awaited.Head == change.snapshot.Base:
		return after, nil
	}
	l := location{seq: r.seq, size: len(r.raw), bulk: len(r.bulk)}
	if change.piece != nil {
		l.at = s.journal.Adopt(uint16(r.slot), r.raw)
		s.hurry.Raise(SlotSet{})
	} else {
		l.at, _ = s.journal.Append(tagOf(r.slot, change), func(dst []byte) []byte { return append(dst, r.raw...) })
	}
	s.wrote(r.slot, l.size)
	if notice {
		c.await(change.snapshot)
	} else {
		s.apply(c, r.epoch, l, change)
	}
	return c.Head, nil
}

// mayTake reports whether a record can be the copy's next.
func (c *slotCopy) mayTake(seq Seq) bool {
	return seq == c.Head+1 || seq > c.Head && c.Awaited != nil && seq <= c.Awaited.Head+1
}

// ReadLog appends the records in (after, upTo] to dst, stopping once they fill room, and returns
// the last one's number. If the log is truncated there, a notice comes first, and then the records that remain.
//
// A record that is damaged beyond healing is never passed on as a sound one. Before the snapshot it is left
// out, and the snapshot tells the other copy that it lacks it. After the snapshot it gives ErrNeedsSnapshot.
func (s *Store) ReadLog(ctx context.Context, dst []byte, slot weburl.Slot, after, upTo Seq, room int) ([]byte, Seq, error) {
	s.mu.Lock()
	c := &s.copies[slot]
	base, epochs := c.Base, c.Epochs
	s.mu.Unlock()
	full := len(dst) + room
	if after < base {
		dst = appendRecord(dst, slot, 0, after, &Change{snapshot: &snapshot{Base: base, Epochs: epochs}})
	}
	last := after
	for l := range s.locations(slot, after, upTo) {
		if l.seq > max(last, base)+1 { // a new snapshot has truncated the log meanwhile
			break
		}
		grown, r, err := s.readHealed(ctx, dst, slot, l)
		switch {
		case err == nil:
			dst = grown
		case !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrErased):
			return dst, last, err
		case l.seq <= base:
			continue
		case r.raw != nil && !s.keeps(&r): // only what was erased is damaged
			dst = r.appendWithoutBulk(grown[:len(dst)])
		case last == after && s.noteUnsound(slot, l.seq):
			return dst, last, ErrNeedsSnapshot
		default:
			return dst, last, nil
		}
		last = l.seq
		if len(dst) >= full {
			break
		}
	}
	return dst, last, nil
}

// noteUnsound asks for a snapshot to pass a record that cannot be read, and reports whether none has yet.
func (s *Store) noteUnsound(slot weburl.Slot, seq Seq) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.copies[slot]
	inLog := seq > c.Base && seq <= c.Head
	c.unsound = c.unsound || inLog
	return inLog
}
