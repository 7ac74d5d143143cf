package gcs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"
)

func voters(v View) (names []string) {
	for _, m := range slices.Concat(v.Members, v.Absent) {
		if m.Voter {
			names = append(names, m.Name)
		}
	}
	slices.Sort(names)
	return names
}

func without(nodes []*testNode, gone ...*testNode) []*testNode {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *testNode) bool { return slices.Contains(gone, n) })
}

func (c *cluster) wantError(err, want error) {
	c.t.Helper()
	if !errors.Is(err, want) {
		c.t.Fatalf("got error %v, want %v", err, want)
	}
}

func (c *cluster) wantHalt(n *testNode, want error) {
	c.t.Helper()
	c.within(3*time.Second, "the halt of "+n.name, func() bool { return !n.alive() })
	<-n.group().Done()
	c.wantError(n.group().Err(), want)
}

// keepLeases returns a check that the nodes' present leases have not lapsed.
func (c *cluster) keepLeases(nodes ...*testNode) (check func()) {
	var leases []context.Context
	for _, n := range nodes {
		leases = append(leases, n.group().Lease())
	}
	return func() {
		c.t.Helper()
		time.Sleep(2 * leaseTime)
		for i, lease := range leases {
			if lease.Err() != nil {
				c.t.Errorf("the lease of %s lapsed", nodes[i].name)
			}
		}
	}
}

func TestLeasesComeAtOnce(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		a := c.newNode()
		c.must(a.create())
		c.within(10*time.Millisecond, "the founder's lease", a.group().Leased)
		boot := a.group().Self().Boot
		a.crash()
		c.must(a.resume())
		c.within(10*time.Millisecond, "a lease after the crash", a.group().Leased)
		if m := a.group().View().Members[0]; m.Boot == boot || m.Boot != a.group().Self().Boot {
			c.t.Errorf("the view has boot %d after a restart from %d", m.Boot, boot)
		}
		for range 6 {
			start, n := time.Now(), c.newNode()
			c.must(n.join(c.t.Context(), a))
			c.within(300*time.Millisecond-time.Since(start), "a joiner's lease", n.group().Leased)
		}
	})
}

func TestVotersFollowTheSizeWithoutBreakingLeases(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		c.net.SetDelay(40*time.Millisecond, 50*time.Millisecond)
		want := []int{0, 1, 1, 3, 3, 5, 5, 5}
		nodes := c.form(1)
		expect := func(check func()) {
			c.awaitView(nodes...)
			check()
			if got := voters(nodes[0].group().View()); len(got) != want[len(nodes)] {
				c.t.Errorf("%d members have the voters %v", len(nodes), got)
			}
		}
		for len(nodes) < 7 {
			check, n := c.keepLeases(nodes...), c.newNode()
			c.must(n.join(c.t.Context(), nodes[len(nodes)-1]))
			nodes = append(nodes, n)
			expect(check)
		}
		for len(nodes) > 1 {
			leaver := nodes[0]
			nodes = nodes[1:]
			check := c.keepLeases(nodes...)
			c.must(leaver.group().Leave(c.t.Context()))
			expect(check)
			if id, _, err := Inspect(leaver.dir, nil); err != nil || !id.Left || leaver.group().Err() != nil {
				c.t.Errorf("after leaving: %+v, %v, %v", id, err, leaver.group().Err())
			}
			c.wantError(leaver.resume(), ErrLeft)
		}
		c.wantError(nodes[0].group().Leave(c.t.Context()), ErrLastMember)
		if v := nodes[0].group().View(); len(v.Absent) > 0 {
			c.t.Errorf("still seated: %v", v.Absent)
		}
	})
}

func TestStopInTurnAndResumeInAnyOrder(t *testing.T) {
	orders := [][]int{{0, 1, 2}, {2, 1, 0}, {1, 0, 2}}
	for i, order := range orders {
		inBubble(t, 1, func(c *cluster) {
			nodes := c.form(3)
			check := c.keepLeases(nodes[order[2]])
			c.must(nodes[order[0]].group().Stop(c.t.Context()))
			c.must(nodes[order[1]].group().Stop(c.t.Context()))
			check()
			last := nodes[order[2]].group()
			for _, m := range last.View().Absent {
				if m.State != Stopped || m.Voter {
					c.t.Errorf("after a clean stop: %+v", m)
				}
			}
			c.must(last.Stop(c.t.Context()))
			for _, j := range orders[(i+1)%len(orders)] {
				c.must(nodes[j].resume())
				time.Sleep(4 * time.Second)
			}
			c.within(time.Second, "three voters", func() bool { return agreed(nodes...) && len(voters(nodes[0].group().View())) == 3 })
		})
	}
}

func TestAllStopAtOnce(t *testing.T) {
	for size := 2; size <= 6; size++ {
		inBubble(t, uint64(size), func(c *cluster) {
			nodes := c.form(size)
			c.net.SetDelay(0, 20*time.Millisecond)
			ctx, cancel := context.WithTimeout(c.t.Context(), 1500*time.Millisecond)
			defer cancel()
			var stops sync.WaitGroup
			for _, n := range nodes {
				stops.Go(func() {
					if err := n.group().Stop(ctx); err != nil || n.group().Self().State != Stopped {
						c.t.Errorf("%s of %d is %s: %v", n.name, size, n.group().Self().State, err)
					}
				})
			}
			stops.Wait()
			for _, n := range nodes {
				c.must(n.resume())
			}
			c.within(2*time.Second, "all back", func() bool { return agreed(nodes...) })
		})
	}
}

