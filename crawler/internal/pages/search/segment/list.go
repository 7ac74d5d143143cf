package segment

import (
	"encoding/binary"
	"math/bits"
)

// list is where one term stands, as it is being written. Both parts are varints.
//
// A posting is twice the gap to the document before, plus one if the term stands there once;
// otherwise the count follows. A position is the gap to the one before in its document.
type list struct {
	postings, positions []byte
	last                int // the document of the last posting
}

func (l *list) post(doc, count int) {
	gap := uint64(doc-l.last) << 1
	l.last = doc
	if count == 1 {
		l.postings = binary.AppendUvarint(l.postings, gap|1)
		return
	}
	l.postings = binary.AppendUvarint(binary.AppendUvarint(l.postings, gap), uint64(count))
}

// cursor reads a list. It passes over positions only when later ones are asked for.
type cursor struct {
	postings, positions []byte
	posted, passed      int // how far each is read
	doc, count          int
	before              int // positions of earlier documents, still to be passed over
}

func (c *cursor) next() bool { return c.seek(0) }

// seek goes on to the next posting, and further until it is at a document or past it.
func (c *cursor) seek(target int) bool {
	postings, at, doc, count, before := c.postings, c.posted, c.doc, c.count, c.before
	for at < len(postings) {
		var gap int
		gap, at = varint(postings, at)
		before, doc, count = before+count, doc+gap>>1, 1
		if gap&1 == 0 {
			count, at = varint(postings, at)
		}
		if doc >= target {
			c.posted, c.doc, c.count, c.before = at, doc, count, before
			return true
		}
	}
	return false
}

// here returns the positions from the present document's on.
func (c *cursor) here() []byte {
	c.passed, c.before = skip(c.positions, c.passed, c.before), 0
	return c.positions[c.passed:]
}

func varint(b []byte, at int) (value, next int) {
	value = int(b[at])
	for shift := uint(7); b[at] >= 0x80; shift += 7 {
		at++
		value += (int(b[at]) - 1) << (shift & 63) // the one is the high bit of the byte before
	}
	return value, at + 1
}

// skip passes over n varints, eight bytes at a time while it can: each ends in a byte with no high bit.
func skip(b []byte, at, n int) (next int) {
	for ; n >= 8; at += 8 {
		n -= bits.OnesCount64(^binary.LittleEndian.Uint64(b[at:]) & 0x8080808080808080)
	}
	for ; n > 0; at++ {
		n -= int(^b[at] >> 7)
	}
	return at
}
