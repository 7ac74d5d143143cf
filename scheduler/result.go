package scheduler

import (
	"fmt"
	"time"

	"crawler/robots"
	"crawler/scheduler/scope"
	"crawler/scheduler/trap"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Result is what a worker made of a task.
type Result struct {
	Answer
	Page     *storage.Page // nil after a Failure, or for an unwanted type
	Unwanted string        // the content type for which the body was not read
	Links    []storage.Link
	Finding  trap.Finding
	Redirect weburl.URL
	Robots   *robots.Rules
	Cookies  []byte // all that the host has set, if the answer changed them
	Access   Access
	// CookieEnded says that the answer deleted one of the user's cookies.
	CookieEnded bool
	// Unfinished says that the page must give out its links once more, as it widens the scope.
	Unfinished bool
	// Unrendered says that the page is to go through the browser.
	Unrendered bool
	// Copied says that no request was made, as Page is a route's copy of a stored document.
	Copied bool
	// Inferior says that Page is broken, and must not replace the version that is stored.
	Inferior bool
	// Cause and Detail note what is wrong with a page that is stored all the same.
	Cause, Detail string
}

// WillRetry reports whether Finish would drop this answer and queue the URL again.
func (t *Task) WillRetry(a *Answer) bool {
	return a.Failed() && a.mayRetry(t.Entry.Tries+1) || a.Partial && t.Entry.Tries == 0
}

func (d *draft) finishRobots(o *origin, r *Result) {
	if r.Failed() {
		o.redirect, o.hops = "", 0
		if o.GaveUp != "" {
			o.Detail += " (while reading robots.txt)"
		}
		return
	}
	d.Page = r.Page
	if r.Page != nil && r.Page.Truncated == "" && r.Page.URL.Origin() == o.Name { // one that a redirect led to may serve another origin too
		d.prune(r.Page)
	}
	if r.Redirect != "" && o.hops < maxRobotsHops {
		o.redirect = r.Redirect
		o.hops++
		return
	}
	o.redirect, o.hops, o.RobotsAt, o.Robots = "", 0, r.At, 0
	d.slot.setRules(o, r.Robots)
	d.slot.f.rules.use(o)
	if r.Robots != nil {
		o.Robots = d.seq()
	}
	if delay := o.crawlDelay; delay > d.slot.policy.Patience() && delay > time.Minute {
		o.GaveUp, o.Detail = causeCrawlDelay, fmt.Sprintf("robots.txt asks for %v between requests, longer than --give-up-after", delay)
	}
	d.addLinks(r.Links)
}

func (d *draft) fallBackToHTTP(e storage.Entry, failure *Failure) {
	plain := e.Link
	plain.URL, plain.Flags = scope.WithHTTP(e.URL), e.Flags&^storage.Bare
	e.State, e.Cause, e.Detail = storage.Skipped, CauseNoHTTPS, "tried http instead: "+failure.Detail
	d.set(e)
	d.slot.f.tell(&e, 0)
	d.admit(&plain)
}

func (d *draft) finishPage(t *Task, r *Result) {
	e := d.entry(t.URL) // links that came meanwhile may have changed it
	if e.Cause == CauseDeleted {
		return
	}
	e.VisitedAt, e.Cause, e.Detail = d.slot.clock.Stamp(r.At), r.Cause, r.Detail
	switch {
	case r.Page != nil && r.Page.Original != 0 && r.Page.Original != e.Page: // what it confirms was erased meanwhile
		d.queue(e)
		return
	case t.WillRetry(&r.Answer):
		e.Tries++
		e.Cause, e.Detail = "", ""
		d.queue(e)
		d.slot.f.tellRetry(e, &r.Answer)
		return
	case r.Access == LoginWall:
		e.State = storage.Failed
	case r.Failure != nil, r.Failed() && t.Entry.Page != 0 && !t.Checks && r.Page.Original == 0: // a server's trouble replaces no stored page
		e.State = storage.Failed
		e.Cause, e.Detail = r.cause()
	case t.Checks:
		d.noteCheck(&e, r)
	case r.Inferior:
		e.State = storage.Failed
	case r.Page == nil:
		e.State, e.Cause, e.Detail = storage.Skipped, CauseUnwantedType, r.Unwanted+notAmongTypes
	default:
		if e.Page == 0 {
			d.tally(&t.Entry, r.Finding)
		}
		d.storePage(&e, r)
		outdated := t.Policy.RulesVersion != d.slot.policy.RulesVersion || e.Flags&storage.Roles != t.Entry.Flags&storage.Roles ||
			e.Depth < t.Entry.Depth && d.slot.policy.MaxDepth >= 0
		if outdated || r.Unfinished {
			e.Flags |= storage.Stale
		}
		if e.Flags&storage.Auxiliary != 0 && t.Entry.OnlySitemap() && !e.OnlySitemap() {
			d.queueAsPage(e)
			e = d.entry(e.URL)
		}
	}
	e.Tries = 0
	d.set(e)
	d.watchSession(t, r)
	e = d.entry(e.URL)
	d.slot.f.tell(&e, r.Status)
	d.addLinks(r.Links)
}

// tally counts a new page for or against its family of URLs.
func (d *draft) tally(e *storage.Entry, found trap.Finding) {
	if family := e.Trail.Mark; found.Tally != 0 {
		d.Tally = storage.Tally{Family: family, Count: trap.Tally(d.slot.stored.Tally(e.URL.Host(), family), found.Tally)}
	}
}

func (d *draft) storePage(e *storage.Entry, r *Result) {
	page := r.Page
	d.Page, d.Likeness, e.State, page.Depth = page, r.Finding.Likeness, storage.Stored, e.Depth
	if r.Status >= 400 {
		e.Cause, e.Detail = r.cause()
	}
	d.prune(page)
	e.Flags &^= storage.Unrendered
	if r.Unrendered {
		e.Flags |= storage.Unrendered
	}
	if page.Original != 0 {
		return
	}
	e.Page, e.Flags = d.seq(), e.Flags&^(storage.Auxiliary|storage.Redirects|storage.Stale)
	if page.Kind != storage.KindPage {
		e.Flags |= storage.Auxiliary
	}
	if r.Redirect != "" {
		e.Flags |= storage.Redirects
	}
}

// prune erases what --keep-versions has no room for beside a new response.
func (d *draft) prune(page *storage.Page) {
	room := d.slot.policy.KeepVersions
	if room == 0 {
		return
	}
	if page.Original == 0 {
		room--
	}
	// A revisit is listed before the version that it confirms. It is erased with that version, or when a later revisit confirms the same one.
	for old := range d.slot.f.store.VersionsOf(page.Kind, page.URL) {
		if room == 0 || old.Original != 0 && old.Original == page.Original {
			d.Erased = append(d.Erased, storage.Version{URL: old.URL, Seq: old.Seq})
		} else if old.Original == 0 {
			room--
		}
	}
}
