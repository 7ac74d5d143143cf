package scheduler

import (
	"time"

	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Editor changes a slot on behalf of anything but a task. It is valid during Frontier.Edit.
type Editor struct{ d *draft }

// Receipt says that an edit is safe once the slot, in this epoch, is committed up to Seq.
type Receipt struct {
	Epoch storage.Epoch
	Seq   storage.Seq
}

// Edit makes one record of what edit does, if the slot is open in that epoch and not sealed.
func (f *Frontier) Edit(id weburl.Slot, epoch storage.Epoch, now time.Time, edit func(Editor)) (r Receipt, recorded bool) {
	recorded = f.whileOpen(id, epoch, func(s *slot) {
		d := s.newDraft(now)
		defer d.release()
		edit(Editor{d})
		d.commit()
		r = Receipt{s.epoch, f.store.Marks(id).Head}
	})
	return r, recorded
}

// AddLinks takes in links for this slot, and puts those for others in its outbox.
func (e Editor) AddLinks(links []storage.Link) { e.d.addLinks(links) }

// Delivered takes link batches out of the outbox.
func (e Editor) Delivered(ids []storage.LinkBatchID) { e.d.Delivered = ids }

// Progress changes the slot's account of the commands it has carried out.
func (e Editor) Progress(change func(*storage.Progress)) {
	progress := e.d.slot.f.store.Summary(e.d.slot.id).Progress
	change(&progress)
	e.d.Progress = &progress
}

// Relinked notes that a page has given out its links as of was. It stays stale if it has changed since.
func (e Editor) Relinked(was *storage.Entry) {
	if now := e.d.entry(was.URL); now.Flags&storage.Stale != 0 && now.Link == was.Link && now.State != storage.Queued {
		now.Flags &^= storage.Stale
		e.d.set(now)
	}
}

// Rejudge gives a skipped URL the verdict of the present rules. Its host's robots.txt gets a new say too.
func (e Editor) Rejudge(u weburl.URL) {
	entry := e.d.entry(u)
	if entry.State == storage.Skipped && entry.Cause != CauseDeleted && entry.Cause != CauseNoHTTPS && e.d.verdict(&entry).Cause != entry.Cause {
		e.d.judge(entry)
	}
}

// Revisit queues a URL again that was stored, had failed, was checked, or was kept out by robots.txt.
func (e Editor) Revisit(u weburl.URL) {
	d := e.d
	entry := d.entry(u)
	if entry.Page == 0 && entry.State != storage.Failed && entry.Cause != CauseRobots && entry.Cause != CauseChecked {
		return
	}
	forbidden := entry.Cause == CauseRobots
	entry.Tries = 0
	if entry.Flags&storage.CookieSet != 0 { // the cookie may have to be got again
		entry.Hops, entry.Flags = 0, entry.Flags&^storage.CookieSet
	}
	d.queue(entry)
	e.forgive(u, forbidden)
}

// forgive gives a URL's origin a new start if we had given up on it, or if its robots.txt stands in the way and may have changed.
func (e Editor) forgive(u weburl.URL, forbidden bool) {
	d := e.d
	o := d.slot.storedOrigin(u.Origin())
	if o.GaveUp == "" && (!forbidden || !olderThan(o.RobotsAt, time.Minute, d.now)) {
		return
	}
	o = storage.Origin{Name: o.Name, Answered: o.Answered}
	d.slot.record(&storage.Change{Origin: &o}, d.now)
	if h := d.slot.hosts[u.Host()]; h != nil {
		inMemory := d.slot.originOf(h, o.Name)
		inMemory.Origin, inMemory.session = o, session{}
	}
}

// Delete erases every version of a page. Links to it do not fetch it again.
func (e Editor) Delete(u weburl.URL) { e.delete(u, "removed by `crawler pages delete`") }

// deletedWithAll is the detail of a page that Empty has deleted.
const deletedWithAll = "removed by `crawler pages delete --all`"

// Empty is Delete when all pages go. Links fetch the page again once the policy is no longer Emptied.
func (e Editor) Empty(u weburl.URL) { e.delete(u, deletedWithAll) }

// Unseed makes a URL stop acting as a seed.
func (e Editor) Unseed(u weburl.URL) {
	if entry := e.d.entry(u); entry.Flags&storage.AsSeed != 0 {
		entry.Flags &^= storage.AsSeed | storage.Narrow | storage.Bare
		e.d.set(entry)
	}
}

func (e Editor) delete(u weburl.URL, detail string) {
	for v := range e.d.slot.f.store.Versions(u) {
		e.d.Erased = append(e.d.Erased, storage.Version{URL: u, Seq: v.Seq})
	}
	entry := e.d.entry(u)
	entry.State, entry.Cause, entry.Detail = storage.Skipped, CauseDeleted, detail
	entry.Page, entry.Flags = 0, entry.Flags&^(storage.Stale|storage.Redirects)
	e.d.set(entry)
}

// Discard erases a response that cannot be read. If it was its URL's latest, that is fetched again.
func (e Editor) Discard(v storage.Version) {
	e.d.Erased = append(e.d.Erased, v)
	if entry := e.d.entry(v.URL); entry.Page == v.Seq {
		e.d.queueAsPage(entry)
	}
}

// Promote fetches again what was kept only for its links, as its type is now wanted.
func (e Editor) Promote(u weburl.URL) {
	if entry := e.d.entry(u); entry.Flags&storage.Auxiliary != 0 {
		e.d.queueAsPage(entry)
	}
}

// AddSeeds takes in seeds of this slot. One that had failed or was deleted is tried again.
func (e Editor) AddSeeds(seeds []storage.Link) {
	for i := range seeds {
		switch entry := e.d.entry(seeds[i].URL); {
		case entry.State == storage.Failed:
			e.Revisit(entry.URL)
		case entry.Cause == CauseDeleted || entry.Cause == CauseNoHTTPS:
			e.d.queue(entry)
		case entry.State == storage.Unknown:
			e.forgive(entry.URL, false)
		}
		e.d.admit(&seeds[i])
	}
}

// Refused reports whether other settings might get more out of a URL. With another
// login, that goes for seeds and redirects too, as they may have led to the login page.
func Refused(e *storage.Entry, newLogin bool) bool {
	switch e.Cause {
	case CauseRobots, CauseNoHTTPS, CauseLogin, "http-401", "http-403", "http-407", "truncated":
		return true
	}
	return e.State == storage.Failed || newLogin && e.State == storage.Stored && e.Flags&(storage.AsSeed|storage.Redirects) != 0
}

// Retry queues a URL that was Refused.
func (e Editor) Retry(u weburl.URL) {
	entry := e.d.entry(u)
	if entry.Cause != CauseNoHTTPS {
		e.Revisit(u)
	} else if e.d.entry(scope.WithHTTP(u)).Page == 0 { // else the site would be crawled twice
		e.d.queue(entry)
	}
}
