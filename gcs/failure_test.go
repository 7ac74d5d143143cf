package gcs

import (
	"context"
	"strings"
	"testing"
	"time"
)

func (c *cluster) wantTrouble(n *testNode, parts ...string) {
	c.t.Helper()
	for _, part := range parts {
		if trouble := n.group().Trouble(); !strings.Contains(trouble, part) {
			c.t.Errorf("the trouble of %s is %q, which lacks %q", n.name, trouble, part)
		}
	}
}

func TestLostMemberLeavesTheViewAndReturns(t *testing.T) {
	faults := map[string]func(c *cluster, victim *testNode, others []*testNode){
		"crash":     func(_ *cluster, victim *testNode, _ []*testNode) { victim.crash() },
		"partition": func(c *cluster, victim *testNode, _ []*testNode) { c.isolate(victim) },
		"deaf": func(c *cluster, victim *testNode, others []*testNode) {
			for _, n := range others {
				c.net.Cut(n.ip, victim.ip)
			}
		},
		"mute": func(c *cluster, victim *testNode, others []*testNode) {
			for _, n := range others {
				c.net.Cut(victim.ip, n.ip)
			}
		},
	}
	for name, fault := range faults {
		for i, role := range []string{"coordinator", "follower"} {
			t.Run(name+" "+role, func(t *testing.T) {
				inBubble(t, 1, func(c *cluster) {
					nodes := c.form(3)
					time.Sleep(time.Second)
					victim, others := nodes[i], without(nodes, nodes[i])
					fault(c, victim, others)
					// The limit allows for split votes. Most elections take one round.
					took := c.within(9*time.Second, "a view without the victim", func() bool { return agreed(others...) })
					c.t.Log("out after", took)
					if m, _ := others[0].group().View().Find(victim.id()); m.State != Down || victim.group().Lease().Err() == nil {
						c.t.Errorf("the victim is %s, with lease error %v", m.State, victim.group().Lease().Err())
					}
					c.must(others[1].group().Multicast(c.t.Context(), []byte("meanwhile")))
					time.Sleep(10 * time.Second)
					c.net.Heal()
					if !victim.alive() {
						c.must(victim.resume())
					}
					c.within(2*time.Second, "the victim's lease", victim.group().Leased)
					if !victim.app.has("meanwhile") {
						c.t.Error("the victim has a lease before it has caught up")
					}
				})
			})
		}
	}
}

func TestFrozenSoleVoterBlamesNobody(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(2)
		g := nodes[0].group()
		before, lease := g.View(), g.Lease()
		c.must(g.loop.do(c.t.Context(), func(*node) { time.Sleep(10 * time.Second) }))
		if lease.Err() == nil {
			c.t.Error("the lease outlived the freeze")
		}
		c.awaitView(nodes...)
		if !g.View().equal(before) {
			c.t.Errorf("the view changed to %+v", g.View())
		}
	})
}

func TestSoleVoterWaitsAfterACrash(t *testing.T) {
	for _, ending := range []string{"answers", "is removed"} {
		inBubble(t, 1, func(c *cluster) {
			nodes := c.form(2)
			a, b := nodes[0], nodes[1]
			a.crash()
			b.crash()
			for range 2 { // a clean stop does not get round it
				c.must(a.resume())
				time.Sleep(10 * time.Second)
				c.wantTrouble(a, "waiting for n2")
				c.must(a.group().Stop(c.t.Context()))
			}
			c.must(a.resume())
			if ending == "answers" {
				c.must(b.resume())
			} else {
				c.must(a.group().Remove(c.t.Context(), b.id()))
			}
			c.within(time.Second, "a lease once the other "+ending, a.group().Leased)
		})
	}
}

func TestResetOfAPair(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(2)
		a, b := nodes[0], nodes[1]
		c.wantError(b.group().Reset(c.t.Context()), ErrHasQuorum)
		a.crash()
		time.Sleep(4 * time.Second)
		c.wantTrouble(b, "no majority", "n1")
		c.wantError(b.group().Remove(c.t.Context(), a.id()), ErrNoQuorum)
		position := b.app.read().Position
		c.must(b.group().Reset(c.t.Context()))
		c.awaitView(b)
		if v := b.group().View(); v.Incarnation != 2 || len(v.Absent) > 0 || b.app.read().Position != position+1 {
			c.t.Errorf("%d events led to %+v", b.app.read().Position-position, v)
		}
		b.crash()
		c.must(a.resume())
		time.Sleep(5 * time.Second)
		c.must(b.resume())
		c.wantHalt(a, ErrSuperseded)
		if len(a.group().Changed()) > 0 {
			c.t.Error("the old coordinator had a lease")
		}
		c.wantError(a.resume(), ErrSuperseded)
		c.awaitView(b)
	})
}

