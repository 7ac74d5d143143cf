package visit

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/content/links"
	"crawler/crawler/internal/crawl/render"
	"crawler/scheduler"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Relink gives out the links of a stored answer again, under the given policy. If
// it is a seed's page in a folder that the scope lacks, Relink returns that folder.
func (p *Pool) Relink(ctx context.Context, e *storage.Entry, epoch storage.Epoch, policy *scheduler.Policy) (widens weburl.URL, recorded bool) {
	slot := e.URL.Slot()
	page, err := p.Store.ReadPage(ctx, slot, e.Page)
	var r *reader
	var body []byte
	if page != nil {
		var release func()
		r, body, release, err = p.reread(ctx, page)
		defer release()
	}
	if errors.Is(err, storage.ErrDamaged) || errors.Is(err, storage.ErrErased) {
		// Its links are to be had only by fetching it again. A page that was deleted or replaced is left as it is.
		_, recorded = p.Frontier.Edit(slot, epoch, time.Now(), func(edit scheduler.Editor) { edit.Discard(storage.Version{URL: e.URL, Seq: e.Page}) })
		return "", recorded
	}
	if err != nil || page == nil {
		return "", false
	}
	h := &r.harvest
	h.reset(p, p.setup.Load(), policy, e.Link, epoch)
	h.from.Flags &^= storage.CookieSet
	unrendered := !page.Rendered() && !strings.HasPrefix(e.Cause, render.CausePrefix) && h.renders(page, body)
	// New rules may let in a script that an empty page lacked.
	unrendered = unrendered || e.Cause == causeRenderEmpty && e.Flags&storage.Stale == 0 && h.setup.Render.Wanted()
	r.gatherBoth(page, body)
	_, recorded = p.Frontier.Edit(slot, epoch, time.Now(), func(edit scheduler.Editor) {
		edit.AddLinks(h.links)
		if unrendered {
			edit.Render(e.URL)
		}
		if page.Kind == storage.KindLinksOnly && h.setup.stores(page.ContentType, body) {
			edit.Promote(e.URL)
		}
	})
	if recorded {
		h.remember()
	}
	return h.widens, recorded
}

// reread returns a reader, and as much of a stored body as may have links. They are valid until release.
func (p *Pool) reread(ctx context.Context, page *storage.Page) (r *reader, body []byte, release func(), err error) {
	s := p.setup.Load()
	if page.Kind != storage.KindSitemap && !links.Readable(page.ContentType, s.Assets.Wanted()) {
		r = <-p.readers
		return r, nil, r.release, nil
	}
	if !extract.IsLarge(page) {
		r = <-p.readers
		body, err = r.decode(page, min(int(s.MaxDecoded), keptBuffer))
		if !errors.Is(err, coding.ErrTooLarge) {
			return r, body, r.release, nil
		}
		r.release()
	}
	large, err := p.large.begin(ctx, page.StoredEncoding(), func() io.Reader { return p.Store.OpenBody(ctx, page) })
	if err != nil {
		return nil, nil, func() {}, err
	}
	// The page's size may be only where an earlier --max-decoded stopped.
	c, err := large.measure(s, page.BodyLength())
	body = c.start
	if err == nil && s.mayHaveLinks(page, body) {
		body, err = large.forLinks(min(c.size, int(s.MaxDecoded)))
	}
	return &reader{pool: p}, body, large.release, err
}

// RelinkRobots gives out again the sitemaps that the robots.txt of a URL's origin names, and reports whether the slot took them.
func (p *Pool) RelinkRobots(ctx context.Context, e *storage.Entry, epoch storage.Epoch, policy *scheduler.Policy) bool {
	slot := e.URL.Slot()
	stored := p.Store.Lookup(slot).Origin(e.URL.Origin()).Robots
	if stored == 0 || !p.setup.Load().Sitemaps {
		return true
	}
	at, rules := p.storedRobots(ctx, slot, stored, policy.Agent)
	if rules == nil { // it is fetched anew when the origin is next visited
		return ctx.Err() == nil
	}
	var h harvest
	h.reset(p, p.setup.Load(), policy, e.Link, epoch)
	h.gatherRobots(at, rules)
	_, recorded := p.Frontier.Edit(slot, epoch, time.Now(), func(edit scheduler.Editor) { edit.AddLinks(h.links) })
	return recorded
}
