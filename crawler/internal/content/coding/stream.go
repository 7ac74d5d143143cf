package coding

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// ErrUndecodable is in each error of NewReader's that lies in the body, and not in getting its bytes.
var ErrUndecodable = errors.New("the Content-Encoding cannot be undone")

// NewReader is Decode for a body that need not fit in memory. It has a window of its own, so a
// slow reader holds up nobody, and its callers bound how many there are.
func NewReader(body io.Reader, encoding string, limit int) io.Reader {
	source := &watched{from: body}
	r := &stream{source: source, decoded: source}
	layers, err := layersOf(nil, encoding)
	if err != nil {
		r.err = fmt.Errorf("%w: %w", ErrUndecodable, err)
	}
	for _, name := range slices.Backward(layers) {
		r.decoded = &layer{open: openers[name], in: bufio.NewReaderSize(r.decoded, 64<<10), left: limit}
	}
	return r
}

type stream struct {
	source  *watched
	decoded io.Reader
	err     error
}

func (s *stream) Read(p []byte) (n int, err error) {
	if s.err != nil {
		return 0, s.err
	}
	n, s.err = s.decoded.Read(p)
	switch {
	case s.err == nil:
	case s.source.err != nil:
		s.err = s.source.err
	case s.err != io.EOF: //nolint:errorlint // only the bare value is an end
		s.err = fmt.Errorf("%w: %w", ErrUndecodable, s.err)
	}
	return n, s.err
}

// watched remembers a failure to read, which a decoder may take for the end of its input.
type watched struct {
	from io.Reader
	err  error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.from.Read(p)
	if err != nil && err != io.EOF {
		w.err = err
	}
	return n, err
}

// layer undoes one coding, and gives at most left bytes.
type layer struct {
	open func(*bufio.Reader) (io.Reader, error)
	in   *bufio.Reader
	out  io.Reader
	left int
}

func (l *layer) Read(p []byte) (n int, err error) {
	if l.out == nil {
		if _, err := l.in.Peek(1); err != nil { // redirects and 304s often name a coding and send nothing
			return 0, err
		}
		out, err := l.open(l.in)
		if err != nil {
			return 0, err
		}
		l.out = out
	}
	n, err = l.out.Read(p)
	if n > l.left {
		n, err = l.left, ErrTooLarge
	}
	l.left -= n
	return n, err
}

var openers = map[string]func(*bufio.Reader) (io.Reader, error){
	"gzip": openMembers, "x-gzip": openMembers, "deflate": openDeflate,
	"br": func(in *bufio.Reader) (io.Reader, error) { return brotli.NewReader(in), nil },
	"zstd": func(in *bufio.Reader) (io.Reader, error) {
		// With a concurrency of one it starts no goroutine, and so needs no Close.
		return zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	},
}

// members reads each member of a gzip body, and ignores other bytes after the last.
type members struct {
	in   *bufio.Reader
	gzip gzip.Reader
}

func openMembers(in *bufio.Reader) (io.Reader, error) {
	if start, _ := in.Peek(2); isZlib(start) {
		return openDeflate(in)
	}
	m := &members{in: in}
	return m, m.next()
}

func (m *members) next() error {
	err := m.gzip.Reset(m.in)
	m.gzip.Multistream(false)
	return err
}

func (m *members) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		n, err = m.gzip.Read(p)
		if err != io.EOF {
			break
		}
		if magic, _ := m.in.Peek(2); string(magic) == "\x1f\x8b" {
			err = m.next()
		}
	}
	return n, err
}

func openDeflate(in *bufio.Reader) (io.Reader, error) {
	start, _ := in.Peek(6) // a zlib header, with its dictionary's checksum
	if _, err := zlib.NewReader(bytes.NewReader(start)); err == nil {
		return zlib.NewReader(in)
	}
	return flate.NewReader(in), nil
}

// PackTo is Pack for a body that need not fit in memory.
func PackTo(w io.Writer, plain io.Reader) error {
	encoder := must(zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(1<<20), zstd.WithEncoderCRC(false)))
	if _, err := io.Copy(encoder, plain); err != nil {
		return err
	}
	return encoder.Close()
}
