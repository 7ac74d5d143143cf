package scheduler

import (
	"time"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

const (
	// parcelLength bounds a parcel, so that outboxes drain in small steps.
	parcelLength = 256
	// keptEntries bounds what is reused, as clearing a map takes as long as it has ever been large.
	keptEntries = 64
)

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

// newBatch ends the last batch, and reuses its memory.
func (f *Frontier) newBatch(s *slot, now time.Time) *batch {
	b := &f.batch
	if len(b.Entries) > keptEntries {
		b.Entries, b.position = nil, nil
	}
	clear(b.position)
	*b = batch{Change: storage.Change{Entries: b.Entries[:0]}, f: f, slot: s, now: now, position: b.position}
	return b
}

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

// queueAsPage fetches again what was stored as a mere sitemap or passage, as it may be a page after all.
func (b *batch) queueAsPage(e storage.Entry) {
	e.Page, e.Flags = 0, e.Flags&^(storage.Auxiliary|storage.Stale)
	b.queue(e)
}

// commit appends the record, unless it would say nothing.
func (b *batch) commit() {
	if b.Host != nil || b.Origin != nil || b.Progress != nil || len(b.Entries)+len(b.LinkBatches)+len(b.Delivered)+len(b.Erased) > 0 {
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
		if !begun || len(b.LinkBatches[at].Links) == parcelLength {
			if b.parcel == nil {
				b.parcel = map[weburl.Slot]int{}
			}
			at, b.parcel[to] = len(b.LinkBatches), len(b.LinkBatches)
			b.LinkBatches = append(b.LinkBatches, storage.LinkBatch{LinkBatchID: storage.LinkBatchID{To: to}})
		}
		b.LinkBatches[at].Links = append(b.LinkBatches[at].Links, links[i])
	}
}
