package fetch

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

const (
	// firstGuess is the buffer for a body of unknown length.
	firstGuess = 64 << 10
	// maxRetryAfter keeps an absurd Retry-After from overflowing sums of times.
	maxRetryAfter = 365 * 24 * time.Hour
)

var errBodySize = errors.New("the body is larger than the limit")

// Response is a server's answer. All but Body stays valid after Release.
type Response struct {
	Status   int
	Protocol string      // such as "HTTP/1.1"
	Header   http.Header // without Set-Cookie

	// The heads are "Name: value" lines, each ended by CRLF. They leave out
	// cookies, credentials, the user's own headers and Transfer-Encoding.
	RequestHead, ResponseHead []byte

	Size       int64      // of the body as sent, but not chunked
	Body       []byte     // nil if it is spooled: see Content
	Truncated  string     // "", or why Body is not whole: "length", "time" or "disconnect"
	Address    netip.Addr // of the server; zero through a proxy
	Unwanted   bool       // Request.Wanted declined the body
	Unverified bool       // but for Request.Insecure, the certificate would have been refused

	SetCookie bool // the answer set a cookie
	// Cookies is nil unless the cookies that this host name has set are later than
	// Request.Cookies. Then it holds all of them, for the caller to keep in their place.
	Cookies []byte
	// SentUserCookie says that the request had a cookie of Options.Cookies, or one that has replaced it.
	SentUserCookie bool
	// DeletedUserCookies names those of that kind that the answer deleted or emptied.
	DeletedUserCookies []string

	memory buffer
}

// Spooled reports whether the body is in a file, and not in Body.
func (r *Response) Spooled() bool { return int64(len(r.Body)) < r.Size }

// Content reads the body, wherever it is, until Release.
func (r *Response) Content() *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(r.Body), 0, r.Size)
}

// Release gives up Body. Calling it again does nothing.
func (r *Response) Release() {
	r.Body = nil
	r.memory.release()
}

// RetryAfter returns how long the server asked to be left alone, or 0. A date is
// taken against the server's own Date, as its clock may be off, or else now.
func (r *Response) RetryAfter(now time.Time) time.Duration {
	value := strings.TrimSpace(r.Header.Get("Retry-After"))
	if value == "" {
		return 0
	}
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if sent, err := http.ParseTime(r.Header.Get("Date")); err == nil {
		now = sent
	}
	return min(max(until.Sub(now), 0), maxRetryAfter)
}

// readBody reads up to limit bytes into r.Body. The length that the server
// announced is -1 if it did not. Body keeps what came before an error.
func (r *Response) readBody(ctx context.Context, wire *wire, body io.Reader, length int64, limit int) error {
	// Without a length, one byte more tells a body that fits from one that does not.
	most, size := int64(limit)+1, firstGuess
	if length >= 0 {
		// A large length is believed only as the bytes arrive.
		most, size = min(length, int64(limit)), maxPooled
	}
	for int64(len(r.Body)) < most {
		if len(r.Body) == cap(r.Body) {
			size = int(min(int64(max(size, 2*len(r.Body))), most))
			if err := r.memory.grow(ctx, size, wire); err != nil {
				return err
			}
			r.Body = r.memory.bytes[:len(r.Body):size]
		}
		n, err := body.Read(r.Body[len(r.Body):cap(r.Body)])
		r.Body = r.Body[:len(r.Body)+n]
		if err == nil || int64(len(r.Body)) == most {
			continue
		}
		if err != io.EOF {
			return err
		}
		if length >= 0 {
			return io.ErrUnexpectedEOF
		}
		return nil
	}
	if most == length {
		return nil
	}
	r.Body = r.Body[:limit]
	return errBodySize
}
