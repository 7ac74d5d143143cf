package gcs

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// A wall clock that parts from the monotonic one by more than this within a tick has been set.
	leastStep = 50 * time.Millisecond
	// Greetings take a while, so they tell only of differences larger than this.
	clockTolerance = time.Second
	// clockSaveGap is how often the time is saved. If a node crashes and its wall clock
	// is then set back, the group's time goes back by at most this much.
	clockSaveGap = 10 * time.Second
)

// Clock is the group's time, by which members can compare what they have stored. It
// begins as the founder's wall clock, and then only counts the time that passes, whatever
// is done to any wall clock. It is right on a node that holds a lease, to within the
// network's delay. Only the time for which all members were stopped is taken from wall clocks.
type Clock struct {
	skew    func() time.Duration
	reading atomic.Pointer[reading]
	used    atomic.Bool // since it was saved

	// The loop owns the rest.
	set     bool                     // from a member that holds a lease, or by this node as the first coordinator
	guesses map[NodeID]time.Duration // how far ahead each peer is whose clock is not set either
	saved   savedClock
}

// reading ties the clocks together at one instant.
type reading struct {
	at     time.Time // by the monotonic clock
	wall   time.Time
	asleep time.Duration
	offset time.Duration // from this node's wall clock to the group's time
	usual  time.Duration // the offset of most members
}

// savedClock is what the folder keeps of the clock.
type savedClock struct {
	Offset, Lead time.Duration
	Latest       time.Time // the group's time is no earlier than this
}

// Clock returns the group's time.
func (g *Group) Clock() *Clock { return &g.clock }

// Stamp returns the group's time for a time that this process took from time.Now.
func (c *Clock) Stamp(t time.Time) time.Time {
	if !c.used.Load() {
		c.used.Store(true)
	}
	return c.at(t)
}

// Date returns what most members' wall clocks showed at a time that this process took from time.Now.
func (c *Clock) Date(t time.Time) time.Time { return c.at(t).Add(-c.Lead()) }

// Lead is how far the group's time is ahead of most members' wall clocks.
func (c *Clock) Lead() time.Duration { return c.reading.Load().usual }

// Skew is how far this node's wall clock is ahead of most members'.
func (c *Clock) Skew() time.Duration {
	r := c.reading.Load()
	return r.usual - r.offset
}

func (c *Clock) at(t time.Time) time.Time {
	r := c.reading.Load()
	return r.wall.Add(r.offset + t.Sub(r.at))
}

func (c *Clock) now() time.Time { return c.at(time.Now()) }

func (c *Clock) read() reading {
	now := time.Now()
	r := reading{at: now, wall: now.Round(0), asleep: timeAsleep()}
	if c.skew != nil {
		r.wall = r.wall.Add(c.skew())
	}
	return r
}

func (c *Clock) start(saved savedClock) {
	r := c.read()
	r.offset = max(saved.Offset, saved.Latest.Sub(r.wall))
	r.usual = saved.Lead + r.offset - saved.Offset
	c.saved, c.guesses = saved, map[NodeID]time.Duration{}
	c.reading.Store(&r)
}

// tick follows the wall clock, unless that has been set.
func (c *Clock) tick() {
	last, r := c.reading.Load(), c.read()
	r.offset, r.usual = last.offset, last.usual
	passed := r.at.Sub(last.at) + r.asleep - last.asleep
	if step := r.wall.Sub(last.wall) - passed; step.Abs() > leastStep {
		r.offset -= step
	}
	c.reading.Store(&r)
}

func (c *Clock) advance(by time.Duration) {
	r := *c.reading.Load()
	r.offset, r.usual = r.offset+by, r.usual+by
	c.reading.Store(&r)
}

// hear takes the time from a greeting, which will do until the first grant.
func (c *Clock) hear(peer NodeID, ahead time.Duration, set bool) {
	if ahead.Abs() < clockTolerance {
		ahead = 0
	}
	switch {
	case c.set:
	case set:
		c.advance(ahead)
		c.set = true
	default:
		c.guesses[peer] = ahead
	}
}

// setByMedian sets the clock of the first coordinator after all were stopped. It goes by the
// median, so that one wall clock that was changed meanwhile does not count.
func (c *Clock) setByMedian() {
	if c.set {
		return
	}
	guesses := append(slices.Collect(maps.Values(c.guesses)), 0)
	c.advance(max(median(guesses), c.saved.Latest.Sub(c.now())))
	c.set = true
}

// follow moves the clock just far enough to agree with a grant. The renewal must have been
// sent before the coordinator heard it, and the grant must have been sent before now.
func (c *Clock) follow(g grant, sent time.Time) {
	c.advance(max(0, g.Sent.Sub(c.now())) - max(0, c.at(sent).Sub(g.Heard)))
	r := *c.reading.Load()
	r.usual, c.set = g.UsualOffset, true
	c.reading.Store(&r)
}

// median takes, of two middle values, the one nearer to zero.
func median(values []time.Duration) time.Duration {
	slices.Sort(values)
	middle := values[(len(values)-1)/2 : len(values)/2+1]
	return slices.MinFunc(middle, func(a, b time.Duration) int { return cmp.Compare(a.Abs(), b.Abs()) })
}

func (c *Clock) offset() time.Duration { return c.reading.Load().offset }

// unsaved reports whether a restart would set the clock wrong by more than a little.
func (c *Clock) unsaved() bool {
	return (c.offset()-c.saved.Offset).Abs() > clockTolerance || c.used.Load() && c.now().Sub(c.saved.Latest) > clockSaveGap
}

func (n *node) saveClock() {
	c := n.clock
	if !c.set {
		return
	}
	c.used.Store(false)
	c.saved = savedClock{c.offset(), c.Lead(), c.now()}
	n.identity.Clock = c.saved
	n.disk.add(change{identity: new(n.identity)}, func() error { return nil })
}
