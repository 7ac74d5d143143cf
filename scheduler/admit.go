package scheduler

import (
	"crawler/scheduler/scope"
	"crawler/scheduler/trap"
	"crawler/storage"
)

const (
	// maxReturnHops is how far along a chain of redirects that sets cookies a URL is still asked again.
	maxReturnHops     = 5
	CauseRedirectLoop = "redirect-loop"
)

// admit takes in what a link adds to what is known of its URL. Admitting a link twice is harmless.
func (d *draft) admit(l *storage.Link) {
	e := d.entry(l.URL)
	if e.Detail == deletedWithAll && !d.slot.policy.Emptied {
		e = storage.Entry{Link: storage.Link{URL: l.URL}}
	}
	if e.Flags&l.Flags&storage.AsPage != 0 && e.Flags&storage.Warnings == 0 && l.Flags&storage.Warnings != 0 {
		return // a link that is not to be followed must not lower the URL's depth
	}
	onlySitemap := e.OnlySitemap()
	newRole := e.State != storage.Unknown && reconsider(&e, l) || l.Flags&storage.Roles&^e.Flags != 0
	nearer := l.Depth < e.Depth && (d.slot.policy.MaxDepth >= 0 || e.Page == 0)
	if e.State == storage.Unknown {
		e.Link = *l
	} else if newRole || nearer {
		e.Flags |= l.Flags & storage.Roles
		if nearer {
			e.Depth, e.Referrer, e.Flags = l.Depth, l.Referrer, e.Flags&^storage.Redirected|l.Flags&storage.Redirected
		}
		if e.Page != 0 {
			e.Flags |= storage.Stale
		}
	}
	switch {
	case e.State == storage.Unknown:
		d.judge(e)
	case newRole && onlySitemap && e.Flags&storage.Auxiliary != 0:
		d.queueAsPage(e)
	case newRole && l.Flags&storage.Needed != 0 && e.Cause == CauseUnwantedType:
		d.judge(e)
	case e.Cause == CauseChecked && e.Flags&storage.Redirects != 0 && l.Hops > e.Hops && d.redirectedBack(e, l):
	case e.State == storage.Skipped && skippedByRules(&e):
		e.Hops, e.Trail = min(e.Hops, l.Hops), trap.Milder(e.Trail, l.Trail)
		if d.verdict(&e).Cause != e.Cause || newRole || nearer {
			d.judge(e)
		}
	case e.State == storage.Queued && (newRole || nearer || e.Mentions < scope.MaxMentions || trap.Milder(e.Trail, l.Trail) != e.Trail):
		e.Mentions++
		e.Trail = trap.Milder(e.Trail, l.Trail)
		d.queue(e)
	case e.State == storage.Stored && e.Flags&storage.Redirects != 0 && l.Hops > e.Hops && d.redirectedBack(e, l):
	case newRole || nearer:
		d.set(e)
	}
}

// reconsider updates the flags that hold only while every link to a URL has them, such as
// NoFollow. It reports whether this link, by lacking one, has freed the URL of it.
func reconsider(e *storage.Entry, l *storage.Link) (freed bool) {
	for _, of := range [...]struct{ role, flags storage.Flags }{{storage.AsPage, storage.Warnings}, {storage.AsSeed, storage.Narrow}} {
		lost := e.Flags & of.flags &^ l.Flags
		switch {
		case l.Flags&of.role == 0:
		case e.Flags&of.role == 0:
			e.Flags |= l.Flags & of.flags
		case lost != 0:
			e.Flags, freed = e.Flags&^lost, true
			e.Depth, e.Referrer = l.Depth, l.Referrer
		}
	}
	return freed
}

// redirectedBack handles a redirect to a URL that is stored as a redirect itself. It queues that URL again
// if a cookie was set on the way, or marks it if the redirects form a loop, and reports whether it did either.
func (d *draft) redirectedBack(e storage.Entry, l *storage.Link) bool {
	if l.Flags&storage.CookieSet != 0 && e.Hops < maxReturnHops { // with the cookie, the answer may differ
		e.Flags, e.Hops = e.Flags|storage.CookieSet, l.Hops
		d.queue(e)
		return true
	}
	from := l.Referrer
	for hop := 1; hop < l.Hops && from != e.URL && from.Slot() == d.slot.id; hop++ {
		from = d.entry(from).Referrer
	}
	if from != e.URL || e.Cause != "" || l.Flags&storage.AsPage == 0 {
		return false
	}
	e.Cause, e.Detail = CauseRedirectLoop, "its redirects lead back to it"
	d.set(e)
	return true
}
