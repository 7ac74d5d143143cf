package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	// A download is given up after maxVainResumes tries in a row that each gained less than usefulGain.
	maxVainResumes = 3
	usefulGain     = 64 << 10
)

// resume asks for the rest of a body that broke off, for as long as that gets on.
// It returns r, or an answer that takes its place.
func (c *Client) resume(ctx context.Context, request Request, r *Response) (*Response, *Error) {
	request.ETag, request.LastModified = "", ""
	for vain := 0; vain < maxVainResumes && r.resumable(); {
		if !request.Rest(time.Duration(vain) * time.Second) {
			break
		}
		had := r.Size
		next, failure := c.send(ctx, request, r)
		switch {
		case failure != nil && (failure.Cause == causeChallenge || failure.Cause == causeLocal || errors.Is(failure, errNotAdmitted)):
			r.Release()
			return nil, failure
		case next == nil:
		case next == r:
		case next.Status == http.StatusOK && (next.Truncated == "" || next.Size > had),
			next.Status == http.StatusTooManyRequests, next.Status == http.StatusServiceUnavailable:
			// The file has changed, or the server knows no ranges, or it asks for a rest.
			r.Release()
			return next, nil
		default:
			next.Release()
			return r, nil
		}
		vain++
		if r.Size-had >= usefulGain {
			vain = 0
		}
	}
	if ctx.Err() != nil {
		r.Release()
		return nil, classify(ctx.Err(), causeNetwork)
	}
	return r, nil
}

func (r *Response) resumable() bool {
	// What is compressed while it is sent may come out differently the next time.
	onTheFly := r.length < 0 && r.Header["Content-Encoding"] != nil
	return (r.Truncated == "disconnect" || r.Truncated == "time") && r.timeLeft > 0 && r.Status == http.StatusOK && r.Size > 0 &&
		!onTheFly && !strings.EqualFold(r.Header.Get("Accept-Ranges"), "none") && r.validator() != ""
}

// validator is the value for If-Range, or "" if the answer has no strong one (RFC 9110, 8.8.2.2 and 13.1.5).
func (r *Response) validator() string {
	if tag := r.Header.Get("ETag"); tag != "" {
		if strings.HasPrefix(tag, `"`) {
			return tag
		}
		return ""
	}
	modified, modifiedErr := http.ParseTime(r.Header.Get("Last-Modified"))
	sent, sentErr := http.ParseTime(r.Header.Get("Date"))
	if modifiedErr != nil || sentErr != nil || sent.Sub(modified) < time.Second {
		return ""
	}
	return r.Header.Get("Last-Modified")
}

func (r *Response) rangeFields() []field {
	return []field{{name: "Range", value: fmt.Sprintf("bytes=%d-", r.Size)}, {name: "If-Range", value: r.validator()}}
}

// continuedBy reports whether a is the next part of the very same body, and says where that part and the whole end.
func (r *Response) continuedBy(a *answer) (end, length int64, ok bool) {
	var first, last int64
	if _, err := fmt.Sscanf(a.header.Get("Content-Range"), "bytes %d-%d/%d", &first, &last, &length); err != nil {
		return 0, 0, false
	}
	// Some servers ignore If-Range.
	for _, name := range []string{"Etag", "Last-Modified"} {
		if a.header[name] != nil && r.Header[name] != nil && a.header.Get(name) != r.Header.Get(name) {
			return 0, 0, false
		}
	}
	return last + 1, length, a.status == http.StatusPartialContent && first == r.Size && first <= last && last < length &&
		(r.length < 0 || r.length == length) && (a.length < 0 || a.length == last+1-first) &&
		slices.Equal(a.header["Content-Encoding"], r.Header["Content-Encoding"])
}
