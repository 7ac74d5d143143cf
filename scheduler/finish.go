package scheduler

import (
	"net/http"
	"slices"
	"time"

	"crawler/storage"
)

// end takes a task off the books, and reports whether its slot still records.
func (f *Frontier) end(t *Task) bool {
	h, s := t.host, t.host.slot
	at := slices.Index(h.open, t.Entry.URL)
	h.open = slices.Delete(h.open, at, at+1)
	f.vacate(t)
	if f.slow.leave(t) {
		f.Work.Raise(storage.SlotSet{})
	}
	f.open--
	if t.reserved {
		s.allowance.reserved--
	}
	if t.Kind != FetchPage {
		t.origin.reading = false
	}
	s.open--
	if s.open == 0 && s.phase == draining {
		f.Drained.Raise(storage.SlotSet{})
	}
	if s.allowance.wanted {
		f.unpark(s)
	}
	return s.phase != sealed
}

// giveBack ends a task that made no request.
func (f *Frontier) giveBack(t *Task) {
	if f.end(t) {
		f.putBack(t)
		f.resume(t.host)
	}
}

func (f *Frontier) putBack(t *Task) {
	e := f.store.Entry(t.Slot, t.Entry.URL)
	t.host.offer(&e)
}

// Cancel ends a task that was cut short. Its URL stays queued, and its host rests, as a request may have reached it.
func (f *Frontier) Cancel(t *Task, now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	h := t.host
	h.Delay = max(h.Delay, f.policy.Delay)
	h.ReadyAt = later(h.ReadyAt, now.Add(h.Delay))
	if h.slot.phase != sealed {
		f.record(h.slot, &storage.Change{Host: &h.Host}, now)
	}
	f.giveBack(t)
}

// Finish records a task's result in one record, and reports whether its links were taken.
func (f *Frontier) Finish(t *Task, r *Result, now time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.end(t) {
		return false
	}
	h, o := t.host, t.origin
	if t.Kind != FetchPage {
		f.putBack(t)
	}
	if t.Kind == LoadRobots {
		f.setRules(o, r.Robots)
		if r.Failure != nil {
			o.RobotsAt = time.Time{} // so it is fetched again
		}
		if h.place == idle || h.place == resting { // it comes first, so that unused rules do not pile up
			f.unplace(h)
			h.place, f.reread = parked, append(f.reread, h)
			f.Work.Raise(storage.SlotSet{})
		}
		return false
	}
	defer f.resume(h)

	b := f.newBatch(h.slot, now)
	b.Host = &h.Host
	if r.Cookies != nil {
		b.Cookies = &storage.Cookies{Host: h.Name, Jar: r.Cookies}
	}
	if t.Kind == FetchRobots && r.Status >= 400 && f.policy.IgnoresRobots(t.Entry.URL) {
		r.Status, r.Failure = http.StatusNotFound, nil // it is read only for its sitemaps
	}
	if r.Page != nil {
		r.Page.FetchedAt = f.clock.Date(r.At)
	}
	before := o.Origin
	blocking := r.Failed() && (t.Kind == FetchRobots || r.Failure != nil && r.Failure.HostWide)
	if blocking && t.Entry.Flags&storage.Bare != 0 && !o.Answered && r.Failure != nil && r.Failure.Cause != causeChallenge {
		b.fallBackToHTTP(t.Entry, r.Failure)
		r.Answer = Answer{At: r.At}
	} else {
		f.policy.assess(&o.Origin, &r.Answer, blocking, t.overdue+h.putOff)
		h.putOff = 0
		switch {
		case t.Kind == FetchRobots:
			b.finishRobots(o, r)
		case blocking:
			f.putBack(t)
		default:
			b.finishPage(t, r)
		}
		if blocking && o.GaveUp == "" {
			f.tellRetry(t.Entry, &r.Answer)
		}
	}
	if o.GaveUp != before.GaveUp {
		h.Backoff = 0 // it was owed to an origin that is now left alone
	}
	f.policy.pace(&h.Host, &r.Answer, h.crawlDelay(), blocking)
	h.slow = r.Took > slowRequest
	if h.slow {
		h.turn = turnLength
	}
	h.slot.allowance.stalled = h.Failures > 0 || h.slow || h.Delay > slowRequest
	if o.Origin != before {
		b.Origin = &o.Origin
	}
	b.commit()
	return b.Page != nil
}
