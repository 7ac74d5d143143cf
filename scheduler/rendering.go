package scheduler

import (
	"crawler/scheduler/trap"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Rendering is what came of a page that waited for the browser.
type Rendering struct {
	// Page is the stored response once more, with its DOM if there is one. It is nil if the stored one is still good.
	Page *storage.Page
	// First says that the stored response has no DOM, so Page is no new version of it.
	First         bool
	Policy        *Policy // under which the links were gathered
	Links         []storage.Link
	Unfinished    bool // as in a Result
	Finding       trap.Finding
	Cause, Detail string
}

// Render has a stored page wait for the browser.
func (e Editor) Render(u weburl.URL) {
	if entry := e.d.entry(u); entry.Page != 0 && entry.Flags&storage.Unrendered == 0 && entry.State != storage.Queued {
		entry.Flags |= storage.Unrendered
		e.d.set(entry)
	}
}

// Rendered ends the wait of the page that was names, unless that has been replaced or queued since, and reports whether it has.
func (e Editor) Rendered(was *storage.Entry, r *Rendering) bool {
	d := e.d
	entry := d.entry(was.URL)
	if entry.Page != was.Page || entry.State == storage.Queued {
		return false
	}
	entry.Flags &^= storage.Unrendered
	if r.Unfinished || r.Policy.RulesVersion != d.slot.policy.RulesVersion || entry.Flags&storage.Roles != was.Flags&storage.Roles || entry.Depth < was.Depth {
		entry.Flags |= storage.Stale
	}
	if entry.State == storage.Stored {
		entry.Cause, entry.Detail = r.Cause, r.Detail
	}
	if r.Page != nil {
		d.storeRendered(&entry, r)
	}
	d.set(entry)
	d.addLinks(r.Links)
	return true
}

// storeRendered puts a rendered page in the place of the response that it was made from. If that has a
// DOM already, or later visits that confirm it, it stays as an earlier version.
func (d *draft) storeRendered(e *storage.Entry, r *Rendering) {
	replaces := false
	for newest := range d.slot.f.store.VersionsOf(r.Page.Kind, e.URL) {
		replaces = r.First && newest.Seq == e.Page
		break
	}
	if replaces {
		d.Erased = append(d.Erased, storage.Version{URL: e.URL, Seq: e.Page})
	} else {
		r.Page.FetchedAt = d.slot.f.clock.Date(d.now)
		d.prune(r.Page)
	}
	if r.First {
		d.tally(e, r.Finding)
	}
	d.Page, d.Likeness, e.Page = r.Page, r.Finding.Likeness, d.seq()
}
