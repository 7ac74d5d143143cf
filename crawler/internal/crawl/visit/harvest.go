package visit

import (
	"fmt"
	"slices"
	"time"

	"crawler/crawler/config"
	"crawler/crawler/internal/content/links"
	"crawler/scheduler"
	"crawler/scheduler/scope"
	"crawler/scheduler/trap"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// meanLinkSize bounds, with --max-links, the memory that short references can take by resolving against a long base.
const meanLinkSize = 256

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

	links     []storage.Link
	size      int             // of their URLs
	refKeys   []uint64        // by reference
	linkKeys  []uint64        // by link, on a page
	keys      map[uint64]bool // of the references met, and whether repeats of each may be dropped
	widens    weburl.URL      // the folder that a seed adds to the scope
	refresh   weburl.URL      // where a seed that is only a refresh leads
	pageLinks int             // how many the page has
	logsOut   bool            // one of them does
	finding   trap.Finding
	noIndex   bool
	noFollow  bool
	setCookie bool
	inDOM     bool // the links are those of a rendered page

	cause, detail string
}

func (h *harvest) reset(p *Pool, s *setup, policy *scheduler.Policy, from storage.Link, epoch storage.Epoch) {
	if h.keys == nil || len(h.keys) > 256 { // clearing takes as long as the map has ever been large
		h.keys = map[uint64]bool{}
	}
	clear(h.keys)
	slot := from.URL.Slot()
	*h = harvest{pool: p, setup: s, policy: policy, from: from, slot: slot, links: h.links[:0], refKeys: h.refKeys[:0], linkKeys: h.linkKeys[:0],
		keys: h.keys, salt: p.seen.Salt ^ policy.RulesVersion<<40 ^ uint64(epoch)<<13 ^ uint64(slot)<<3}
}

// remember lets later pages drop the references of this one, which is now recorded.
func (h *harvest) remember() {
	for key, repeatable := range h.keys {
		if repeatable {
			h.pool.seen.Add(key, h.policy.DepthThatCounts(h.from.Depth))
		}
	}
}

// add is keep for a URL that may have parameters to drop. An asset keeps them, as an archive must have it at the URL that its page asks for.
func (h *harvest) add(u weburl.URL, l storage.Link) bool {
	if l.Flags&storage.AsAsset == 0 {
		u = h.setup.params.Strip(u.Document()).WithRoute(string(u))
	}
	return h.keep(u, l)
}

// keep completes a link to u, and reports whether it is worth an entry.
func (h *harvest) keep(u weburl.URL, l storage.Link) bool {
	l.URL, l.Referrer = scope.Clip(u), h.from.URL
	h.links = append(h.links, l)
	kept := &h.links[len(h.links)-1] // the address of l would put it on the heap
	worth := h.policy.Notes(kept) && (l.URL.Host() == h.from.URL.Host() || !h.pool.Delivered(kept, h.policy))
	if worth {
		h.size += len(u)
	} else {
		h.links = h.links[:len(h.links)-1]
	}
	return worth
}

// gather finds the links of an answer, fresh or stored.
func (r *reader) gather(page *storage.Page, body []byte) {
	h := &r.harvest
	switch target := page.RedirectsTo(); {
	case target != "":
		h.gatherRedirect(target)
	case page.Status/100 != 2:
	case page.Kind == storage.KindSitemap:
		h.gatherSitemap(body)
	default:
		r.gatherPage(page, body)
	}
}

func (h *harvest) gatherRedirect(target weburl.URL) {
	// The target stands in for its source: same depth, same roles.
	l := storage.Link{Flags: h.from.Flags&(storage.Roles|storage.CookieSet) | storage.Redirected, Depth: h.from.Depth, Hops: h.from.Hops + 1}
	if l.Flags&storage.AsSeed != 0 && scope.Narrows(&h.from, target) {
		l.Flags |= storage.Narrow
	}
	if l.Flags&storage.Listed != 0 && !scope.OneSite(h.from.URL, target) {
		l.Flags &^= storage.Listed
	}
	if h.setCookie {
		l.Flags |= storage.CookieSet
	}
	// A server that insists on a parameter gets it, unless a new cookie may take its place.
	if stripped := h.setup.params.Strip(target); l.Flags&storage.AsAsset == 0 &&
		(stripped != h.from.URL || h.setCookie && h.from.Flags&storage.CookieSet == 0) {
		target = stripped
	}
	l.Trail = trap.Redirected(&h.from, target)
	h.keep(target, l)
}

