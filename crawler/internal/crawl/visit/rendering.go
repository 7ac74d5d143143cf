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
	"time"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"crawler/crawler/config"
	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/content/links"
	"crawler/crawler/internal/crawl/render"
	"crawler/scheduler"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const (
	causeRenderEmpty = render.CausePrefix + "empty"
	// maxNesting ends a chain of pages that frame each other, as no limit on pages holds a frame back.
	maxNesting = 5
)

// renders reports whether a page, which has no DOM, is to go through the browser.
func (h *harvest) renders(page *storage.Page, body []byte) bool {
	from, mode := &h.from, h.setup.Render
	if !mode.Wanted() || from.Flags&storage.AsPage == 0 || from.Flags&storage.Needed != 0 && from.Hops > maxNesting {
		return false
	}
	if page.Status != http.StatusOK || page.Kind == storage.KindSitemap || extract.IsLarge(page) || !extract.IsHTML(page.ContentType, body) {
		return false
	}
	return mode == config.RenderAll || page.URL.HasRoute() || links.IsShell(body)
}

// rendersAgain is renders for a page that a revisit has found unchanged. Its scripts or their data may have changed.
func (r *reader) rendersAgain(a *reading) bool {
	previous := a.previous
	if !a.setup.Render.Wanted() || !extract.MayBeHTML(previous.ContentType) || extract.IsLarge(previous) {
		return false
	}
	if previous.Rendered() {
		return true
	}
	page, err := r.pool.Store.ReadPage(a.ctx, a.task.Slot, previous.Seq)
	if err != nil || page == nil {
		return false
	}
	body, _ := extract.Body(page, extract.MaxSmall)
	return r.harvest.renders(page, body)
}

// gatherBoth finds the links of a stored answer's body and of its DOM, if it has one, which it returns.
func (r *reader) gatherBoth(page *storage.Page, body []byte) (dom []byte) {
	h := &r.harvest
	r.gather(page, body)
	if !page.Rendered() {
		return nil
	}
	sent := h.links
	h.links, h.linkKeys, h.refKeys, h.pageLinks, h.inDOM = nil, h.linkKeys[:0], h.refKeys[:0], 0, true
	shown := page.Shown()
	dom, _ = extract.Body(shown, render.MaxDOM)
	r.gather(shown, dom)
	h.links = append(sent, h.links...)
	return dom
}

// render takes one page through the browser, and reports whether it no longer waits.
func (r *Renderer) render(ctx context.Context, u weburl.URL, epoch storage.Epoch) bool {
	p, slot := r.Pool, u.Slot()
	e, policy, s := p.Store.Entry(slot, u), p.Frontier.Policy(), p.setup.Load()
	if e.Flags&storage.Unrendered == 0 || e.Page == 0 {
		return true
	}
	page, err := p.Store.ReadPage(ctx, slot, e.Page)
	if errors.Is(err, storage.ErrDamaged) || errors.Is(err, storage.ErrErased) {
		p.Frontier.Edit(slot, epoch, time.Now(), func(edit scheduler.Editor) { edit.Discard(storage.Version{URL: u, Seq: e.Page}) })
	}
	if err != nil || page == nil {
		return false
	}
	body, _ := extract.Body(page, extract.MaxSmall)
	asked := &requests{renderer: r, setup: s, policy: policy, from: e.Link}
	result := render.Result{Cause: e.Cause, Detail: e.Detail}
	if s.Render.Wanted() {
		result, err = r.Browser.Render(ctx, render.Page{URL: u, Answer: documentOf(page, body),
			Agent: s.Agent(), Round: r.Round(), Limit: s.Timeout, Load: asked.load})
	}
	if err != nil || p.Store.AwaitRoom(ctx) != nil {
		return false
	}

	reader := &reader{pool: p}
	h := &reader.harvest
	h.reset(p, s, policy, e.Link, epoch)
	h.from.Flags &^= storage.CookieSet
	rendering := &scheduler.Rendering{First: !page.Rendered(), Policy: policy, Cause: result.Cause, Detail: result.Detail}
	next := withDOM(page, result.DOM)
	dom := reader.gatherBoth(next, body)
	asked.addTo(h)
	rendering.Links, rendering.Unfinished, rendering.Finding = h.links, h.widens != "", h.finding
	if rendering.Cause == "" {
		rendering.Cause, rendering.Detail = h.cause, h.detail
	}
	if rendering.Cause == "" && h.pageLinks <= fewLinks && links.NeedsScripts(dom) && !asked.left {
		rendering.Cause, rendering.Detail = causeRenderEmpty, "rendered, but it shows nothing even with its scripts"+asked.refusal
	}
	if result.DOM != nil {
		next.NoIndex, next.ChangedAt = h.noIndex, r.unchangedSince(ctx, next)
	}
	// A page with no DOM is written again even if it got none, as `pages follow` has passed over it.
	if rendering.First || result.DOM != nil && next.ChangedAt.IsZero() {
		rendering.Page = next
	}
	recorded := false
	p.Frontier.Edit(slot, epoch, time.Now(), func(edit scheduler.Editor) { recorded = edit.Rendered(&e, rendering) })
	if recorded {
		h.remember()
	}
	return recorded
}

// documentOf is a page for the browser, with the type that the crawl has found it to have.
func documentOf(page *storage.Page, body []byte) render.Answer {
	contentType := cmp.Or(page.ContentType, "text/html")
	if !strings.Contains(strings.ToLower(contentType), "charset") && utf8.Valid(body) && utf8.RuneCount(body) < len(body) {
		contentType += "; charset=utf-8" // which a browser never guesses
	}
	// Of two such headers, the last counts.
	return render.Answer{Status: page.Status, Head: fmt.Appendf(slices.Clip(page.ResponseHead), "Content-Type: %s\r\n", contentType), Body: body}
}

// withDOM returns a copy of a page that has the given DOM, unless that is nil.
func withDOM(page *storage.Page, dom []byte) *storage.Page {
	next := *page
	if dom != nil {
		next.DOM, next.Rendering = coding.Pack(nil, dom), storage.Rendering{Size: len(dom), Digest: xxh3.Hash128(dom).Bytes()}
		next.DuplicateOf = "" // all the pages of an app may have one body
	}
	return &next
}

// unchangedSince returns since when a rendered page has said the same, or the zero time if its last rendering said something else.
func (r *Renderer) unchangedSince(ctx context.Context, page *storage.Page) time.Time {
	store := r.Pool.Store
	var last storage.PageInfo
	for last = range store.VersionsOf(page.Kind, page.URL) {
		if last.Original == 0 && (last.Rendered() || last.Seq != page.Seq) {
			break
		}
	}
	if !last.Rendered() || last.NoIndex != page.NoIndex {
		return time.Time{}
	}
	if last.Rendering == page.Rendering {
		return last.Changed()
	}
	stored, err := store.ReadPage(ctx, page.URL.Slot(), last.Seq)
	if err != nil || stored == nil {
		return time.Time{}
	}
	open := func(p *storage.Page) io.Reader { return store.OpenBody(ctx, p) }
	before, errBefore := extract.Read(ctx, stored, open)
	now, errNow := extract.Read(ctx, page, open)
	if errBefore != nil || errNow != nil || before.Digest() != now.Digest() {
		return time.Time{}
	}
	return last.Changed()
}
