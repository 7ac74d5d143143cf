package storage

import (
	"encoding/binary"

	"crawler/storage/codec"
	"crawler/storage/journal"
)

// locationBatch is how many records are located in one hold of a copy's lock.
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

// putLocation lists a record in the index.
func (t *tables) putLocation(l location) {
	w := t.newValue()
	w.Uint(uint64(l.at))
	w.Int(l.size)
	w.Int(l.bulk)
	w.Uint(uint64(l.body))
	t.put(t.key.table(l.table()).number(uint64(l.seq)))
}

func (t *tables) deleteLocation(l location) {
	t.Delete(t.key.table(l.table()).number(uint64(l.seq)))
}

func (t *tables) locate(seq Seq) (location, bool) { return t.locateWith(seq, t.Get) }

func (t *tables) locateWith(seq Seq, get func(k []byte) []byte) (location, bool) {
	for _, table := range [...]byte{tableKept, tableRecords} {
		k := t.key.table(table).number(uint64(seq))
		if value := get(k); value != nil {
			return decodeLocation(k, value), true
		}
	}
	return location{}, false
}

// scanLocations visits one table's records after the given one, until visit returns false.
func (t *tables) scanLocations(table byte, after Seq, visit func(location) bool) {
	t.Scan([]byte{table}, key{table}.number(uint64(after+1)), func(k, value []byte) bool {
		return visit(decodeLocation(k, value))
	})
}

// eachLocation visits all records after the given one, in no order.
func (t *tables) eachLocation(after Seq, visit func(location)) {
	for _, table := range [...]byte{tableKept, tableRecords} {
		t.scanLocations(table, after, func(l location) bool { visit(l); return true })
	}
}

// nextLocations lists the first few of the records in (after, upTo] that the copy needs, in order.
func (c *slotCopy) nextLocations(after, upTo Seq) (found []location) {
	upTo = min(upTo, c.Head)
	if after < c.Base {
		c.index.scanLocations(tableKept, after, func(l location) bool {
			if l.seq > min(upTo, c.Base) {
				return false
			}
			found = append(found, l)
			return len(found) < locationBatch
		})
	}
	for seq := max(after, c.Base) + 1; seq <= upTo && len(found) < locationBatch; seq++ {
		l, _ := c.index.locate(seq)
		l.seq = seq // one that is missing is lost
		found = append(found, l)
	}
	return found
}

// piecesOf lists the pieces that the copy has of a body, up to a record.
func (t *tables) piecesOf(body, upTo Seq) (pieces []location) {
	t.scanLocations(tableKept, body-1, func(l location) bool {
		if l.body == body {
			pieces = append(pieces, l)
		}
		return l.seq < upTo
	})
	return pieces
}
