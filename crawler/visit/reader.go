package visit

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"crawler/crawler/coding"
	"crawler/crawler/fetch"
	"crawler/crawler/links"
	"crawler/crawler/sitemap"
	"crawler/robots"
	"crawler/scheduler"
	"crawler/scheduler/scope"
	"crawler/storage"
)

// keptBuffer is the largest buffer that a reader holds on to between pages.
const keptBuffer = 4 << 20

// reader turns answers into pages and links, reusing its memory.
type reader struct {
	pool            *Pool
	scanner         links.Scanner
	decoded, packed []byte
	harvest         harvest
}

func (r *reader) release() {
	if cap(r.decoded) > keptBuffer || cap(r.packed) > keptBuffer || cap(r.harvest.links) > 10_000 {
		*r = reader{pool: r.pool}
	}
	r.pool.readers <- r
}

func (r *reader) decode(page *storage.Page, limit int) ([]byte, error) {
	body, err := coding.Decode(r.decoded, page.Body, page.StoredEncoding(), limit)
	if len(body) > 0 && (len(page.Body) == 0 || &body[0] != &page.Body[0]) {
		r.decoded = body
	}
	return body, err
}

// finish reads an answer and reports it to the frontier.
func (r *reader) finish(t *scheduler.Task, s *setup, response *fetch.Response, previous *storage.PageInfo, result *scheduler.Result) {
	page := &storage.Page{
		PageInfo: storage.PageInfo{URL: t.URL, Status: response.Status, ContentType: response.Header.Get("Content-Type"),
			FetchedAt: result.At, Truncated: response.Truncated},
		Protocol: response.Protocol, Address: response.Address, RequestHead: response.RequestHead, ResponseHead: response.ResponseHead,
		Encoding: strings.Join(response.Header["Content-Encoding"], ", "), Body: response.Body,
	}
	r.harvest.reset(r.pool, s, t.Policy, t.Entry.Link, t.Epoch)
	switch {
	case t.Kind == scheduler.FetchRobots:
		r.readRobots(page, result)
	case response.Unwanted:
		result.Unwanted = links.MediaType(page.ContentType)
	case !t.WillRetry(&result.Answer):
		if page.Referrer = t.Entry.Referrer; response.SetCookie {
			r.harvest.from.Flags |= storage.CookieSet
		}
		r.readPage(page, previous, result)
	}
	if result.Page != nil && page.Encoding == "" && len(page.Body) > 0 {
		if r.packed = coding.Pack(r.packed, page.Body); len(r.packed) < len(page.Body) {
			page.Body, page.Packed = r.packed, true
		}
	}
	result.Links, result.Unfinished = r.harvest.links, r.harvest.widens != ""
	if r.pool.Frontier.Finish(t, result, time.Now()) {
		r.harvest.remember()
	}
}

func (r *reader) readRobots(page *storage.Page, result *scheduler.Result) {
	body, err := r.decode(page, robots.MaxSize+1)
	page.Kind, page.Size, page.Digest, result.Page = storage.KindRobots, len(body), xxh3.Hash128(body).Bytes(), page
	result.Redirect = redirectOf(page)
	if page.Status/100 != 2 {
		return
	}
	// Half a file may lack the very rule that matters.
	if len(body) <= robots.MaxSize && page.Truncated != "length" && (page.Truncated == "time" || err != nil) || result.Partial && len(body) == 0 {
		result.Failure = &scheduler.Failure{Cause: "protocol", Detail: "robots.txt arrived damaged"}
		return
	}
	h := &r.harvest
	result.Robots = robots.Parse(body, h.policy.Agent)
	// Under a depth limit a sitemap would bring pages that no path of that length leads to.
	if h.setup.Sitemaps && h.policy.MaxDepth < 0 && h.policy.Expands(&h.from) {
		h.from = storage.Link{URL: page.URL}
		for _, location := range result.Robots.Sitemaps() {
			h.addResolved(location, storage.Link{Flags: storage.AsSitemap, Hops: 1})
		}
	}
}

func (r *reader) readPage(page *storage.Page, previous *storage.PageInfo, result *scheduler.Result) {
	h := &r.harvest
	result.Page = page
	body, err := r.decode(page, int(h.setup.MaxDecoded))
	page.Size, page.Digest = len(body), xxh3.Hash128(body).Bytes()
	if previous != nil && (page.Status == http.StatusNotModified || page.Status == previous.Status && page.Digest == previous.Digest) {
		page.Kind, page.Size, page.Digest, page.Original, page.Body = previous.Kind, previous.Size, previous.Digest, previous.Seq, nil
		return
	}
	seedIsSitemap := h.from.Flags&(storage.AsSeed|storage.AsSitemap) != 0 && h.setup.Sitemaps && page.Status/100 == 2 && sitemap.Sniff(body)
	if h.from.OnlySitemap() || seedIsSitemap {
		page.Kind = storage.KindSitemap
	}
	if page.ComparesByBody() {
		if first := r.pool.Store.FirstWithBody(h.slot, page.URL.Host(), page.Digest); first != page.URL {
			page.DuplicateOf = first
		}
	}
	result.Redirect = redirectOf(page)
	r.gather(page, body)
	result.Likeness, page.NoIndex = h.likeness, h.noIndex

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
}

var truncations = map[string]string{
	"length":     "stored up to --max-body",
	"time":       "stored as far as it came within --timeout and --max-fetch-time",
	"disconnect": "stored as far as it came before the connection broke",
}

// novelty says what a page brought, as far as the trap rules need to know.
func (r *reader) novelty(page *storage.Page, body []byte) scope.Novelty {
	h, store := &r.harvest, r.pool.Store
	if !h.policy.Traps {
		return scope.Unexamined
	}
	if page.DuplicateOf != "" && h.from.Referrer.Host() == page.URL.Host() {
		for referrer := range store.Versions(h.from.Referrer) {
			if referrer.Digest == page.Digest {
				return scope.Mirrored
			}
		}
	}
	if !scope.Suspect(&h.from) {
		return scope.Unexamined
	}
	likeness := scope.Likeness(body)
	if first := store.FirstWithBody(h.slot, page.URL.Host(), likeness); first != "" && first != page.URL {
		return scope.Familiar
	}
	h.likeness = likeness
	return scope.Novel
}
