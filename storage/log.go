package storage

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"crawler/scheduler/weburl"
)

// ErrNeedsSnapshot means that the log cannot be read on, as its next record is damaged
// and no other copy has it. The slot's next snapshot leads past it.
var ErrNeedsSnapshot = errors.New("a damaged record stands in the way until the slot has a new snapshot")

// The journal's directory tags each record with its slot, and with these for the records that a replay must know of in advance.
const (
	truncationTag = 1 << 15
	snapshotTag   = 1 << 14
)

func tagOf(slot weburl.Slot, change *Change) uint16 {
	if change.snapshot != nil {
		return uint16(slot) | snapshotTag
	}
	return uint16(slot)
}

// Log is one slot's log in this store. The slot's owner appends to it and reads it out, and the other copies receive what it has read.
type Log struct {
	slot   weburl.Slot
	reader *reader
}

// Log returns a slot's log.
func (s *Store) Log(slot weburl.Slot) Log { return Log{slot, s.reader} }

func (g Log) lock() *slotCopy { return g.reader.copies.lock(g.slot) }

// Append adds a change as record Head+1. It gives the queued entries of the change their positions.
func (g Log) Append(epoch Epoch, change *Change) Seq {
	c := g.lock()
	defer c.mu.Unlock()
	return c.append(epoch, change).seq
}

var recordBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (c *slotCopy) append(epoch Epoch, change *Change) location {
	buffer := recordBuffers.Get().(*[]byte)
	defer recordBuffers.Put(buffer)
	*buffer = appendRecord((*buffer)[:0], c.slot, epoch, c.Head+1, change)
	return c.add(epoch, c.Head+1, *buffer, change)
}

// add puts a record of the log, or a notice, in the journal and applies it.
func (c *slotCopy) add(epoch Epoch, seq Seq, raw []byte, change *Change) location {
	l := location{seq: seq, at: c.all.journal.Append(tagOf(c.slot, change), raw), size: len(raw), bulk: bulkLength(raw)}
	if epoch == 0 {
		c.await(change.snapshot)
	} else {
		c.apply(epoch, l, change)
	}
	c.all.marks.wrote(c.slot, c.Head, l.size, false)
	return l
}

// Parsed is verified records of one slot, ready for Receive.
type Parsed struct {
	records []record
	changes []*Change
}

// Parse verifies what Read gave on the slot's owner. It takes no lock, and the result is valid as long as records is.
func (g Log) Parse(records []byte) (b Parsed, _ error) {
	for len(records) > 0 {
		r, err := parseRecord(records)
		if err != nil || !r.bulkIsSound() || r.slot != g.slot {
			return Parsed{}, ErrDamaged
		}
		change, err := r.decode()
		if err != nil {
			return Parsed{}, g.reader.faults.haltOn(err)
		}
		if r.epoch == 0 && change.snapshot == nil {
			return Parsed{}, ErrDamaged
		}
		records = records[len(r.raw):]
		b.records, b.changes = append(b.records, r), append(b.changes, change)
	}
	return b, nil
}

// Receive adds the records that follow the record after.
func (g Log) Receive(b Parsed, after Seq) (err error) {
	for i := 0; i < len(b.records) && err == nil; i++ {
		g.reader.copies.with(g.slot, func(c *slotCopy) { after, err = c.receive(&b.records[i], b.changes[i], after) })
	}
	return err
}

func (c *slotCopy) receive(r *record, change *Change, after Seq) (head Seq, err error) {
	notice := r.epoch == 0
	switch {
	case c.Head != after || !notice && !c.mayTake(r.seq):
		return after, fmt.Errorf("slot %d: got record %d to follow %d, but the copy ends at %d", r.slot, r.seq, after, c.Head)
	case notice && c.Awaited != nil && c.Awaited.Head == change.snapshot.Base:
		return after, nil
	}
	c.add(r.epoch, r.seq, r.raw, change)
	if change.piece != nil { // its writer waits for the commit
		c.all.marks.hurry.Wake()
	}
	return c.Head, nil
}

// mayTake reports whether a record can be the copy's next.
func (c *slotCopy) mayTake(seq Seq) bool {
	return seq == c.Head+1 || seq > c.Head && c.Awaited != nil && seq <= c.Awaited.Head+1
}

// Read appends the records in (after, upTo] to dst, stopping once they fill room, and returns
// the last one's number. If a snapshot has trimmed the log there, a notice comes first, and then the records that remain.
//
// A record that is damaged beyond healing is never passed on as a sound one. Before the snapshot it is left
// out, and the snapshot tells the other copy that it lacks it. After the snapshot it gives ErrNeedsSnapshot.
func (g Log) Read(ctx context.Context, dst []byte, after, upTo Seq, room int) ([]byte, Seq, error) {
	c := g.lock()
	slot, base, epochs := c.slot, c.Base, c.Epochs
	c.mu.Unlock()
	full := len(dst) + room
	if after < base {
		dst = appendRecord(dst, slot, 0, after, &Change{snapshot: &snapshot{Base: base, Epochs: epochs}})
	}
	last := after
	for l := range g.reader.locations(slot, after, upTo) {
		if l.seq > max(last, base)+1 { // a new snapshot has trimmed the log meanwhile
			break
		}
		grown, r, err := g.reader.readHealed(ctx, dst, slot, l)
		switch {
		case err == nil:
			dst = grown
		case !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrErased):
			return dst, last, err
		case l.seq <= base:
			continue
		case r.raw != nil && !g.reader.keeps(&r): // only what was erased is damaged
			dst = r.appendWithoutBulk(grown[:len(dst)])
		case last == after && g.reader.noteUnsound(slot, l.seq):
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
