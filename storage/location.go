package storage

import (
	"encoding/binary"
	"errors"
	"iter"

	"crawler/scheduler/weburl"
	"crawler/storage/codec"
	"crawler/storage/journal"
)

// locationBatch is how many records are located in one hold of the store's lock.
const locationBatch = 64

// location is where a record of a slot lies.
type location struct {
	seq        Seq
	at         journal.Number
	size, bulk int  // both 0 for a kept response whose record this copy never got
	body       Seq  // for a piece, the first one of its body
	kept       bool // is in tableKept, and so outlives snapshots
	// unsorted marks a record that format 1 listed. It is in tableRecords until the first snapshot, even if it has a kept response.
	unsorted bool
}

func (l location) isLost() bool { return l.size == 0 }

func (l location) table() byte {
	if l.kept {
		return tableKept
	}
	return tableRecords
}

func decodeLocation(k, value []byte) location {
	r := codec.Reader{B: value}
	l := location{seq: Seq(binary.BigEndian.Uint64(k[1:])), at: journal.Number(r.Uint()), size: r.Int(), kept: k[0] == tableKept}
	l.unsorted = !r.More()
	if !l.unsorted {
		l.bulk, l.body = r.Int(), Seq(r.Uint())
	}
	return l
}

// place lists a record in the index.
func (s *Store) place(c *slotCopy, l location) {
	w := s.newValue()
	w.Uint(uint64(l.at))
	w.Int(l.size)
	w.Int(l.bulk)
	w.Uint(uint64(l.body))
	s.put(c, s.key.table(l.table()).number(uint64(l.seq)))
}

func (s *Store) unplace(c *slotCopy, l location) {
	s.index.Delete(c.Part, s.key.table(l.table()).number(uint64(l.seq)))
}

// release gives up the bulk of a kept record. Its main part stays in the log until a snapshot passes it.
func (s *Store) release(c *slotCopy, l location, why death) {
	c.Bytes -= int64(l.size)
	s.unplace(c, l)
	if l.isLost() {
		return
	}
	if l.bulk == 0 { // format 1 did not note it
		l.bulk = l.size - frameSize
	}
	s.discard(c, l.at, l.bulk, why)
	s.place(c, location{seq: l.seq, at: l.at, size: l.size - l.bulk})
	if l.seq > c.Base {
		c.Logged += int64(l.size - l.bulk)
	}
	c.Truncated = min(c.Truncated, l.seq-1)
}

func (s *Store) locate(c *slotCopy, seq Seq) (location, bool) {
	return s.locateWith(seq, func(k []byte) []byte { return s.index.Get(c.Part, k) })
}

func (s *Store) locateWith(seq Seq, get func(k []byte) []byte) (location, bool) {
	for _, table := range [...]byte{tableKept, tableRecords} {
		k := s.key.table(table).number(uint64(seq))
		if value := get(k); value != nil {
			return decodeLocation(k, value), true
		}
	}
	return location{}, false
}

// find locates a record that the copy needs. Its error is ErrErased for one that a snapshot or a cut has made needless.
func (s *Store) find(slot weburl.Slot, seq Seq) (location, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.copies[slot]
	l, found := s.locate(c, seq)
	switch {
	case s.index.Err() != nil:
		return l, errors.Join(ErrDamaged, s.index.Err())
	case seq <= c.Base && !l.kept:
		return l, ErrErased
	case !found:
		return l, errors.Join(ErrDamaged, journal.ErrGone)
	}
	return l, nil
}

// scanLocations visits one table's records after the given one, until visit returns false.
func (s *Store) scanLocations(c *slotCopy, table byte, after Seq, visit func(location) bool) {
	s.index.Scan(c.Part, []byte{table}, key{table}.number(uint64(after+1)), func(k, value []byte) bool {
		return visit(decodeLocation(k, value))
	})
}

// eachLocation visits all records after the given one, in no order.
func (s *Store) eachLocation(c *slotCopy, after Seq, visit func(location)) {
	for _, table := range [...]byte{tableKept, tableRecords} {
		s.scanLocations(c, table, after, func(l location) bool { visit(l); return true })
	}
}

// nextLocations lists the first few of the records in (after, upTo] that the copy needs, in order.
func (s *Store) nextLocations(c *slotCopy, after, upTo Seq) (found []location) {
	upTo = min(upTo, c.Head)
	if after < c.Base {
		s.scanLocations(c, tableKept, after, func(l location) bool {
			if l.seq > min(upTo, c.Base) {
				return false
			}
			found = append(found, l)
			return len(found) < locationBatch
		})
	}
	for seq := max(after, c.Base) + 1; seq <= upTo && len(found) < locationBatch; seq++ {
		l, _ := s.locate(c, seq)
		l.seq = seq // one that is missing is lost
		found = append(found, l)
	}
	return found
}

// locations yields the records in (after, upTo] that the copy needs, without holding the lock while its caller works.
func (s *Store) locations(slot weburl.Slot, after, upTo Seq) iter.Seq[location] {
	return func(yield func(location) bool) {
		for after < upTo {
			s.mu.Lock()
			batch := s.nextLocations(&s.copies[slot], after, upTo)
			s.mu.Unlock()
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
