package replica

import (
	"bufio"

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

// frame is a message about one stream: these fields, and a payload.
type frame struct {
	kind   frameKind
	slot   weburl.Slot
	stream uint64
	seq    storage.Seq
}

// begin starts a frame, and returns where to end it after its payload.
func (f frame) begin(w *codec.Writer) (start int) {
	start = w.BeginFrame()
	w.Uint(uint64(f.kind))
	w.Int(int(f.slot))
	w.Uint(f.stream)
	w.Uint(uint64(f.seq))
	return start
}

func (f frame) write(w *codec.Writer) { w.EndFrame(f.begin(w), 0) }

type frameReader struct {
	in     *bufio.Reader
	buffer []byte
}

// next returns a frame, and its payload, which is valid until the next call.
func (r *frameReader) next() (_ frame, payload []byte, err error) {
	r.buffer, err = codec.ReadFrame(r.in, recycle(r.buffer), maxFrame)
	if err != nil {
		return frame{}, nil, err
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
