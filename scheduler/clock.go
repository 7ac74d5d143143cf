package scheduler

import (
	"time"

	"crawler/storage"
)

// Clock relates this process's times to those in the store. In memory the frontier keeps
// times from time.Now, which no change to the wall clock moves. In the store they are in a
// time that all owners share, so that a slot's next owner can compare them with its own.
type Clock interface {
	// Stamp gives a time as it is stored.
	Stamp(time.Time) time.Time
	// Date gives a time as it is shown to people.
	Date(time.Time) time.Time
}

// wallClock is the Clock of a frontier that shares its slots with no other.
type wallClock struct{}

func (wallClock) Stamp(t time.Time) time.Time { return t }
func (wallClock) Date(t time.Time) time.Time  { return t }

// clockError is more than the stamps of two nodes differ. A stored time that is further in
// the future was written by a clock that was wrong, and says nothing about an age.
const clockError = time.Second

// stamper converts the times of records. The zero time stays as it is.
type stamper struct {
	Clock
	host   storage.Host // reused, as every answer has one
	origin storage.Origin
}

func (s *stamper) stamp(t time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return s.Stamp(t)
}

// local undoes stamp. Near is any time from time.Now.
func (s *stamper) local(stamp, near time.Time) time.Time {
	if stamp.IsZero() {
		return stamp
	}
	return near.Add(stamp.Sub(s.Stamp(near)))
}

// stampState points a change to stamped copies of its host and origin.
func (s *stamper) stampState(c *storage.Change) {
	if c.Host != nil {
		s.host, c.Host = *c.Host, &s.host
		s.host.ReadyAt = s.stamp(s.host.ReadyAt)
	}
	if c.Origin != nil {
		s.origin, c.Origin = *c.Origin, &s.origin
		s.origin.RobotsAt, s.origin.FailingSince = s.stamp(s.origin.RobotsAt), s.stamp(s.origin.FailingSince)
	}
}

func (s *slot) storedOrigin(name string) storage.Origin {
	o := s.stored.Origin(name)
	o.RobotsAt, o.FailingSince = s.clock.local(o.RobotsAt, s.openedAt), s.clock.local(o.FailingSince, s.openedAt)
	return o
}

// olderThan reports whether what happened at t has that age by now, or an age that cannot be told.
func olderThan(t time.Time, age time.Duration, now time.Time) bool {
	return now.Sub(t) > age || t.Sub(now) > clockError
}

// VisitedBefore reports whether a URL was last visited before a stamp, or at a time that cannot be right.
func (f *Frontier) VisitedBefore(e *storage.Entry, stamp, now time.Time) bool {
	return !e.VisitedAt.IsZero() && (e.VisitedAt.Before(stamp) || e.VisitedAt.Sub(f.clock.Stamp(now)) > clockError)
}

// retryAt is the earliest time for the next try of a URL.
func (s *slot) retryAt(e *storage.Entry, now time.Time) time.Time {
	if e.Tries == 0 {
		return time.Time{}
	}
	tried, wait := s.clock.local(e.VisitedAt, now), firstBackoff<<(min(e.Tries, maxTries)-1)
	if olderThan(tried, wait, now) {
		return time.Time{}
	}
	return tried.Add(wait)
}
