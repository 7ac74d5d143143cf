package scheduler

import (
	"fmt"
	"math"
	"time"

	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// parcelLength bounds a parcel, so that outboxes drain in small steps.
const parcelLength = 256

// batch builds one record for a slot, under the frontier's lock.
type batch struct {
	storage.Change
	f        *Frontier
	slot     *slot
	now      time.Time
	position map[weburl.URL]int  // in Entries
	parcel   map[weburl.Slot]int // the last in Parcels for each target
	newHosts map[string]bool     // whether each host that is new in this record was let in
	under    map[string]int      // hosts let in by this record, by domain
}

func (f *Frontier) newBatch(s *slot, now time.Time) *batch { return &batch{f: f, slot: s, now: now} }

// seq is the number that the record will have.
func (b *batch) seq() storage.Seq { return b.f.store.Marks(b.slot.id).Head + 1 }

func (b *batch) entry(u weburl.URL) storage.Entry {
	if at, changed := b.position[u]; changed {
		return b.Entries[at]
	}
	return b.f.store.Entry(b.slot.id, u)
}

func (b *batch) set(e storage.Entry) {
	if at, changed := b.position[e.URL]; changed {
		b.Entries[at] = e
		return
	}
	if b.position == nil {
		b.position = map[weburl.URL]int{}
	}
	b.position[e.URL] = len(b.Entries)
	b.Entries = append(b.Entries, e)
}

func (b *batch) queue(e storage.Entry) {
	e.State, e.Cause, e.Detail, e.Rank = storage.Queued, "", "", b.f.policy.Rank(&e)
	b.set(e)
}

// queueAsPage fetches again what was stored as a mere sitemap, as it may be a page after all.
func (b *batch) queueAsPage(e storage.Entry) {
	e.Page, e.Flags = 0, e.Flags&^(storage.Auxiliary|storage.Stale)
	b.queue(e)
}

// commit appends the record, unless it would say nothing.
func (b *batch) commit() {
	if b.Host != nil || b.Origin != nil || b.Progress != nil || len(b.Entries)+len(b.Parcels)+len(b.Delivered)+len(b.Erased) > 0 {
		b.f.record(b.slot, &b.Change, b.now)
	}
}

// addLinks admits the links of this slot, and puts the others in its outbox.
func (b *batch) addLinks(links []storage.Link) {
	for i := range links {
		to := links[i].URL.Slot()
		if to == b.slot.id {
			b.admit(&links[i])
			continue
		}
		at, begun := b.parcel[to]
		if !begun || len(b.Parcels[at].Links) == parcelLength {
			if b.parcel == nil {
				b.parcel = map[weburl.Slot]int{}
			}
			at, b.parcel[to] = len(b.Parcels), len(b.Parcels)
			b.Parcels = append(b.Parcels, storage.Parcel{ParcelID: storage.ParcelID{To: to}})
		}
		b.Parcels[at].Links = append(b.Parcels[at].Links, links[i])
	}
}

// admit takes in what a link adds to what is known of its URL. Admitting a link twice is harmless.
func (b *batch) admit(l *storage.Link) {
	e := b.entry(l.URL)
	onlySitemap := e.OnlySitemap()
	newRole := l.Flags&storage.Roles&^e.Flags != 0
	nearer := l.Depth < e.Depth && (b.f.policy.MaxDepth >= 0 || e.Page == 0)
	if e.State == storage.Unknown {
		e.Link = *l
	} else if newRole || nearer {
		if e.Flags |= l.Flags & storage.Roles; nearer {
			e.Depth, e.Referrer = l.Depth, l.Referrer
		}
		if e.Page != 0 {
			e.Flags |= storage.Stale
		}
	}
	switch {
	case e.State == storage.Unknown:
		b.judge(e)
	case newRole && onlySitemap && e.Flags&storage.Auxiliary != 0:
		b.queueAsPage(e)
	case e.State == storage.Skipped && skippedByRules(&e):
		e.Hops, e.Barren = min(e.Hops, l.Hops), min(e.Barren, l.Barren)
		if b.verdict(&e).Cause == "" || newRole || nearer {
			b.judge(e)
		}
	case e.State == storage.Queued && (newRole || nearer || e.Mentions < scope.MaxMentions):
		e.Mentions++
		b.queue(e)
	case e.State == storage.Stored && e.Flags&(storage.Redirects|storage.CookieSet) == storage.Redirects && l.Flags&storage.CookieSet != 0:
		// A chain of redirects has set a cookie and come back: the answer may differ now. Once only.
		e.Flags |= storage.CookieSet
		e.Hops = l.Hops
		b.queue(e)
	case newRole || nearer:
		b.set(e)
	}
}

// skippedByRules tells a skip that other rules or another link could undo from one that takes a request.
func skippedByRules(e *storage.Entry) bool {
	switch e.Cause {
	case CauseRobots, CauseUnwantedType, CauseDeleted, CauseNoHTTPS:
		return false
	}
	return true
}

func (b *batch) judge(e storage.Entry) {
	if v := b.verdict(&e); v.Cause != "" {
		e.State, e.Cause, e.Detail = storage.Skipped, v.Cause, v.Detail
		b.set(e)
	} else {
		b.queue(e)
	}
}

func (b *batch) verdict(e *storage.Entry) scope.Verdict {
	p := b.f.policy
	if v := p.Judge(&e.Link); v.Cause != "" {
		return v
	}
	if e.Cause == CauseHostLimit && p.MaxPagesPerHost > 0 {
		if counts, _ := b.f.store.HostCounts(b.slot.id, e.URL.Host()); counts.Pages >= p.MaxPagesPerHost {
			return scope.Verdict{Cause: e.Cause, Detail: e.Detail}
		}
	}
	if p.Traps && p.MaxSubdomains > 0 && e.Flags&storage.AsSeed == 0 && !b.roomForHost(e.URL.Host()) {
		return scope.Verdict{Cause: scope.Trap, Detail: fmt.Sprintf("the domain has more hosts than --max-subdomains %d", p.MaxSubdomains)}
	}
	return scope.Verdict{}
}

// roomForHost ends wildcard subdomains. Hosts fall evenly into slots, so each
// slot can hold a domain to its share with no word from the others. The share
// has room for chance, so that a domain under the limit loses no host.
func (b *batch) roomForHost(name string) bool {
	if b.slot.hosts[name] != nil {
		return true
	}
	if room, decided := b.newHosts[name]; decided {
		return room
	}
	if c, _ := b.f.store.HostCounts(b.slot.id, name); c.Pages+c.Queued+c.Failed > 0 {
		return true
	}
	domain := weburl.Domain(name)
	if domain == name {
		return true
	}
	if b.newHosts == nil {
		b.newHosts, b.under = map[string]bool{}, map[string]int{}
	}
	mean := float64(b.f.policy.MaxSubdomains) / weburl.Slots
	share := int(mean+5*math.Sqrt(mean)) + 3
	room := b.under[domain]+b.f.store.Subdomains(b.slot.id, domain, share) < share
	if b.newHosts[name] = room; room {
		b.under[domain]++
	}
	return room
}
