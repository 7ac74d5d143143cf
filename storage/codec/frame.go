package codec

import (
	"encoding/binary"
	"io"
	"slices"
)

// A frame is a message on a stream: its length in four bytes, little-endian, and then its content.
const lengthSize = 4

// BeginFrame starts a frame, and returns its offset in B.
func (w *Writer) BeginFrame() (start int) {
	w.B = append(w.B, make([]byte, lengthSize)...)
	return len(w.B) - lengthSize
}

// EndFrame ends a frame after what is in B, and as many more bytes as the caller will send right after those.
func (w *Writer) EndFrame(start, more int) {
	binary.LittleEndian.PutUint32(w.B[start:], uint32(len(w.B)-start-lengthSize+more))
}

// ReadFrame returns the content of the next frame, in buffer if that has room. The
// buffer grows only as bytes arrive, so a wrong length takes little memory.
func ReadFrame(in io.Reader, buffer []byte, limit uint32) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], lengthSize)[:lengthSize]
	if _, err := io.ReadFull(in, buffer); err != nil {
		return nil, err
	}
	length := binary.LittleEndian.Uint32(buffer)
	if length > limit {
		return nil, ErrMalformed
	}
	for buffer = buffer[:0]; len(buffer) < int(length); {
		have := len(buffer)
		step := min(int(length)-have, max(have, 1<<20))
		buffer = slices.Grow(buffer, step)[:have+step]
		if _, err := io.ReadFull(in, buffer[have:]); err != nil {
			return nil, err
		}
	}
	return buffer, nil
}
