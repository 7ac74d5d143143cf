package coding

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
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
		r.decoded = &layer{name: name, in: bufio.NewReaderSize(r.decoded, 64<<10), left: limit}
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
	name string
	in   io.Reader
	out  io.Reader
	left int
}

func (l *layer) Read(p []byte) (n int, err error) {
	if l.out == nil {
		out, err := newCodecs().open(l.name, l.in)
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
