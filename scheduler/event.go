package scheduler

import "crawler/storage"

// Event is a change in the state of a URL, for the user to be told of.
type Event struct {
	// Entry is the URL's new state. If that is Queued, it is to be tried again, and has the cause.
	storage.Entry
	Status int // of the answer, or 0
}

func (f *Frontier) tell(e *storage.Entry, status int) {
	if f.observe != nil {
		f.observe(Event{*e, status})
	}
}

// tellRetry tells of a request that has failed, and leaves a URL queued.
func (f *Frontier) tellRetry(e storage.Entry, a *Answer) {
	e.Cause, e.Detail = a.cause()
	if !a.Failed() {
		e.Cause, e.Detail = "truncated", "the connection broke before the end of the body"
	}
	f.tell(&e, a.Status)
}
