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
	doc, count          int
	before              int // positions of earlier documents, still to be passed over
}

func (c *cursor) next() bool {
	if len(c.postings) == 0 {
		return false
	}
	c.before += c.count
	var gap int
	gap, c.postings = varint(c.postings)
	c.doc, c.count = c.doc+gap>>1, 1
	if gap&1 == 0 {
		c.count, c.postings = varint(c.postings)
	}
	return true
}

// here returns the positions from the present document's on.
func (c *cursor) here() []byte {
	c.positions, c.before = skip(c.positions, c.before), 0
	return c.positions
}

func varint(b []byte) (value int, rest []byte) {
	for i, shift := 0, 0; ; i, shift = i+1, shift+7 {
		value |= int(b[i]&0x7F) << shift
		if b[i] < 0x80 {
			return value, b[i+1:]
		}
	}
}

// skip passes over n varints, eight bytes at a time while it can: each ends in a byte with no high bit.
func skip(b []byte, n int) []byte {
	for n >= 8 {
		n -= bits.OnesCount64(^binary.LittleEndian.Uint64(b) & 0x8080808080808080)
		b = b[8:]
	}
	for ; n > 0; b = b[1:] {
		if b[0] < 0x80 {
			n--
		}
	}
	return b
}
