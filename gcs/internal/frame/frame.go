// Package frame splits a stream into messages. A frame is a kind, a 32-bit length and
// that many bytes. A reader never reads past a frame's end, so other data may follow it.
package frame

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
)

// Kind says what a frame holds.
type Kind byte

// The kinds of frame.
const (
	JSON Kind = iota + 1
	Raft
	Renewal
	Grant
	Ping
)

const (
	headerSize = 5
	maxSize    = 1 << 30
)

func tooLarge(size int64) error {
	return fmt.Errorf("a frame of %d bytes is over the limit of %d", size, maxSize)
}

// Write sends a frame in one call of the writer.
func Write(w io.Writer, kind Kind, data []byte) error {
	if len(data) > maxSize {
		return tooLarge(int64(len(data)))
	}
	frame := append(make([]byte, 0, headerSize+len(data)), byte(kind))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(data)))
	_, err := w.Write(append(frame, data...))
	return err
}

// Read allocates in step with what arrives, rather than with what the header claims.
func Read(r io.Reader) (Kind, []byte, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, nil, err
	}
	size := int64(binary.BigEndian.Uint32(header[1:]))
	if size > maxSize {
		return 0, nil, tooLarge(size)
	}
	var data bytes.Buffer
	data.Grow(int(min(size, 1<<20)) + bytes.MinRead)
	_, err := io.CopyN(&data, r, size)
	return Kind(header[0]), data.Bytes(), err
}

// WriteJSON sends a value as a frame.
func WriteJSON(w io.Writer, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return Write(w, JSON, data)
}

// ReadJSON decodes the next frame into a value.
func ReadJSON(r io.Reader, v any) error {
	_, data, err := Read(r)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}
