package visit

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"crawler/crawler/coding"
	"crawler/crawler/fetch"
	"crawler/crawler/links"
	"crawler/scheduler"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// keptBuffer is the largest buffer that a reader holds on to between pages.
const keptBuffer = 4 << 20

// reader turns answers into pages and links, reusing its memory.
type reader struct {
	pool    *Pool
	scanner links.Scanner
	buffers
	large   bool // its buffers are the pool's large ones
	harvest harvest
}

type buffers struct{ decoded, packed []byte }

// enlarge waits for the turn to read a huge page. They are read one at a time, in
// the same buffers, so that their memory does not multiply with the cores.
func (r *reader) enlarge() {
	if r.large {
		return
	}
	r.pool.largeTurn <- struct{}{}
	r.large, r.buffers = true, buffers{}
	if spare, kept := r.pool.largeBuffers.Get().(*buffers); kept {
		r.buffers = *spare
	}
}

func (r *reader) release() {
	if r.large {
		r.pool.largeBuffers.Put(new(r.buffers))
		<-r.pool.largeTurn
	}
	if r.large || cap(r.harvest.links) > 10_000 {
		*r = reader{pool: r.pool}
	}
	r.pool.readers <- r
}

func (r *reader) decode(page *storage.Page, limit int) ([]byte, error) {
	room := limit
	if !r.large {
		room = min(limit, keptBuffer)
	}
	body, err := coding.Decode(r.decoded, page.Body, page.StoredEncoding(), room)
	if room < limit && errors.Is(err, coding.ErrTooLarge) {
		r.enlarge()
		return r.decode(page, limit)
	}
	if len(body) > 0 && (len(page.Body) == 0 || &body[0] != &page.Body[0]) {
		r.decoded = body
	}
	return body, err
}

// finish reads an answer and reports it to the frontier.
func (r *reader) finish(t *scheduler.Task, s *setup, response *fetch.Response, previous *storage.Page, result *scheduler.Result) {
	page := &storage.Page{
		PageInfo: storage.PageInfo{URL: t.URL, Status: response.Status, ContentType: response.Header.Get("Content-Type"),
			FetchedAt: result.At, Truncated: response.Truncated, Insecure: response.Unverified},
		Protocol: response.Protocol, Address: response.Address, RequestHead: response.RequestHead, ResponseHead: response.ResponseHead,
		Encoding: strings.Join(response.Header["Content-Encoding"], ", "), Body: response.Body,
	}
	r.harvest.reset(r.pool, s, t.Policy, t.Entry.Link, t.Epoch)
	switch {
	case t.Kind == scheduler.FetchRobots:
		r.readRobots(t, page, result)
	case response.Unwanted:
		result.Unwanted = links.MediaType(page.ContentType)
	case !t.WillRetry(&result.Answer):
		page.Referrer, page.Redirected, r.harvest.setCookie = t.Entry.Referrer, t.Entry.Flags&storage.Redirected != 0, response.SetCookie
		body := r.readPage(page, previous, result)
		if result.Page != nil {
			r.harvest.judgeSession(response, page, body, result)
		}
	}
	if result.Page != nil && page.Encoding == "" && len(page.Body) > 0 {
		r.pack(page)
	}
	result.Links, result.Unfinished = r.harvest.links, r.harvest.widens != ""
	if r.pool.Frontier.Finish(t, result, time.Now()) {
		r.harvest.remember()
	}
}

// pack compresses a plain body, if that makes it smaller.
func (r *reader) pack(page *storage.Page) {
	// Most huge bodies are media, which a sample spares the time and a second copy.
	const sample = 256 << 10
	if len(page.Body) > keptBuffer {
		if r.packed = coding.Pack(r.packed, page.Body[len(page.Body)/2:][:sample]); len(r.packed) > sample*97/100 {
			return
		}
	}
	if r.packed = coding.Pack(r.packed, page.Body); len(r.packed) < len(page.Body) {
		page.Body, page.Packed = r.packed, true
	}
}

// readPage returns the decoded body.
func (r *reader) readPage(page, previous *storage.Page, result *scheduler.Result) []byte {
	h := &r.harvest
	body, err := r.decode(page, int(h.setup.MaxDecoded))
	page.Size, page.Digest = len(body), xxh3.Hash128(body).Bytes()
	result.Redirect = redirectOf(page)
	if previous != nil && unchanged(page, previous) {
		page.Kind, page.Size, page.Digest, page.Original, page.Body = previous.Kind, previous.Size, previous.Digest, previous.Seq, nil
		if result.Page = page; result.Redirect != "" {
			r.gather(page, nil) // the chain may have to be followed again, with a cookie
		}
		if page.Truncated != "" {
			result.Cause, result.Detail = "truncated", truncations[page.Truncated]
		}
		return body
	}
	var wanted bool
	if page.Kind, wanted = h.setup.kindOf(page, body, &h.from); !wanted {
		result.Unwanted = links.MediaType(page.ContentType)
		return body
	}
	if result.Page = page; page.ComparesByBody() {
		page.DuplicateOf = r.original(page)
	}
	r.gather(page, body)
	h.noteEmptiness(page, body)
	result.Finding, result.Redirect, page.NoIndex = h.finding, cmp.Or(result.Redirect, h.refresh), h.noIndex

	switch {
	case page.Truncated != "":
		result.Cause, result.Detail = "truncated", truncations[page.Truncated]
	case errors.Is(err, coding.ErrTooLarge):
		result.Cause, result.Detail = "max-decoded", "stored whole, but read for links only up to --max-decoded"
	case err != nil && len(page.Body) > 0:
		result.Cause, result.Detail = "encoding", fmt.Sprintf("stored as sent, but Content-Encoding %q cannot be undone: %v", page.Encoding, err)
	default:
		result.Cause, result.Detail = h.cause, h.detail
	}
	return body
}

var truncations = map[string]string{
	"length":     "stored up to --max-body",
	"time":       "stored as far as it came within --timeout and --max-fetch-time",
	"disconnect": "stored as far as it came before the connection broke",
}

func unchanged(page, previous *storage.Page) bool {
	return page.Status == http.StatusNotModified && previous.Status == http.StatusOK ||
		page.Status == previous.Status && page.Digest == previous.Digest && redirectOf(page) == redirectOf(previous)
}

// original is an earlier page of the host that has the same body, or "". One that has changed or gone since is none.
func (r *reader) original(page *storage.Page) weburl.URL {
	store := r.pool.Store
	if first := store.FirstWithBody(r.harvest.slot, page.URL.Host(), page.Digest); first != "" && first != page.URL {
		for latest := range store.Versions(first) {
			if latest.Digest == page.Digest {
				return first
			}
			break
		}
	}
	return ""
}
