package fetch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"crawler/crawler/internal/content/coding"
)

// framed is where an HTTP/1 body ends, and how far it has been read.
type framed struct {
	left    int64 // of the body or the chunk; -1 if the body ends with the connection
	chunked bool
	begun   bool // a chunk's size has been read
	ended   bool // the last chunk has been read
	old     bool // the server speaks HTTP/1.0
	closes  bool
}

// frame works out the framing as browsers do: chunks win over a length, and a
// length that is no number counts as none.
func (r *http1Reader) frame(a *answer) error {
	connection := a.header["Connection"]
	r.framed = framed{old: a.protocol == "HTTP/1.0"}
	r.closes = httpguts.HeaderValuesContainsToken(connection, "close") || r.old && !httpguts.HeaderValuesContainsToken(connection, "keep-alive")
	codings := a.header["Transfer-Encoding"]
	delete(a.header, "Transfer-Encoding")
	if a.status == http.StatusNoContent || a.status == http.StatusNotModified {
		return nil
	}
	for _, line := range codings {
		for name := range strings.SplitSeq(line, ",") {
			name = strings.ToLower(trimSpace(name))
			if name == "chunked" {
				r.chunked = true
			} else if coding.Named(name) {
				// The body is kept as sent, so the stored head must tell of its compression.
				a.header.Add("Content-Encoding", name)
				a.head = appendField(a.head, "Content-Encoding", name)
			}
		}
	}
	a.length = -1
	if r.chunked {
		return nil
	}
	for _, line := range a.header["Content-Length"] {
		for text := range strings.SplitSeq(line, ",") {
			length, err := strconv.ParseUint(trimSpace(text), 10, 63)
			if err != nil {
				continue
			}
			if a.length >= 0 && a.length != int64(length) {
				return fmt.Errorf("%w: it gives the lengths %d and %d", errProtocol, a.length, length)
			}
			a.length = int64(length)
		}
	}
	r.left = a.length
	return nil
}

// Read reads the body, less any chunking.
func (r *http1Reader) Read(p []byte) (int, error) {
	if r.chunked && r.left == 0 && !r.ended {
		if err := r.nextChunk(); err != nil {
			return 0, err
		}
	}
	switch {
	case r.left < 0:
		return r.input.Read(p)
	case r.left == 0:
		return 0, io.EOF
	}
	n, err := r.input.Read(p[:min(int64(len(p)), r.left)])
	r.left -= int64(n)
	if r.left > 0 && errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// nextChunk reads up to a chunk's data. Lines may end in LF alone, and sizes may be padded.
func (r *http1Reader) nextChunk() error {
	if r.old && !r.begun && !r.startsWithChunk() {
		r.chunked, r.left = false, -1 // an old proxy has passed on the header, but not the chunks
		return nil
	}
	line, err := r.input.ReadSlice('\n')
	if err == nil && r.begun && len(bytes.TrimSpace(line)) == 0 { // the end of the chunk before
		line, err = r.input.ReadSlice('\n')
	} else if err == nil && r.begun {
		return errChunk
	}
	size, ok := chunkSize(line)
	switch {
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	case err != nil:
		return err
	case !ok:
		return errChunk
	}
	r.begun, r.left, r.ended = true, size, size == 0
	return nil
}

var errChunk = errors.New("a chunk of the body is malformed")

func (r *http1Reader) startsWithChunk() bool {
	start, _ := r.input.Peek(max(r.input.Buffered(), len("0\r\n")))
	line, _, _ := bytes.Cut(start, []byte("\n"))
	_, ok := chunkSize(line)
	return ok
}

func chunkSize(line []byte) (size int64, ok bool) {
	line, _, _ = bytes.Cut(line, []byte(";"))
	n, err := strconv.ParseUint(string(bytes.TrimSpace(line)), 16, 63)
	return int64(n), err == nil
}

// end finds a connection reusable if exactly the rest of this answer has arrived.
// Other bytes would pass for the start of the next. A server that sends trailers
// thus loses its connection, but they are rare.
func (r *http1Reader) end() (reusable bool) {
	defer r.release()
	rest, _ := r.input.Peek(r.input.Buffered())
	if r.chunked {
		return !r.closes && r.ended && (string(rest) == "\r\n" || string(rest) == "\n")
	}
	return !r.closes && int64(len(rest)) == r.left
}
