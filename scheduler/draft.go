package scheduler

import (
	"sync"
	"time"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

const (
	// linkBatchLength bounds a link batch, so that outboxes drain in small steps.
	linkBatchLength = 256
	// keptEntries bounds what is reused, as clearing a map takes as long as it has ever been large.
	keptEntries = 64
)

// draft builds one record, under its slot's lock.
type draft struct {
	storage.Change
	slot      *slot
	now       time.Time
	position  map[weburl.URL]int  // in Entries
	lastBatch map[weburl.Slot]int // the last in LinkBatches for each target
	newHosts  map[string]bool     // whether each host that is new in this record was let in
	under     map[string]int      // hosts let in by this record, by domain
}

var drafts = sync.Pool{New: func() any { return new(draft) }}

// newDraft returns an empty draft, which must be released.
func (s *slot) newDraft(now time.Time) *draft {
	d := drafts.Get().(*draft)
	d.slot, d.now = s, now
	return d
}

func (d *draft) release() {
	if len(d.Entries) > keptEntries {
		d.Entries, d.position = nil, nil
	}
	clear(d.position)
	*d = draft{Change: storage.Change{Entries: d.Entries[:0]}, position: d.position}
	drafts.Put(d)
}

// seq is the number that the record will have.
func (d *draft) seq() storage.Seq { return d.slot.f.store.Marks(d.slot.id).Head + 1 }

func (d *draft) entry(u weburl.URL) storage.Entry {
	if at, changed := d.position[u]; changed {
		return d.Entries[at]
	}
	return d.slot.f.store.Entry(d.slot.id, u)
}

func (d *draft) set(e storage.Entry) {
	if at, changed := d.position[e.URL]; changed {
		d.Entries[at] = e
		return
	}
	if d.position == nil {
		d.position = map[weburl.URL]int{}
	}
	d.position[e.URL] = len(d.Entries)
	d.Entries = append(d.Entries, e)
}

func (d *draft) queue(e storage.Entry) {
	e.State, e.Cause, e.Detail, e.Rank = storage.Queued, "", "", d.slot.policy.Rank(&e)
	d.set(e)
}

// queueAsPage fetches again what was stored as a mere sitemap or links-only page, as it may be a page after all.
func (d *draft) queueAsPage(e storage.Entry) {
	e.Page, e.Flags = 0, e.Flags&^(storage.Auxiliary|storage.Stale)
	d.queue(e)
}

// commit appends the record, unless it would say nothing.
func (d *draft) commit() {
	if d.Host != nil || d.Origin != nil || d.Progress != nil || len(d.Entries)+len(d.LinkBatches)+len(d.Delivered)+len(d.Erased) > 0 {
		d.slot.record(&d.Change, d.now)
	}
}

// addLinks admits the links of this slot, and puts the others in its outbox.
func (d *draft) addLinks(links []storage.Link) {
	for i := range links {
		to := links[i].URL.Slot()
		if to == d.slot.id {
			d.admit(&links[i])
			continue
		}
		at, begun := d.lastBatch[to]
		if !begun || len(d.LinkBatches[at].Links) == linkBatchLength {
			if d.lastBatch == nil {
				d.lastBatch = map[weburl.Slot]int{}
			}
			at, d.lastBatch[to] = len(d.LinkBatches), len(d.LinkBatches)
			d.LinkBatches = append(d.LinkBatches, storage.LinkBatch{LinkBatchID: storage.LinkBatchID{To: to}})
		}
		d.LinkBatches[at].Links = append(d.LinkBatches[at].Links, links[i])
	}
}
