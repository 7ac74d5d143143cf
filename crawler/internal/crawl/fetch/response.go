package fetch

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"crawler/crawler/internal/content/coding"
)

// maxRetryAfter keeps an absurd Retry-After from overflowing sums of times.
const maxRetryAfter = 365 * 24 * time.Hour

// Response is a server's answer. All but Body stays valid after Release.
type Response struct {
	Status   int
	Protocol string      // such as "HTTP/1.1"
	Header   http.Header // without Set-Cookie
	// ContentType is the header's, or what the body turned out to be if Request.Wanted declined that.
	ContentType string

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

	length   int64         // that the whole body is said to have, or -1
	timeLeft time.Duration // of Options.MaxTime
	budget   *budget
	buffer   *[]byte // that holds Body
	spool    Spool
	file     *spoolFile
}

// Spooled reports whether the body is in a file, and not in Body.
func (r *Response) Spooled() bool { return r.file != nil }

// Content reads the body, wherever it is, until Release.
func (r *Response) Content() *io.SectionReader {
	if r.file != nil {
		return io.NewSectionReader(r.file, 0, r.Size)
	}
	return io.NewSectionReader(bytes.NewReader(r.Body), 0, r.Size)
}

// Release gives up the body. Calling it again does nothing.
func (r *Response) Release() {
	if r.file != nil {
		r.file.discard()
	}
	r.budget.put(r.buffer)
	r.Body, r.buffer, r.file = nil, nil, nil
}

// decodedStart is as much of a small body as can be read and decoded, up to about limit. It is valid until Release.
func (r *Response) decodedStart(limit int) []byte {
	body := r.Body
	if r.file != nil {
		body, _ = io.ReadAll(r.Content())
	}
	body, _ = coding.Decode(nil, body, strings.Join(r.Header["Content-Encoding"], ","), limit)
	return body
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
