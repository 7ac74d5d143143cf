package storage

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"crawler/scheduler/weburl"
	"crawler/storage/boltfile"
	"crawler/storage/codec"
)

// A record is a frame, a main part and a bulk part. The frame has the lengths
// of the two parts and then their CRC-32Cs, four bytes each. The main part has
// the slot, epoch and sequence number, and the change. The bulk part has a
// page's headers and body, or a piece of a body: the index never needs it, and erasing removes it.
const frameSize = 16

var (
	// ErrDamaged means that a record does not match its checksum.
	ErrDamaged = errors.New("the stored record is damaged")
	// ErrErased means that the record no longer has its headers and body.
	ErrErased = errors.New("the stored response is erased")
	// ErrUnknown means that a record is sound, but has a section or field that this build does not know.
	ErrUnknown = boltfile.ErrUnknown

	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }

// record is a parsed frame. Its slices point into the bytes it was parsed from.
type record struct {
	slot weburl.Slot
	// epoch 0 marks a record that is no part of the log. With no section it is a truncation: the slot's
	// records after seq are void. With a snapshot it is a notice that the log has gaps up to that snapshot's base.
	epoch         Epoch
	seq           Seq
	raw           []byte
	change, bulk  []byte
	sum, bulksSum uint32
}

func appendRecord(dst []byte, slot weburl.Slot, epoch Epoch, seq Seq, c *Change) []byte {
	start := len(dst)
	w := codec.Writer{B: append(dst, make([]byte, frameSize)...)}
	w.Int(int(slot))
	w.Uint(uint64(epoch))
	w.Uint(uint64(seq))
	c.encode(&w)
	split := len(w.B)
	if c.Page != nil {
		c.Page.encodeBulk(&w)
	} else if c.piece != nil {
		w.B = append(w.B, c.piece.data...)
	}
	for i, part := range [...][]byte{w.B[start+frameSize : split], w.B[split:]} {
		describePart(w.B[start:], i, len(part), checksum(part))
	}
	return w.B
}

// describePart fills in what a frame says of the main part (0) or the bulk (1).
func describePart(frame []byte, part, length int, sum uint32) {
	binary.LittleEndian.PutUint32(frame[4*part:], uint32(length))
	binary.LittleEndian.PutUint32(frame[8+4*part:], sum)
}

func bulkLength(frame []byte) int { return int(binary.LittleEndian.Uint32(frame[4:])) }

// parseRecord reads the record at the front of b, and verifies its main part.
func parseRecord(b []byte) (record, error) {
	if len(b) < frameSize {
		return record{}, ErrDamaged
	}
	field := func(i int) uint32 { return binary.LittleEndian.Uint32(b[4*i:]) }
	split := frameSize + uint64(field(0))
	end := split + uint64(field(1))
	if end > uint64(len(b)) || checksum(b[frameSize:split]) != field(2) {
		return record{}, ErrDamaged
	}
	main := codec.Reader{B: b[frameSize:split]}
	r := record{slot: ReadSlot(&main), epoch: Epoch(main.Uint()), seq: Seq(main.Uint()),
		raw: b[:end], bulk: b[split:end], sum: field(2), bulksSum: field(3)}
	r.change = main.B
	if main.Err != nil {
		return record{}, ErrDamaged
	}
	return r, nil
}

func (r *record) bulkIsSound() bool { return checksum(r.bulk) == r.bulksSum }

// appendWithoutBulk may be given a dst that r.raw directly follows.
func (r *record) appendWithoutBulk(dst []byte) []byte {
	start := len(dst)
	dst = append(dst, r.raw[:len(r.raw)-len(r.bulk)]...)
	describePart(dst[start:], 1, 0, 0)
	return dst
}

// unknown is the error for a part that matches its checksum and yet cannot be decoded.
func (r *record) unknown() error {
	return fmt.Errorf("record %d of slot %d was %w", r.seq, r.slot, ErrUnknown)
}

func (r *record) decode() (*Change, error) {
	c, fields := new(Change), codec.Reader{B: r.change}
	c.decode(&fields)
	if fields.Err != nil {
		return nil, r.unknown()
	}
	if c.Page != nil {
		c.Page.Seq = r.seq
	}
	return c, nil
}

// page returns the record's page, or nil if it never had one.
func (r *record) page() (*Page, error) {
	c, err := r.decode()
	if err != nil || c.Page == nil {
		return nil, err
	}
	if len(r.bulk) == 0 {
		return nil, ErrErased
	}
	bulk := codec.Reader{B: r.bulk}
	c.Page.decodeBulk(&bulk)
	if bulk.Err != nil {
		return nil, r.unknown()
	}
	return c.Page, nil
}
