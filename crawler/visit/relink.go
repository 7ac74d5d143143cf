package visit

import (
	"context"
	"errors"
	"time"

	"crawler/crawler/links"
	"crawler/scheduler"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Relink gives out the links of a stored answer again, under the given policy. If
// it is a seed's page in a folder that the scope lacks, Relink returns that folder.
func (p *Pool) Relink(ctx context.Context, e *storage.Entry, epoch storage.Epoch, policy *scheduler.Policy) (widens weburl.URL, recorded bool) {
	slot := e.URL.Slot()
	page, err := p.Store.ReadPage(ctx, slot, e.Page)
	if errors.Is(err, storage.ErrDamaged) {
		// Its links are to be had only by fetching it again.
		_, recorded = p.Frontier.Edit(slot, epoch, time.Now(), func(edit scheduler.Editor) { edit.Discard(storage.Version{URL: e.URL, Seq: e.Page}) })
		return "", recorded
	}
	if err != nil || page == nil {
		return "", errors.Is(err, storage.ErrErased)
	}
	r := <-p.readers
	defer r.release()
	h := &r.harvest
	h.reset(p, p.setup.Load(), policy, e.Link, epoch)
	h.from.Flags &^= storage.CookieSet
	var body []byte
	if page.Kind == storage.KindSitemap || links.Readable(page.ContentType, h.setup.Assets.Wanted()) {
		body, _ = r.decode(page, int(h.setup.MaxDecoded))
	}
	r.gather(page, body)
	_, recorded = p.Frontier.Edit(slot, epoch, time.Now(), func(edit scheduler.Editor) {
		if edit.AddLinks(h.links); page.Kind == storage.KindPassage && h.setup.stores(page.ContentType, body) {
			edit.Promote(e.URL)
		}
	})
	if recorded {
		h.remember()
	}
	return h.widens, recorded
}

// RelinkRobots gives out again the sitemaps that the robots.txt of a URL's origin names, and reports whether the slot took them.
func (p *Pool) RelinkRobots(ctx context.Context, e *storage.Entry, epoch storage.Epoch, policy *scheduler.Policy) bool {
	slot := e.URL.Slot()
	stored := p.Store.Origin(slot, e.URL.Origin()).Robots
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
