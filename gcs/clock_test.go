package gcs

import (
	"sync/atomic"
	"testing"
	"time"
)

// wallClock returns a function that sets a node's wall clock off by so much.
func (n *testNode) wallClock(initial time.Duration) (set func(time.Duration)) {
	var skew atomic.Int64
	skew.Store(int64(initial))
	n.adjust = func(o *Options) { o.Skew = func() time.Duration { return time.Duration(skew.Load()) } }
	return func(d time.Duration) { skew.Store(int64(d)) }
}

func (c *cluster) wantNear(what string, got, want time.Duration) {
	c.t.Helper()
	if (got - want).Abs() > 10*time.Millisecond {
		c.t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestTheGroupsTimeIgnoresWallClocks(t *testing.T) {
	const off = 3 * time.Hour
	inBubble(t, 1, func(c *cluster) {
		nodes := []*testNode{c.newNode(), c.newNode(), c.newNode()}
		setFirst, setSecond, setThird := nodes[0].wallClock(off), nodes[1].wallClock(0), nodes[2].wallClock(0)
		check := func(when string, skews ...time.Duration) {
			t.Helper()
			c.awaitView(nodes...)
			for i, n := range nodes {
				clock, now := n.group().Clock(), time.Now()
				c.wantNear(when+", the stamp of "+n.name, clock.Stamp(now).Sub(now), off)
				c.wantNear(when+", the date of "+n.name, clock.Date(now).Sub(now), 0)
				c.wantNear(when+", the skew of "+n.name, clock.Skew(), skews[i])
			}
		}
		c.must(nodes[0].create())
		c.must(nodes[1].join(c.t.Context(), nodes[0]))
		c.must(nodes[2].join(c.t.Context(), nodes[0]))
		check("with a founder that is ahead", off, 0, 0)
		setFirst(-off)
		check("after the coordinator's step", -off, 0, 0)
		setFirst(0)
		setSecond(300 * time.Millisecond)
		nodes[0].crash()
		c.resumeAll(nodes[0])
		check("under another coordinator", 0, 300*time.Millisecond, 0)
		setSecond(0)
		time.Sleep(time.Second)
		c.stopAll(nodes...)
		setThird(off)
		time.Sleep(time.Hour)
		c.resumeAll(nodes...)
		check("after a stop in which the voter's clock was changed", 0, 0, off)
	})
}

func TestALoneNodesTimeNeverGoesBack(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		n := c.newNode()
		set := n.wallClock(0)
		c.must(n.create())
		for i, end := range []func(){func() { c.stopAll(n) }, n.crash} {
			var last time.Time
			for range 60 {
				time.Sleep(time.Second)
				last = n.group().Clock().Stamp(time.Now())
			}
			end()
			set(time.Duration(i+1) * -3 * time.Hour)
			c.resumeAll(n)
			if lost := last.Sub(n.group().Clock().Stamp(time.Now())); lost > time.Duration(i)*clockSaveGap {
				t.Errorf("restart %d set the time back by %v", i, lost)
			}
		}
	})
}