func TestResetKeepsSurvivorsAndTheBestLog(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(6)
		behind, survivors := nodes[5], nodes[3:]
		c.isolate(behind)
		c.must(nodes[4].group().Multicast(c.t.Context(), []byte("missed")))
		for _, n := range nodes[:3] {
			n.crash()
		}
		c.net.Break(behind.ip)
		c.net.Heal()
		c.must(behind.group().Reset(c.t.Context()))
		c.within(2*time.Second, "the survivors' view", func() bool { return agreed(survivors...) })
		c.awaitView(survivors...)
		for _, n := range survivors {
			if v := n.group().View(); !n.app.has("missed") || v.Incarnation != 2 || len(v.Absent) > 0 || len(voters(v)) != 3 {
				c.t.Errorf("%s has %v in %+v", n.name, n.app.read().Messages, v)
			}
		}
	})
}

func TestTwoResetsAtOnceMakeOneGroup(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(5)
		for _, n := range nodes[:3] {
			n.crash()
		}
		results := make(chan error)
		for _, n := range nodes[3:] {
			go func() { results <- n.group().Reset(c.t.Context()) }()
		}
		if first, second := <-results, <-results; first != nil && second != nil {
			c.t.Fatal(first, second)
		}
		c.awaitView(nodes[3:]...)
	})
}

func TestWithoutAMajority(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(3)
		g := nodes[0].group()
		nodes[1].crash()
		nodes[2].crash()
		time.Sleep(5 * time.Second)
		c.wantTrouble(nodes[0], "no majority", "n2, n3")
		c.wantError(c.newNode().join(c.t.Context(), nodes[0]), ErrNoQuorum)
		c.wantError(g.Leave(c.t.Context()), ErrNoQuorum)
		ctx, cancel := context.WithTimeout(c.t.Context(), time.Second)
		defer cancel()
		c.wantError(g.Multicast(ctx, []byte("lost")), context.DeadlineExceeded)
		start := time.Now()
		if err := g.Stop(c.t.Context()); err != nil || time.Since(start) > 0 {
			c.t.Errorf("Stop took %v and returned %v", time.Since(start), err)
		}
	})
}

func TestUnfitMemberIsPutOutWithBackOff(t *testing.T) {
	for size := 2; size <= 3; size++ {
		inBubble(t, 1, func(c *cluster) {
			nodes := c.form(size)
			coordinator, others := nodes[0], nodes[1:]
			check := c.keepLeases(others...)
			var pause time.Duration
			for range 3 {
				coordinator.group().SetUnfit("disk full")
				c.within(4*time.Second, "a view without it", func() bool { return agreed(others...) })
				time.Sleep(100 * time.Millisecond)
				c.wantTrouble(coordinator, "disk full")
				coordinator.group().SetUnfit("")
				took := c.within(time.Minute, "its return", func() bool { return agreed(nodes...) })
				if took < pause*3/2 {
					c.t.Errorf("it was out for %v after %v", took, pause)
				}
				pause = took
			}
			check()

			coordinator.group().SetUnfit("disk full")
			c.awaitView(others...)
			for _, n := range others {
				c.must(n.group().Stop(c.t.Context()))
			}
			c.awaitView(coordinator) // nobody else is up
		})
	}
}

func TestOneOfAPairThatCannotTalkIsPutOut(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(3)
		check := c.keepLeases(nodes...)
		nodes[1].group().ReportUnreachable(nodes[2].id())
		check()

		check = c.keepLeases(nodes[:2]...)
		c.within(7*time.Second, "a view without one of them", func() bool {
			nodes[1].group().ReportUnreachable(nodes[2].id())
			nodes[2].group().ReportUnreachable(nodes[1].id())
			return agreed(nodes[:2]...)
		})
		if m := nodes[0].group().View().Absent[0]; !strings.Contains(m.Reason, "n2") {
			c.t.Errorf("the reason is %q", m.Reason)
		}
		c.awaitView(nodes...)
		check()
	})
}

func TestFailingWritesAreRetried(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(3)
		g := nodes[0].group()
		// The writer is idle, and hears of its next job from the loop.
		limitFile := func(size int) {
			c.must(g.loop.do(c.t.Context(), func(*node) { g.node.store.db.MaxSize = size }))
		}
		limitFile(1)
		c.must(nodes[1].group().Multicast(c.t.Context(), append([]byte("too large for the file"), make([]byte, 400<<10)...)))
		c.within(5*time.Second, "a view without it", func() bool { return agreed(nodes[1:]...) })
		c.wantTrouble(nodes[0], "writing", FileName)
		tx, err := g.node.store.db.Begin(true) // keeps the writer out
		c.must(err)
		g.node.store.db.MaxSize = 0
		c.must(tx.Rollback())
		c.awaitView(nodes...)
	})
}
