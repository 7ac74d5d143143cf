package scheduler

import (
	"net/http"
	"net/netip"
	"slices"
	"time"

	"crawler/storage"
)

// end notes that a task is over, and reports whether its slot still records.
func (s *slot) end(t *Task) bool {
	h := t.host
	at := slices.Index(h.open, t.Entry.URL)
	h.open = slices.Delete(h.open, at, at+1)
	s.f.queue.leave(t, true)
	if t.reserved {
		s.quota.reserved--
	}
	if t.Kind != FetchPage {
		t.origin.reading = false
	}
	s.open--
	if s.open == 0 && s.phase == draining {
		s.f.Drained.Wake()
	}
	if s.quota.wanted {
		s.unpark()
	}
	return s.phase != sealed
}

// giveBack ends a task that made no request.
func (s *slot) giveBack(t *Task) {
	if s.end(t) {
		s.putBack(t)
		s.resume(t.host)
	}
}

func (s *slot) putBack(t *Task) {
	e := s.f.store.Entry(t.Slot, t.Entry.URL)
	t.host.offer(&e)
}

// Claim gives a task room at the address that its host has turned out to have.
// If there is none, the task is over, and its URL is handed out again later.
func (f *Frontier) Claim(t *Task, ip netip.Addr, now time.Time) (claimed bool) {
	h := t.host
	defer h.slot.lock().Unlock()
	h.address = ip
	f.queue.atAddresses(func(all *addresses) { claimed = all.claim(t, ip, now) })
	if !claimed {
		if len(h.open) == 1 {
			h.ReadyAt = now // it has made no request
		}
		h.slot.giveBack(t)
		f.open.Add(-1)
	}
	return claimed
}

// Cancel ends a task that was cut short. Its URL stays queued, and its host rests, as a request may have reached it.
func (f *Frontier) Cancel(t *Task, now time.Time) {
	h, s := t.host, t.host.slot
	defer f.open.Add(-1)
	defer s.lock().Unlock()
	h.Delay = max(h.Delay, s.policy.Delay)
	h.ReadyAt = later(h.ReadyAt, now.Add(h.Delay))
	if s.phase != sealed {
		s.record(&storage.Change{Host: &h.Host}, now)
	}
	s.giveBack(t)
}

// Finish records a task's result in one record, and reports whether its links were taken.
func (f *Frontier) Finish(t *Task, r *Result, now time.Time) bool {
	s := t.host.slot
	defer f.open.Add(-1)
	defer s.lock().Unlock()
	return s.end(t) && s.finish(t, r, now)
}

func (s *slot) finish(t *Task, r *Result, now time.Time) (tookLinks bool) {
	h, o := t.host, t.origin
	if t.Kind != FetchPage {
		s.putBack(t)
	}
	if t.Kind == LoadRobots {
		s.setRules(o, r.Robots)
		if r.Failure != nil {
			o.RobotsAt = time.Time{} // so it is fetched again
		}
		s.f.queue.putFirst(h) // so that unused rules do not pile up
		return false
	}
	defer s.resume(h)

	d := s.newDraft(now)
	defer d.release()
	d.Host = &h.Host
	if r.Cookies != nil {
		d.Cookies = &storage.Cookies{Host: h.Name, Jar: r.Cookies}
	}
	if t.Kind == FetchRobots && r.Status >= 400 && s.policy.IgnoresRobots(t.Entry.URL) {
		r.Status, r.Failure = http.StatusNotFound, nil // it is read only for its sitemaps
	}
	if r.Page != nil {
		r.Page.FetchedAt = s.clock.Date(r.At)
	}
	if r.Copied { // so it says nothing of the host
		d.finishPage(t, r)
		d.commit()
		return d.Page != nil
	}
	before := o.Origin
	blocking := r.Failed() && (t.Kind == FetchRobots || r.Failure != nil && r.Failure.HostWide)
	if blocking && t.Entry.Flags&storage.Bare != 0 && !o.Answered && r.Failure != nil && r.Failure.Cause != causeChallenge {
		d.fallBackToHTTP(t.Entry, r.Failure)
		r.Answer = Answer{At: r.At}
	} else {
		s.policy.assess(&o.Origin, &r.Answer, blocking, t.overdue+h.putOff)
		h.putOff = 0
		switch {
		case t.Kind == FetchRobots:
			d.finishRobots(o, r)
		case blocking:
			s.putBack(t)
		default:
			d.finishPage(t, r)
		}
		if blocking && o.GaveUp == "" {
			s.f.tellRetry(t.Entry, &r.Answer)
		}
	}
	if o.GaveUp != before.GaveUp {
		h.Backoff = 0 // the origin that caused it gets no more requests
	}
	s.policy.pace(&h.Host, &r.Answer, h.crawlDelay(), blocking)
	h.slow = r.Took > slowRequest
	if h.slow {
		h.turn = turnLength
	}
	s.quota.stalled = h.Failures > 0 || h.slow || h.Delay > slowRequest
	if o.Origin != before {
		d.Origin = &o.Origin
	}
	d.commit()
	return d.Page != nil
}
