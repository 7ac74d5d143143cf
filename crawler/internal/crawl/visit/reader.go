package visit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/content/links"
	"crawler/crawler/internal/crawl/fetch"
	"crawler/crawler/internal/host/sleep"
	"crawler/scheduler"
	"crawler/scheduler/trap"
	"crawler/storage"
)

// keptBuffer is the size up to which a body is read in memory, by a reader that keeps its buffers between pages.
const keptBuffer = 4 << 20

// reader turns answers into pages and links, reusing its memory.
type reader struct {
	pool                  *Pool
	scanner               links.Scanner
	sent, decoded, packed []byte
	harvest               harvest
}

func (r *reader) release() {
	if cap(r.harvest.links) > 10_000 {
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

// content is what a body decodes to.
type content struct {
	start  []byte // all of it, unless it is large
	size   int
	digest storage.Digest
	damage error // why it cannot be decoded to its end
	large  *largeBody
}

// errLarge means that a body is too large for the pool's readers.
var errLarge = errors.New("the body is large")

// reading is an answer on its way to the frontier.
type reading struct {
	ctx      context.Context
	task     *scheduler.Task
	setup    *setup
	response *fetch.Response
	page     *storage.Page
	previous *storage.Page // the stored version with no body, or nil
	result   *scheduler.Result
}

// read reads an answer and ends its task.
func (p *Pool) read(ctx context.Context, t *scheduler.Task, s *setup, response *fetch.Response, previous *storage.Page, result *scheduler.Result) {
	a := reading{ctx: ctx, task: t, setup: s, response: response, previous: previous, result: result, page: &storage.Page{
		PageInfo: storage.PageInfo{URL: t.URL, Status: response.Status, ContentType: response.ContentType,
			FetchedAt: result.At, Took: result.Took.Truncate(time.Millisecond), Truncated: response.Truncated, Insecure: response.Unverified},
		Protocol: response.Protocol, Address: response.Address, RequestHead: response.RequestHead, ResponseHead: response.ResponseHead,
		Encoding: strings.Join(response.Header["Content-Encoding"], ", "), Body: response.Body,
	}}
	r := <-p.readers
	err := r.readSmall(&a)
	r.release()
	if errors.Is(err, errLarge) {
		err = (&reader{pool: p}).readLarge(ctx, &a)
	}
	if err != nil {
		if ctx.Err() == nil {
			p.Logger.Warn("a body could not be stored, and is fetched again", "url", t.URL, "cause", err)
			sleep.For(ctx, shortageRest)
		}
		p.Frontier.Cancel(t, time.Now())
	}
}

func (r *reader) readSmall(a *reading) error {
	t, page := a.task, a.page
	r.harvest.reset(r.pool, a.setup, t.Policy, t.Entry.Link, t.Epoch)
	switch {
	case t.Kind == scheduler.FetchRobots:
		if err := r.load(a); err != nil {
			return err
		}
		r.readRobots(t, page, a.result)
	case a.response.Unwanted:
		a.result.Unwanted = links.MediaType(page.ContentType)
	case !t.WillRetry(&a.result.Answer):
		if err := r.load(a); err != nil {
			return err
		}
		body, damage := r.decode(page, min(int(a.setup.MaxDecoded), keptBuffer))
		if errors.Is(damage, coding.ErrTooLarge) {
			page.Body = nil // it may be this reader's memory
			return errLarge
		}
		if err := r.readPage(a, content{start: body, size: len(body), digest: xxh3.Hash128(body).Bytes(), damage: damage}); err != nil {
			return err
		}
	}
	r.pack(a)
	r.report(a)
	return nil
}

// inlineSize is the longest body as sent that is kept in its page's own record. A few pieces' worth are not worth their wait.
func (p *Pool) inlineSize() int { return min(4*p.Store.PieceSize(), keptBuffer) }

// load puts the body as it was sent in the page, unless it is large.
func (r *reader) load(a *reading) (err error) {
	size := int(a.response.Size)
	switch {
	case size > r.pool.inlineSize() && a.task.Kind != scheduler.FetchRobots:
		return errLarge
	case a.response.Spooled():
		r.sent = slices.Grow(r.sent[:0], size)[:size]
		_, err = io.ReadFull(a.response.Content(), r.sent)
		a.page.Body = r.sent
	default:
		a.page.Body = a.response.Body
	}
	return err
}

// pack compresses a plain body, if that makes it smaller.
func (r *reader) pack(a *reading) {
	if page := a.page; a.keepsBody() && page.Encoding == "" && len(page.Body) > 0 {
		r.packed = coding.Pack(r.packed, page.Body)
		if len(r.packed) < len(page.Body) {
			page.Body, page.Packed = r.packed, true
		}
	}
}

func (r *reader) readLarge(ctx context.Context, a *reading) error {
	r.harvest.reset(r.pool, a.setup, a.task.Policy, a.task.Entry.Link, a.task.Epoch)
	body, err := r.pool.large.begin(ctx, a.page.Encoding, func() io.Reader { return a.response.Content() })
	if err != nil {
		return err
	}
	defer body.release()
	c, err := body.measure(a.setup, a.response.Size)
	if err == nil {
		err = r.readPage(a, c)
	}
	switch sent := a.response.Content(); {
	case err != nil:
		return err
	case !a.keepsBody():
	case sent.Size() <= int64(r.pool.inlineSize()): // it is large only when it is decoded
		if err := r.load(a); err != nil {
			return err
		}
	case a.page.Encoding == "" && packs(sent):
		packed, packing := io.Pipe()
		var packer sync.WaitGroup
		packer.Go(func() { packing.CloseWithError(coding.PackTo(packing, interruptible{ctx, sent})) })
		defer packer.Wait()
		defer packed.Close()
		a.page.Packed = true
		return r.reportInPieces(ctx, a, packed)
	default:
		return r.reportInPieces(ctx, a, sent)
	}
	r.report(a)
	return nil
}

// reportInPieces is report for a body that the store takes in pieces, ahead of its page.
func (r *reader) reportInPieces(ctx context.Context, a *reading, stored io.Reader) (err error) {
	writer := r.pool.Frontier.Writer(a.task.Slot, a.task.Epoch)
	a.page.Pieces, err = writer.WriteBody(ctx, stored)
	if err != nil {
		return err
	}
	defer writer.ReleaseBody(a.page.Pieces)
	a.page.Body = nil
	r.report(a)
	return nil
}

func (a *reading) keepsBody() bool {
	return a.result.Page != nil && a.page.Original == 0 && !a.result.Inferior
}

func (r *reader) report(a *reading) {
	a.result.Links, a.result.Unfinished = r.harvest.links, r.harvest.widens != ""
	if r.pool.Frontier.Finish(a.task, a.result, time.Now()) {
		r.harvest.remember()
	}
}

func (r *reader) readPage(a *reading, c content) (err error) {
	h, page, result, entry := &r.harvest, a.page, a.result, &a.task.Entry
	if page.Status/100 == 2 {
		page.ContentType = links.TypeOf(page.ContentType, a.response.Header.Get("X-Content-Type-Options"), c.start)
	}
	page.Referrer, page.Redirected, h.setCookie = entry.Referrer, entry.Flags&storage.Redirected != 0, a.response.SetCookie
	page.Size, page.Digest, result.Redirect = c.size, c.digest, page.RedirectsTo()
	if err := a.noteBreak(c.damage); err != nil {
		return err
	}
	if page.Status/100 == 3 && result.Redirect == "" && (page.Status != http.StatusNotModified || a.previous == nil) {
		result.Cause, result.Detail = fmt.Sprint("http-", page.Status), "its Location is missing, or is no http or https URL"
	}
	switch previous := a.previous; {
	case previous != nil && unchanged(page, previous):
		page.Kind, page.Size, page.Digest, page.Original, page.Body = previous.Kind, previous.Size, previous.Digest, previous.Seq, nil
		result.Page = page
		if result.Redirect != "" {
			r.gather(page, nil) // the chain may have to be followed again, with a cookie
		}
		result.Unrendered = r.rendersAgain(a)
		h.judgeSession(a.response, page, c.start, result)
		return nil
	case page.Truncated != "" && r.inferior(a):
		result.Page, result.Inferior = page, true
		result.Detail += ", so the version that was stored before stays the latest"
		return nil
	}
	var wanted bool
	page.Kind, wanted = h.setup.kindOf(page, c.start, &h.from)
	if !wanted {
		result.Unwanted = links.MediaType(page.ContentType)
		return nil
	}
	result.Page = page
	if page.ComparesByBody() {
		page.DuplicateOf = r.original(page)
	}
	body := c.start
	if c.large != nil && h.setup.mayHaveLinks(page, c.start) {
		body, err = c.large.forLinks(min(c.size, int(h.setup.MaxDecoded)))
		if err != nil {
			return err
		}
		if len(body) < c.size && result.Cause == "" {
			result.Cause, result.Detail = causeMaxDecoded, "stored whole, but read for links only up to --max-decoded"
		}
	}
	r.gather(page, body)
	h.noteEmptiness(page, body)
	result.Finding, result.Redirect, page.NoIndex = h.finding, cmp.Or(result.Redirect, h.refresh), h.noIndex
	page.ChangedAt, result.Unrendered = r.changedAt(a, body), h.renders(page, body)
	if result.Unrendered {
		result.Finding = trap.Finding{} // all the pages of an app may have one body
	}
	if result.Cause == "" {
		result.Cause, result.Detail = h.cause, h.detail
	}
	h.judgeSession(a.response, page, body, result)
	return nil
}
