package storage

import (
	"time"

	"crawler/storage/codec"
)

// Host is the politeness state of a host name, which outlives its owner.
type Host struct {
	Name     string
	Epoch    Epoch         // in which this was written
	ReadyAt  time.Time     // no request before this, by its writer's clock
	Delay    time.Duration // between requests, as last worked out
	Backoff  time.Duration // the least delay, since the host failed or asked us to slow down
	Failures int           // in a row
	Cause    string        // of the last of them
}

func (h *Host) encode(w *codec.Writer) {
	w.Uint(uint64(h.Epoch))
	w.Time(h.ReadyAt.Add(time.Microsecond - 1).Truncate(time.Microsecond)) // rounded up, so that no rest gets shorter
	w.Duration(h.Delay)
	w.Duration(h.Backoff)
	w.Int(h.Failures)
	w.String(h.Cause)
}

func (h *Host) decode(r *codec.Reader) {
	h.Epoch = Epoch(r.Uint())
	h.ReadyAt, h.Delay, h.Backoff = r.Time(), r.Duration(), r.Duration()
	h.Failures, h.Cause = r.Int(), r.String()
}

// Cookies are all the cookies that a host has set, in the encoding of package fetch.
type Cookies struct {
	Host string
	Jar  []byte
}

// Origin is the state of one scheme and port of a host. Each has its own
// robots.txt, and one may be dead while another works.
type Origin struct {
	Name         string
	RobotsAt     time.Time // when robots.txt was read
	Robots       Seq       // the record with its rules, or 0 if it has none
	Answered     bool      // it has sent a response at some time
	FailingSince time.Time
	// GaveUp is the cause with which its URLs fail, with no request; Detail says more.
	GaveUp, Detail string
}

func (o *Origin) encode(w *codec.Writer) {
	w.Time(o.RobotsAt)
	w.Uint(uint64(o.Robots))
	w.Bool(o.Answered)
	w.Time(o.FailingSince)
	w.String(o.GaveUp)
	w.String(o.Detail)
}

func (o *Origin) decode(r *codec.Reader) {
	o.RobotsAt, o.Robots, o.Answered = r.Time(), Seq(r.Uint()), r.Bool()
	o.FailingSince, o.GaveUp, o.Detail = r.Time(), r.String(), r.String()
}
