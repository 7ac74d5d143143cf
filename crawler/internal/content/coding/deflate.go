package coding

import (
	"bytes"
	"encoding/binary"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
)

// inflater holds the reusable state of the deflate family.
type inflater struct {
	// The library has a loop without interface calls for this type of reader.
	// Those for bytes.Buffer and bufio.Reader measure the same.
	body bytes.Reader
	gzip gzip.Reader
	raw  io.Reader
}

var inflaters = sync.Pool{New: func() any { return new(inflater) }}

func newInflater(body []byte) *inflater {
	f := inflaters.Get().(*inflater)
	f.body.Reset(body)
	return f
}

func (f *inflater) release() {
	f.body.Reset(nil)
	inflaters.Put(f)
}

// gunzip decodes each member of body, and ignores other bytes after the last.
func gunzip(dst, body []byte, limit int) ([]byte, error) {
	if isZlib(body) {
		return inflate(dst, body, limit)
	}
	f := newInflater(body)
	defer f.release()
	for {
		err := f.gzip.Reset(&f.body)
		if err != nil {
			return dst, err
		}
		f.gzip.Multistream(false)
		dst, err = drain(dst, &f.gzip, limit)
		if rest := body[len(body)-f.body.Len():]; err != nil || !bytes.HasPrefix(rest, []byte("\x1f\x8b")) {
			return dst, err
		}
	}
}

// isZlib reports whether a body starts with a zlib header (RFC 1950). Some servers call that gzip, and curl reads it.
func isZlib(start []byte) bool {
	return len(start) >= 2 && start[0]&0x8f == 8 && binary.BigEndian.Uint16(start)%31 == 0
}

// inflate decodes "deflate", which servers send with a zlib wrapper or without.
func inflate(dst, body []byte, limit int) ([]byte, error) {
	if wrapped, err := zlib.NewReader(bytes.NewReader(body)); err == nil {
		return drain(dst, wrapped, limit)
	}
	f := newInflater(body)
	defer f.release()
	if f.raw == nil {
		f.raw = flate.NewReader(&f.body)
	} else if err := f.raw.(flate.Resetter).Reset(&f.body, nil); err != nil {
		return dst, err
	}
	return drain(dst, f.raw, limit)
}
