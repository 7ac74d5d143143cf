package coding

import (
	"bufio"
	"bytes"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
)

// inflater holds the reusable state of the deflate family.
type inflater struct {
	body bytes.Reader
	// The library has a loop for each type of reader. That for a bufio.Reader
	// indexes the buffer itself, which outweighs the copy into it.
	input *bufio.Reader
	gzip  gzip.Reader
	raw   io.Reader
}

var inflaters = sync.Pool{New: func() any { return &inflater{input: bufio.NewReaderSize(nil, 16<<10)} }}

func newInflater(body []byte) *inflater {
	f := inflaters.Get().(*inflater)
	f.body.Reset(body)
	f.input.Reset(&f.body)
	return f
}

func (f *inflater) release() {
	f.body.Reset(nil)
	inflaters.Put(f)
}

// gunzip decodes each member of body. Like browsers, it ignores other bytes
// after the last.
func gunzip(dst, body []byte, limit int) ([]byte, error) {
	f := newInflater(body)
	defer f.release()
	for {
		err := f.gzip.Reset(f.input)
		if err != nil {
			return dst, err
		}
		f.gzip.Multistream(false)
		dst, err = drain(dst, &f.gzip, limit)
		if next, _ := f.input.Peek(2); err != nil || string(next) != "\x1f\x8b" {
			return dst, err
		}
	}
}

// inflate decodes "deflate", which servers send with a zlib wrapper or without.
func inflate(dst, body []byte, limit int) ([]byte, error) {
	if wrapped, err := zlib.NewReader(bytes.NewReader(body)); err == nil {
		return drain(dst, wrapped, limit)
	}
	f := newInflater(body)
	defer f.release()
	if f.raw == nil {
		f.raw = flate.NewReader(f.input)
	} else if err := f.raw.(flate.Resetter).Reset(f.input, nil); err != nil {
		return dst, err
	}
	return drain(dst, f.raw, limit)
}
