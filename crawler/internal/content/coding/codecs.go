package coding

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	brrr "github.com/molecule-man/go-brrr"
)

// maxZstdWindow is the most that RFC 9659 lets a server ask for. Brotli's is 16 MiB.
const maxZstdWindow = 8 << 20

// codecs undoes one coding at a time, and keeps its memory for the next.
type codecs struct {
	in     bufio.Reader
	gzip   gzip.Reader
	brotli brrr.Reader
	zstd   *zstd.Decoder
}

var openers = map[string]func(*codecs) (io.Reader, error){
	"gzip": (*codecs).openGzip, "x-gzip": (*codecs).openGzip, "deflate": (*codecs).openDeflate,
	"br":   (*codecs).openBrotli,
	"zstd": func(c *codecs) (io.Reader, error) { return c.zstd, c.zstd.Reset(&c.in) },
}

func newCodecs() *codecs {
	// With a concurrency of one it starts no goroutine, and so needs no Close.
	return &codecs{zstd: must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow)))}
}

// open returns a reader of what body holds under the named coding.
func (c *codecs) open(name string, body io.Reader) (io.Reader, error) {
	c.in.Reset(body)
	if _, err := c.in.Peek(1); errors.Is(err, io.EOF) { // redirects and 304s often name a coding and send nothing
		return &c.in, nil
	}
	return openers[name](c)
}

func (c *codecs) openBrotli() (io.Reader, error) {
	c.brotli.Reset(&c.in)
	return &c.brotli, nil
}

// atZlib reports whether the body starts with a zlib header (RFC 1950).
func (c *codecs) atZlib() bool {
	start, _ := c.in.Peek(2)
	return len(start) == 2 && start[0]&0x8f == 8 && binary.BigEndian.Uint16(start)%31 == 0
}

// openDeflate reads "deflate", which servers send with a zlib wrapper or without.
func (c *codecs) openDeflate() (io.Reader, error) {
	if c.atZlib() {
		return zlib.NewReader(&c.in)
	}
	return flate.NewReader(&c.in), nil
}

func (c *codecs) openGzip() (io.Reader, error) {
	if c.atZlib() { // some servers call that gzip, and curl reads it
		return c.openDeflate()
	}
	err := c.gzip.Reset(&c.in)
	c.gzip.Multistream(false)
	return members{c}, err
}

// members reads each member of a gzip body, and ignores other bytes after the last.
type members struct{ *codecs }

func (m members) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		n, err = m.gzip.Read(p)
		if !errors.Is(err, io.EOF) {
			break
		}
		if magic, _ := m.in.Peek(2); string(magic) == "\x1f\x8b" {
			_, err = m.openGzip()
		}
	}
	return n, err
}

// must is for constructors that fail only on invalid options.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
