package scheduler

import (
	"time"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Editor changes a slot on behalf of anything but a task. It is valid during Frontier.Edit.
type Editor struct{ b *batch }

// Receipt says that an edit is safe once the slot, in this epoch, is committed up to Seq.
type Receipt struct {
	Epoch storage.Epoch
	Seq   storage.Seq
}

// Edit makes one record of what edit does, if the slot is open in that epoch and not sealed.
func (f *Frontier) Edit(id weburl.Slot, epoch storage.Epoch, now time.Time, edit func(Editor)) (Receipt, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.writable(id, epoch)
	if s == nil {
		return Receipt{}, false
	}
	b := f.newBatch(s, now)
	edit(Editor{b})
	b.commit()
	return Receipt{s.epoch, f.store.Marks(id).Head}, true
}

// AddLinks takes in links for this slot, and puts those for others in its outbox.
func (e Editor) AddLinks(links []storage.Link) { e.b.addLinks(links) }

// Delivered takes parcels out of the outbox.
func (e Editor) Delivered(parcels []storage.LinkBatchID) { e.b.Delivered = parcels }

// Progress changes the slot's account of the orders it has carried out.
func (e Editor) Progress(change func(*storage.Progress)) {
	progress := e.b.f.store.Summary(e.b.slot.id).Progress
	change(&progress)
	e.b.Progress = &progress
}

// Relinked notes that a page has given out its links as of was. It stays stale if it has changed since.
func (e Editor) Relinked(was *storage.Entry) {
	if now := e.b.entry(was.URL); now.Flags&storage.Stale != 0 && now.Link == was.Link && now.State != storage.Queued {
		now.Flags &^= storage.Stale
		e.b.set(now)
	}
}

// Rejudge gives a skipped URL the verdict of the present rules. Its host's robots.txt gets a new say too.
func (e Editor) Rejudge(u weburl.URL) {
	entry := e.b.entry(u)
	if entry.State == storage.Skipped && entry.Cause != CauseDeleted && entry.Cause != CauseNoHTTPS && e.b.verdict(&entry).Cause != entry.Cause {
		e.b.judge(entry)
	}
}

// Revisit queues a URL again that was stored, had failed, or was kept out by robots.txt.
func (e Editor) Revisit(u weburl.URL) {
	b := e.b
	entry := b.entry(u)
	if entry.Page == 0 && entry.State != storage.Failed && entry.Cause != CauseRobots {
		return
	}
	forbidden := entry.Cause == CauseRobots
	entry.Tries = 0
	if entry.Flags&storage.CookieSet != 0 { // the cookie may have to be got again
		entry.Hops, entry.Flags = 0, entry.Flags&^storage.CookieSet
	}
	b.queue(entry)
	e.forgive(u, forbidden)
}

// forgive gives a URL's origin a new start if we had given up on it, or if its robots.txt stands in the way and may have changed.
func (e Editor) forgive(u weburl.URL, forbidden bool) {
	b := e.b
	o := b.f.storedOrigin(b.slot, u.Origin())
	if o.GaveUp == "" && (!forbidden || !olderThan(o.RobotsAt, time.Minute, b.now)) {
		return
	}
	o = storage.Origin{Name: o.Name, Answered: o.Answered}
	b.f.record(b.slot, &storage.Change{Origin: &o}, b.now)
	if h := b.slot.hosts[u.Host()]; h != nil {
		inMemory := b.f.originOf(h, o.Name)
		inMemory.Origin, inMemory.session = o, session{}
	}
}

// Delete erases every version of a page. Links to it do not fetch it again.
func (e Editor) Delete(u weburl.URL) {
	for v := range e.b.f.store.Versions(u) {
		e.b.Erased = append(e.b.Erased, storage.Version{URL: u, Seq: v.Seq})
	}
	entry := e.b.entry(u)
	entry.State, entry.Cause, entry.Detail = storage.Skipped, CauseDeleted, "removed by `crawler pages delete`"
	entry.Page, entry.Flags = 0, entry.Flags&^(storage.Stale|storage.Redirects)
	e.b.set(entry)
}

// Discard erases a response that cannot be read. If it was its URL's latest, that is fetched again.
func (e Editor) Discard(v storage.Version) {
	e.b.Erased = append(e.b.Erased, v)
	if entry := e.b.entry(v.URL); entry.Page == v.Seq {
		e.b.queueAsPage(entry)
	}
}

// Promote fetches again what was kept only for its links, as its type is now wanted.
func (e Editor) Promote(u weburl.URL) {
	if entry := e.b.entry(u); entry.Flags&storage.Auxiliary != 0 {
		e.b.queueAsPage(entry)
	}
}

// AddSeeds takes in seeds of this slot. One that had failed or was deleted is tried again.
func (e Editor) AddSeeds(seeds []storage.Link) {
	for i := range seeds {
		switch entry := e.b.entry(seeds[i].URL); {
		case entry.State == storage.Failed:
			e.Revisit(entry.URL)
		case entry.Cause == CauseDeleted || entry.Cause == CauseNoHTTPS:
			e.b.queue(entry)
		case entry.State == storage.Unknown:
			e.forgive(entry.URL, false)
		}
		e.b.admit(&seeds[i])
	}
}
