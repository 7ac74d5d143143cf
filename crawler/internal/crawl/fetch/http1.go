package fetch

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

	"crawler/scheduler/weburl"
)

// readSize lets one system call take a usual compressed page with its head.
const readSize = 32 << 10

var errStale = errors.New("the server had closed the idle connection")

// http1Reader holds the buffers of one HTTP/1 exchange.
type http1Reader struct {
	input *bufio.Reader // over the connection
	raw   []byte        // the head as sent
	framed
}

var http1Readers = sync.Pool{New: func() any { return &http1Reader{input: bufio.NewReaderSize(nil, readSize)} }}

func (r *http1Reader) release() {
	if cap(r.raw) <= readSize {
		r.input.Reset(nil)
		http1Readers.Put(r)
	}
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
	if err == nil && c.reused && a.status == http.StatusRequestTimeout {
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
		a := r.parseHead()
		switch {
		case a.status < 100 || a.status == http.StatusSwitchingProtocols:
			return answer{}, fmt.Errorf("%w: it starts with %.20q", errProtocol, r.raw)
		case a.status >= 200:
			err := r.frame(&a)
			return a, err
		}
	}
}

// readHead reads from the status line to the blank line into r.raw, and returns
// how many bytes it consumed. It skips blank lines before the status line.
func (r *http1Reader) readHead(limit int) (read int, err error) {
	r.raw = r.raw[:0]
	for start := 0; ; {
		piece, err := r.input.ReadSlice('\n')
		read += len(piece)
		if read > limit {
			return 0, errHeaderSize
		}
		r.raw = append(r.raw, piece...)
		blank := len(bytes.TrimLeft(r.raw[start:], "\r\n")) == 0
		switch {
		case start == 0 && !blank && statusStart(r.raw) < 0:
			return 0, fmt.Errorf("%w: it starts with %.20q", errProtocol, r.raw)
		case errors.Is(err, bufio.ErrBufferFull):
		case errors.Is(err, io.EOF) && len(piece) == 0 && start > 0 && r.redirects():
			return read, nil // small servers hang up without the blank line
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

// redirects reports whether the head in r.raw has all that a redirect needs. Any other answer that ends there may have been cut.
func (r *http1Reader) redirects() bool {
	a := r.parseHead()
	return a.status/100 == 3 && a.header["Location"] != nil
}

// statusStart finds "HTTP/", in any case. As in browsers, a few stray bytes may come first.
func statusStart(head []byte) int {
	const maxStray, name = 4, "HTTP/"
	for i := 0; i <= maxStray && i+len(name) <= len(head); i++ {
		if bytes.EqualFold(head[i:i+len(name)], []byte(name)) {
			return i
		}
	}
	return -1
}

// parseHead reads r.raw, less the lines that browsers skip. The fields to store
// keep the server's order and spelling.
func (r *http1Reader) parseHead() answer {
	unfold(r.raw)
	status, lines, _ := strings.Cut(string(r.raw[statusStart(r.raw):]), "\n")
	a := answer{protocol: "HTTP/1.1", header: make(http.Header, strings.Count(lines, "\n")), head: make([]byte, 0, len(lines)), body: r}
	if version := status[len("HTTP/"):]; strings.HasPrefix(version, "1.0") || strings.HasPrefix(version, "0.") {
		a.protocol = "HTTP/1.0"
	}
	code := trimSpace(status[max(strings.IndexAny(status, " \t"), 0):])
	if digits := len(code) - len(strings.TrimLeft(code, "0123456789")); digits == 3 {
		a.status, _ = strconv.Atoi(code[:digits])
	}
	for line := range strings.Lines(lines) {
		name, value, found := strings.Cut(line, ":")
		name, value = trimSpace(name), strings.Trim(value, " \t\r\n")
		if !found || !httpguts.ValidHeaderFieldName(name) || strings.ContainsFunc(value, control) {
			continue
		}
		key := textproto.CanonicalMIMEHeaderKey(name)
		a.header[key] = append(a.header[key], value)
		if key != "Transfer-Encoding" && key != "Set-Cookie" {
			a.head = appendField(a.head, name, value)
		}
	}
	return a
}

// unfold joins each field line that starts with white space to the one before
// it, by blanking the line break (RFC 9112, 5.2).
func unfold(head []byte) {
	for i := bytes.IndexByte(head, '\n'); ; {
		next := bytes.IndexByte(head[i+1:], '\n')
		i += next + 1
		if next < 0 || i == len(head)-1 {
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

func trimSpace(text string) string { return strings.Trim(text, " \t") }
