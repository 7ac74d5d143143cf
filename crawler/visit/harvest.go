package visit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"crawler/crawler/links"
	"crawler/crawler/sitemap"
	"crawler/scheduler"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// harvest is the links of one answer that are worth recording.
type harvest struct {
	pool   *Pool
	setup  *setup
	policy *scheduler.Policy
	from   storage.Link
	slot   weburl.Slot
	// salt ties the cache of seen links to one log: a link may be dropped only if an
	// earlier record of this slot, which this page cannot outlive, has it.
	salt uint64

	links    []storage.Link
	keys     map[uint64]bool // of the references met, and whether repeats of each may be dropped
	widens   weburl.URL
	likeness storage.Digest
	noIndex  bool

	cause, detail string
}

func (h *harvest) reset(p *Pool, s *setup, policy *scheduler.Policy, from storage.Link, epoch storage.Epoch) {
	if h.keys == nil || len(h.keys) > 256 { // clearing takes as long as the map has ever been large
		h.keys = map[uint64]bool{}
	}
	clear(h.keys)
	slot := from.URL.Slot()
	*h = harvest{pool: p, setup: s, policy: policy, from: from, slot: slot, links: h.links[:0], keys: h.keys,
		salt: policy.Generation<<40 ^ uint64(epoch)<<12 ^ uint64(slot)<<2}
}

// remember lets later pages drop the references of this one, which is now recorded.
func (h *harvest) remember() {
	for key, settled := range h.keys {
		if settled {
			h.pool.seen.Add(key, h.policy.DepthThatCounts(h.from.Depth))
		}
	}
}

// add completes a link to u, and keeps it if it is worth an entry.
func (h *harvest) add(u weburl.URL, l storage.Link) {
	l.URL, l.Referrer = scope.Clip(h.setup.params.Strip(u)), h.from.URL
	if h.policy.Notes(&l) && (l.URL.Host() == h.from.URL.Host() || !h.pool.Delivered(&l, h.policy)) {
		h.links = append(h.links, l)
	}
}

func (h *harvest) addResolved(ref string, l storage.Link) {
	if u, err := h.from.URL.Resolve(ref); err == nil {
		h.add(u, l)
	}
}

func redirectOf(page *storage.Page) weburl.URL {
	if page.Status/100 != 3 || page.Status == http.StatusNotModified {
		return ""
	}
	if location := page.FirstHeader("Location"); location != "" {
		target, _ := page.URL.Resolve(location)
		return target
	}
	return ""
}

// gather finds the links of an answer, fresh or stored.
func (r *reader) gather(page *storage.Page, body []byte) {
	h := &r.harvest
	switch target := redirectOf(page); {
	case target != "":
		// The target stands in for its source: same depth, same roles.
		l := storage.Link{Flags: h.from.Flags & (storage.Roles | storage.CookieSet), Depth: h.from.Depth, Hops: h.from.Hops + 1, Barren: h.from.Barren}
		if h.add(target, l); l.Flags&storage.AsSeed != 0 && l.Hops <= scope.MaxHops && !h.policy.Area.Contains(target) {
			h.widens = target
		}
	case page.Status/100 != 2:
	case page.Kind == storage.KindSitemap:
		h.gatherSitemap(body)
	default:
		r.gatherPage(page, body)
	}
}

func (r *reader) gatherPage(page *storage.Page, body []byte) {
	h := &r.harvest
	found := r.scanner.Scan(
		links.Document{URL: page.URL, ContentType: page.ContentType, Refresh: page.FirstHeader("Refresh"), RobotsTags: page.Header("X-Robots-Tag"), Body: body},
		links.Options{Assets: h.setup.Assets, Agent: h.policy.Agent, MaxLinks: h.setup.MaxLinks})
	if h.noIndex = found.NoIndex; found.TooMany {
		h.tooManyLinks()
	}
	if len(found.Refs) == 0 {
		return
	}
	// What is only an asset gives out its own assets, and those only so far.
	wanted, hops := links.Page|links.Asset, 0
	if !h.policy.Expands(&h.from) {
		wanted, hops = links.Asset, h.from.Hops+1
	}
	brought, year := r.novelty(page, body), time.Now().Year()
	for _, ref := range found.Refs {
		kind := ref.Kind & wanted
		if kind == 0 {
			continue
		}
		key := found.Base.Key(h.salt|uint64(kind), ref.Text)
		if h.pool.seen.Skip(key, h.policy.DepthThatCounts(h.from.Depth)) {
			continue
		}
		if _, met := h.keys[key]; met {
			continue
		}
		u, err := found.Base.Resolve(ref.Text)
		if h.keys[key] = true; err != nil {
			continue
		}
		l := storage.Link{Depth: h.from.Depth + 1, Hops: hops}
		if kind&links.Asset != 0 {
			l.Flags |= storage.AsAsset
		}
		if kind&links.Page != 0 {
			l.Flags |= storage.AsPage
			l.Barren = scope.Barren(&h.from, brought, u, year)
		}
		h.keys[key] = scope.Settled(&l)
		h.add(u, l)
	}
}

func (h *harvest) tooManyLinks() {
	h.cause, h.detail = "max-links", fmt.Sprintf("stored, but only its first %d links (--max-links) were followed", h.setup.MaxLinks)
}

func (h *harvest) gatherSitemap(body []byte) {
	if !h.setup.Sitemaps {
		return
	}
	var base weburl.Base
	base.Reset(h.from.URL, nil, "")
	err := sitemap.Read(bytes.NewReader(body), h.setup.MaxDecoded, func(e sitemap.Entry) bool {
		if len(h.links) >= h.setup.MaxLinks {
			h.tooManyLinks()
			return false
		}
		switch u, err := base.Resolve([]byte(e.Location)); {
		case err != nil:
		case e.Sitemap:
			h.add(u, storage.Link{Flags: storage.AsSitemap, Depth: h.from.Depth, Hops: h.from.Hops + 1})
		case h.policy.Area.Contains(u):
			h.add(u, storage.Link{Flags: storage.AsPage, Depth: h.from.Depth + 1})
		}
		return true
	})
	if err != nil {
		h.cause, h.detail = "sitemap", err.Error()
	}
}

// Relink gives out the links of a stored answer again, under the given policy. If
// it is a seed's redirect out of the scope, Relink returns the target.
func (p *Pool) Relink(ctx context.Context, e *storage.Entry, epoch storage.Epoch, policy *scheduler.Policy) (widens weburl.URL, recorded bool) {
	slot := e.URL.Slot()
	page, err := p.Store.ReadPage(ctx, slot, e.Page)
	if errors.Is(err, storage.ErrDamaged) {
		// Its links are to be had only by fetching it again.
		_, recorded = p.Frontier.Edit(slot, epoch, time.Now(), func(edit scheduler.Editor) { edit.Replace(e.URL) })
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
	if page.Kind == storage.KindSitemap || links.Readable(page.ContentType, h.setup.Assets) {
		body, _ = r.decode(page, int(h.setup.MaxDecoded))
	}
	r.gather(page, body)
	if _, recorded = p.Frontier.Edit(slot, epoch, time.Now(), func(edit scheduler.Editor) { edit.AddLinks(h.links) }); recorded {
		h.remember()
	}
	return h.widens, recorded
}
