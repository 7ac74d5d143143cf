package scheduler

import (
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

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
	entry := e.b.entry(u)
	if entry.Cause != CauseNoHTTPS {
		e.Revisit(u)
	} else if e.b.entry(scope.WithHTTP(u)).Page == 0 { // else the site would be crawled twice
		e.b.queue(entry)
	}
}