func TestOneOfTwoLeaversStays(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(2)
		results := make(chan error)
		for _, n := range nodes {
			go func() { results <- n.group().Leave(c.t.Context()) }()
		}
		c.wantError(errors.Join(<-results, <-results), ErrLastMember)
		left := slices.DeleteFunc(nodes, func(n *testNode) bool { return !n.alive() })
		if len(left) != 1 {
			c.t.Fatalf("%d nodes remain", len(left))
		}
		c.awaitView(left...)
	})
}

func TestRemove(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(3)
		a, victim := nodes[0].group(), nodes[2]
		if a.Remove(c.t.Context(), victim.id()) == nil {
			c.t.Error("a running member was removed")
		}
		victim.crash()
		c.awaitView(nodes[:2]...)
		c.must(nodes[1].group().Remove(c.t.Context(), victim.id()))
		c.must(victim.resume())
		c.wantHalt(victim, ErrRemoved)
		c.wantError(victim.resume(), ErrRemoved)
		old := victim.id()
		c.must(victim.join(c.t.Context(), nodes[0]))
		if victim.id() == old {
			c.t.Error("an ID was reused")
		}
	})
}

func TestEveryAddressChanges(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(3)
		restart := func(change func(), hints ...*testNode) {
			for _, n := range nodes {
				n.crash()
			}
			change()
			for _, n := range nodes {
				c.must(n.resume(hints...))
			}
			c.within(3*time.Second, "a group at the new addresses", func() bool { return agreed(nodes...) })
			for _, n := range nodes {
				if m, _ := nodes[0].group().View().Find(n.id()); m.Address != n.address() {
					c.t.Errorf("%s is listed at %s, not %s", n.name, m.Address, n.address())
				}
			}
		}
		restart(func() { nodes[0].ip, nodes[1].ip, nodes[2].ip = nodes[1].ip, nodes[2].ip, nodes[0].ip })
		restart(func() { nodes[0].port, nodes[1].port, nodes[2].port = 1, 2, 3 }, nodes[1])
	})
}

func TestSoleVoterFindsAMovedMemberByItsHint(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(2)
		voter, other := nodes[0], nodes[1]
		c.must(other.group().Stop(c.t.Context()))
		c.must(voter.group().Stop(c.t.Context()))
		voter.port, other.port = 1, 2
		c.must(voter.resume(other))
		time.Sleep(probeInterval)
		c.must(other.resume())
		c.within(probeInterval+time.Second, "a group at the new addresses", func() bool { return agreed(nodes...) })
	})
}

func TestManyJoinAtOnce(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		first := c.form(1)[0]
		var joins sync.WaitGroup
		for range 15 {
			n := c.newNode()
			n.name = ""
			joins.Go(func() {
				if err := n.join(c.t.Context(), first); err != nil {
					c.t.Error(err)
				}
			})
		}
		joins.Wait()
		c.within(time.Second, "one view", func() bool { return agreed(c.all()...) })
		names := map[string]bool{}
		for _, m := range first.group().View().Members {
			names[m.Name] = true
		}
		if len(names) != 16 {
			c.t.Errorf("names are not unique: %v", names)
		}
	})
}

func TestLaggardCatchesUpBySnapshot(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(3)
		nodes[2].crash()
		const count = 8
		for i := range count {
			message := append(fmt.Appendf(nil, "%-20d", i), make([]byte, 1<<20)...)
			c.must(nodes[i%2].group().Multicast(c.t.Context(), message))
		}
		c.must(nodes[2].resume())
		c.awaitView(nodes...)
		for _, n := range nodes {
			n.crash()
			replayed := &recorder{c: c}
			_, _, err := Inspect(n.dir, replayed)
			c.must(err)
			_, im, err := readFolder(n.dir)
			c.must(err)
			if got := replayed.read(); len(got.Messages) != count || got.Digest != n.app.read().Digest || len(im.entries) >= count {
				c.t.Errorf("%s replays %d messages from a log of %d entries", n.name, len(got.Messages), len(im.entries))
			}
		}
		if err := nodes[0].group().Multicast(c.t.Context(), nil); !errors.Is(err, ErrClosed) {
			c.t.Errorf("multicast on a closed node: %v", err)
		}
	})
}

func TestChooseVoters(t *testing.T) {
	up := func(id NodeID) candidate { return candidate{id: id, up: true, useful: true} }
	leader := candidate{id: 9, up: true, useful: true, leader: true, voter: true}
	deadVoter := candidate{id: 8, voter: true}
	for name, test := range map[string]struct {
		candidates []candidate
		want       []NodeID
	}{
		"two keep the leader":       {[]candidate{up(1), leader}, []NodeID{9}},
		"a dead voter is replaced":  {[]candidate{deadVoter, up(1), up(2), leader}, []NodeID{9, 1, 2}},
		"a dead voter fills a seat": {[]candidate{deadVoter, up(1), leader}, []NodeID{9, 1, 8}},
		"the majority must be up":   {[]candidate{deadVoter, {id: 7}, leader}, []NodeID{9}},
		"an unfit leader gives way": {[]candidate{{id: 9, up: true, leader: true, voter: true}, up(1)}, []NodeID{1}},
		"nobody is up":              {[]candidate{deadVoter}, nil},
	} {
		if got := chooseVoters(test.candidates); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}
