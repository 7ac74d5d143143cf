package fetch

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"sync"

	"golang.org/x/net/http/httpguts"

	"crawler/scheduler/weburl"
)

// readSize lets one system call take a usual compressed page with its head.
const readSize = 32 << 10

var errStale = errors.New("the server had closed the idle connection")

// http1Reader holds the buffers of one HTTP/1 exchange.
type http1Reader struct {
	input   *bufio.Reader // over the connection
	touched bool          // some of the body was read

	raw, tidy []byte // the head as sent, and as net/http is given it
	tidyBytes bytes.Reader
	tidyInput *bufio.Reader
}

var http1Readers = sync.Pool{New: func() any {
	return &http1Reader{input: bufio.NewReaderSize(nil, readSize), tidyInput: bufio.NewReaderSize(nil, 1<<10)}
}}

func (r *http1Reader) release() {
	if cap(r.raw) <= readSize {
		r.input.Reset(nil)
		r.touched = false
		http1Readers.Put(r)
	}
}

// Read reads a body that is not chunked.
func (r *http1Reader) Read(p []byte) (int, error) {
	r.touched = true
	return r.input.Read(p)
}

// askHTTP1 sends a request and reads the head of the answer.
func (c *conn) askHTTP1(u weburl.URL, fields []field, maxHeader int) (answer, error) {
	r := http1Readers.Get().(*http1Reader)
	r.input.Reset(c.stream)
	r.raw = c.appendRequest(r.raw[:0], u, fields)
	var a answer
	_, err := c.stream.Write(r.raw)
	if err == nil {
		a, err = r.readAnswer(maxHeader)
	}
	if err == nil && c.reused && a.StatusCode == http.StatusRequestTimeout {
		err = errStale // some servers say this as they close
	}
	if err != nil {
		r.release()
		return answer{}, err
	}
	return a, nil
}

func (c *conn) appendRequest(out []byte, u weburl.URL, fields []field) []byte {
	out = append(out, "GET "...)
	if c.proxy != nil {
		out = append(out, u.Origin()...)
	}
	out = append(append(out, u.Target()...), " HTTP/1.1\r\n"...)
	out = appendField(out, "Host", authority(u))
	for _, f := range fields {
		out = appendField(out, f.name, f.value)
	}
	if c.proxy != nil {
		out = c.proxy.appendLogin(out)
	}
	return append(out, "\r\n"...)
}

// readAnswer reads heads until the final one. All of them share the limit.
func (r *http1Reader) readAnswer(limit int) (answer, error) {
	for {
		read, err := r.readHead(limit)
		if err != nil {
			return answer{}, err
		}
		limit -= read
		a := answer{head: r.tidyHead(), body: r, reader: r}
		r.tidyBytes.Reset(r.tidy)
		r.tidyInput.Reset(&r.tidyBytes)
		a.Response, err = http.ReadResponse(r.tidyInput, nil) //nolint:bodyclose // it is given the head alone
		switch {
		case err != nil:
			return answer{}, fmt.Errorf("%w: %.200w", errProtocol, err)
		case a.StatusCode < 100 || a.StatusCode == http.StatusSwitchingProtocols:
			return answer{}, fmt.Errorf("%w: status %d", errProtocol, a.StatusCode)
		case a.StatusCode < 200:
			continue
		case a.ContentLength < 0 && len(a.TransferEncoding) > 0:
			a.body = httputil.NewChunkedReader(r.input)
		}
		return a, nil
	}
}

// readHead reads from the status line to the blank line into r.raw, and returns
// how many bytes it consumed. It skips blank lines before the status line.
func (r *http1Reader) readHead(limit int) (read int, err error) {
	r.raw = r.raw[:0]
	for start := 0; ; {
		piece, err := r.input.ReadSlice('\n')
		if read += len(piece); read > limit {
			return 0, errHeaderSize
		}
		r.raw = append(r.raw, piece...)
		blank := len(bytes.TrimLeft(r.raw[start:], "\r\n")) == 0
		switch {
		case start == 0 && !blank && !bytes.HasPrefix(r.raw, []byte("HTTP/")):
			return 0, fmt.Errorf("%w: it starts with %.20q", errProtocol, r.raw)
		case errors.Is(err, bufio.ErrBufferFull):
		case errors.Is(err, io.EOF):
			return 0, fmt.Errorf("the server closed the connection before it had answered: %w", io.ErrUnexpectedEOF)
		case err != nil:
			return 0, err
		case !blank:
			start = len(r.raw)
		case start == 0:
			r.raw = r.raw[:0]
		default:
			return read, nil
		}
	}
}

// tidyHead copies r.raw to r.tidy without the lines that browsers skip but for
// which net/http refuses the whole answer. It returns the fields to store, in
// the server's order and spelling.
func (r *http1Reader) tidyHead() (stored []byte) {
	unfold(r.raw)
	status, lines, _ := bytes.Cut(r.raw, []byte("\n"))
	r.tidy = append(append(r.tidy[:0], status...), '\n')
	stored = make([]byte, 0, len(lines))
	for line := range bytes.Lines(lines) {
		name, value, found := bytes.Cut(line, []byte(":"))
		name, value = bytes.Trim(name, " \t"), bytes.Trim(value, " \t\r\n")
		if !found || !httpguts.ValidHeaderFieldName(string(name)) || bytes.ContainsFunc(value, control) {
			continue
		}
		isFraming := bytes.EqualFold(name, []byte("Transfer-Encoding"))
		if isFraming && bytes.EqualFold(value, []byte("identity")) {
			continue
		}
		r.tidy = appendField(r.tidy, name, value)
		if !isFraming && !bytes.EqualFold(name, []byte("Set-Cookie")) {
			stored = appendField(stored, name, value)
		}
	}
	r.tidy = append(r.tidy, "\r\n"...)
	return stored
}

// unfold joins each field line that starts with white space to the one before
// it, by blanking the line break (RFC 9112, 5.2).
func unfold(head []byte) {
	for i := bytes.IndexByte(head, '\n'); ; {
		next := bytes.IndexByte(head[i+1:], '\n')
		if i += next + 1; next < 0 || i == len(head)-1 {
			return
		}
		if head[i+1] == ' ' || head[i+1] == '\t' {
			head[i] = ' '
			if head[i-1] == '\r' {
				head[i-1] = ' '
			}
		}
	}
}

func control(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }
