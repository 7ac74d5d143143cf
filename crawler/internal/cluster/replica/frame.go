package replica

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"

	"crawler/scheduler/weburl"
	"crawler/storage"
	"crawler/storage/codec"
)

// maxFrame has room for the largest record of format 1, which kept a whole body in one.
const maxFrame = 1<<30 + 256<<20

type frameKind uint8

const (
	// From the owner.
	greeting frameKind = iota // seq is the owner's revision of the table; then its epoch, its history, and the base of its snapshot
	records                   // seq is the record before them
	// From the follower.
	welcome      // seq is its head, after cutting
	ack          // seq is what it has synced
	notFollowing // its table says otherwise; greet again later
	mustRebuild  // it is in sync by the table, but must start from nothing
	ahead        // it has records that the owner has lost
	frameKinds
)

// frame is a message about one stream: its length in four bytes, these fields, and a payload.
type frame struct {
	kind   frameKind
	slot   weburl.Slot
	stream uint64
	seq    storage.Seq
}

// begin starts a frame, and returns where to end it after its payload.
func (f frame) begin(w *codec.Writer) (start int) {
	start = len(w.B)
	w.B = append(w.B, 0, 0, 0, 0)
	w.Uint(uint64(f.kind))
	w.Int(int(f.slot))
	w.Uint(f.stream)
	w.Uint(uint64(f.seq))
	return start
}

func endFrame(w *codec.Writer, start int) {
	binary.LittleEndian.PutUint32(w.B[start:], uint32(len(w.B)-start-4))
}

func (f frame) write(w *codec.Writer) { endFrame(w, f.begin(w)) }

type frameReader struct {
	in     *bufio.Reader
	buffer []byte
}

// next returns a frame, and its payload, which is valid until the next call.
func (r *frameReader) next() (frame, []byte, error) {
	var length [4]byte
	if _, err := io.ReadFull(r.in, length[:]); err != nil {
		return frame{}, nil, err
	}
	n := int(binary.LittleEndian.Uint32(length[:]))
	if n > maxFrame {
		return frame{}, nil, codec.ErrMalformed
	}
	// The buffer grows only as bytes arrive.
	for r.buffer = recycle(r.buffer); len(r.buffer) < n; {
		have := len(r.buffer)
		step := min(n-have, max(have, 2*chunkSize))
		r.buffer = slices.Grow(r.buffer, step)[:have+step]
		if _, err := io.ReadFull(r.in, r.buffer[have:]); err != nil {
			return frame{}, nil, err
		}
	}
	fields := codec.Reader{B: r.buffer}
	f := frame{frameKind(fields.Below(int(frameKinds))), storage.ReadSlot(&fields), fields.Uint(), storage.Seq(fields.Uint())}
	return f, fields.B, fields.Err
}

// recycle empties a buffer, and lets go of one that a huge record has swollen.
func recycle(b []byte) []byte {
	if cap(b) > 4*chunkSize {
		return nil
	}
	return b[:0]
}