func (r *reader) gatherPage(page *storage.Page, body []byte) {
	h := &r.harvest
	signedIn := h.setup.logins.SignIn(page.URL)
	found := r.scanner.Scan(
		links.Document{URL: page.URL, ContentType: page.ContentType, Refresh: page.FirstHeader("Refresh"), RobotsTags: page.Header("X-Robots-Tag"), Body: body},
		links.Options{Assets: h.setup.Assets.Wanted(), Labels: signedIn, Routes: h.inDOM, Agent: h.policy.Agent, MaxLinks: h.setup.MaxLinks})
	h.noIndex, h.noFollow = found.NoIndex, found.NoFollow
	if found.TooMany {
		h.tooManyLinks(h.setup.MaxLinks)
	}
	if signedIn {
		h.readLabels(&found)
	}
	// What is only an asset gives out its own assets, and those only so far.
	wanted, hops := links.Page|links.Asset|links.Acts, 0
	if !h.policy.Expands(&h.from) {
		wanted, hops = links.Asset, h.from.Hops+1
	}
	for _, ref := range found.Refs {
		h.pageLinks += int(ref.Kind & links.Page)
		h.refKeys = append(h.refKeys, found.Key(h.salt^uint64(ref.Kind&wanted), ref))
	}
	h.pool.seen.Warm(h.refKeys)
	for i, ref := range found.Refs {
		kind, key := ref.Kind&wanted, h.refKeys[i]
		if kind == 0 || h.pool.seen.Skip(key, h.policy.DepthThatCounts(h.from.Depth)) {
			continue
		}
		if _, met := h.keys[key]; met {
			continue
		}
		u, err := found.Resolve(ref)
		h.keys[key] = true
		if err != nil {
			continue
		}
		l := storage.Link{Flags: h.flagsOf(u, kind, found.NoFollow), Depth: h.from.Depth + 1, Hops: hops}
		// An asset that is foreign to this page may be another's own.
		h.keys[key] = scope.Repeatable(&l) && (kind&links.Asset == 0 || l.Flags&storage.AsAsset != 0)
		if l.Flags != 0 && h.add(u, l) {
			h.linkKeys = append(h.linkKeys, key)
		}
		if h.full() {
			delete(h.keys, key)
			break
		}
	}
	h.trace(body)
	if h.from.Flags&storage.AsSeed != 0 {
		h.placeSeed(page, &found)
	}
	if h.widens != "" { // what seems to leave the scope may be in it soon, and the page gives out its links again then
		h.links = slices.DeleteFunc(h.links, func(l storage.Link) bool { return h.policy.Checks(&l) })
	}
	if found.DefaultIcon && hops == 0 {
		h.keep(weburl.URL(page.URL.Origin()+"/favicon.ico"), storage.Link{Flags: storage.AsAsset, Depth: h.from.Depth + 1})
	}
}

// flagsOf says how a link of a page reaches its URL. With no flag, it is not to be followed at all.
func (h *harvest) flagsOf(u weburl.URL, kind links.Kind, noFollow bool) (flags storage.Flags) {
	if kind&links.Asset != 0 && (h.setup.Assets == config.AllAssets || weburl.Domain(u.Host()) == weburl.Domain(h.from.URL.Host())) {
		flags |= storage.AsAsset
	}
	if kind&links.Page != 0 {
		flags |= storage.AsPage
		if noFollow && h.policy.ObeyNoFollow {
			flags |= storage.NoFollow
		}
		if kind&links.Acts != 0 && h.policy.SkipActions {
			flags |= storage.Acts
		}
	}
	return flags
}

// trace gives the links of a page their trails.
func (h *harvest) trace(body []byte) {
	if !h.policy.Traps || len(h.links) == 0 && h.from.Trail == (storage.Trail{}) {
		return
	}
	page := trap.Page{Link: h.from, Body: body, Year: time.Now().Year(), Past: h}
	h.finding = page.Trace(h.links)
	for i := range h.links {
		if trap.Suspect(h.links[i].Trail) {
			h.keys[h.linkKeys[i]] = false
		}
	}
}

// FirstLike implements trap.Past, as does KnownBefore.
func (h *harvest) FirstLike(host string, likeness storage.Digest) weburl.URL {
	return h.pool.Store.Lookup(h.slot).FirstWithBody(host, likeness)
}

func (h *harvest) KnownBefore(u, referrer weburl.URL) bool {
	e := h.pool.Store.Entry(h.slot, u)
	return e.State != storage.Unknown && e.Referrer != referrer
}

// full reports whether the links take all the room that they may.
func (h *harvest) full() bool {
	full := len(h.links) > h.setup.MaxLinks || h.size > max(h.setup.MaxLinks*meanLinkSize, 1<<20)
	if full {
		h.links = h.links[:len(h.links)-1]
		h.tooManyLinks(len(h.links))
	}
	return full
}

func (h *harvest) tooManyLinks(taken int) {
	h.cause, h.detail = "max-links", fmt.Sprintf("stored, but only its first %d links (--max-links) were followed", taken)
}
