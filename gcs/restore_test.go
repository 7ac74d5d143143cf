package gcs

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

// backUp copies the folder of a node that is not running.
func (n *testNode) backUp() []byte {
	content, err := os.ReadFile(filepath.Join(n.dir, FileName))
	n.c.must(err)
	return content
}

func (n *testNode) putBack(backup []byte) {
	n.c.must(os.WriteFile(filepath.Join(n.dir, FileName), backup, 0o600))
}

// stopAll stops the nodes in order, so that the last holds the only vote.
func (c *cluster) stopAll(nodes ...*testNode) {
	for _, n := range nodes {
		c.must(n.group().Stop(c.t.Context()))
	}
}

func (c *cluster) resumeAll(nodes ...*testNode) {
	for _, n := range nodes {
		c.must(n.resume())
	}
}

// wantRefused waits for an old copy to halt, without ever having held a lease or added to its history.
func (c *cluster) wantRefused(n *testNode) {
	c.t.Helper()
	g := n.group()
	c.within(time.Minute, "the halt of "+n.name, func() bool { return !n.alive() })
	<-g.Done()
	c.wantError(g.Err(), ErrOldCopy)
	if m, _ := g.View().Find(n.id()); g.loop.facts().history.Leased || m.Boot == g.Self().Boot {
		c.t.Errorf("the old copy of %s was taken into a view", n.name)
	}
}

func TestAnOldCopyIsRefused(t *testing.T) {
	// Each ends at least the victim's run, and returns the nodes to start again.
	copied := map[string]func(c *cluster, nodes []*testNode) (victim *testNode, ended []*testNode){
		"last to stop":  func(c *cluster, n []*testNode) (*testNode, []*testNode) { c.stopAll(n...); return n[len(n)-1], n },
		"first to stop": func(c *cluster, n []*testNode) (*testNode, []*testNode) { c.stopAll(n...); return n[0], n },
		"crashed voter": func(_ *cluster, n []*testNode) (*testNode, []*testNode) { n[0].crash(); return n[0], n[:1] },
	}
	started := map[string]func(c *cluster, victim *testNode, others []*testNode, restore func()){
		"while the others run": func(_ *cluster, victim *testNode, _ []*testNode, restore func()) { victim.crash(); restore() },
		"before the others": func(c *cluster, victim *testNode, others []*testNode, restore func()) {
			c.stopAll(append(others, victim)...)
			restore()
			time.Sleep(10 * time.Second)
			c.resumeAll(others...)
		},
		"after the others": func(c *cluster, victim *testNode, others []*testNode, restore func()) {
			c.stopAll(slices.Insert(slices.Clone(others), 0, victim)...)
			c.resumeAll(others...)
			time.Sleep(5 * time.Second)
			restore()
		},
	}
	for _, size := range []int{2, 3, 5} {
		for how, end := range copied {
			for when, start := range started {
				t.Run(fmt.Sprint(size, "/", how, "/", when), func(t *testing.T) {
					inBubble(t, 1, func(c *cluster) {
						nodes := c.form(size)
						victim, ended := end(c, nodes)
						backup := victim.backUp()
						c.resumeAll(ended...)
						c.awaitView(nodes...)
						c.must(victim.group().Multicast(c.t.Context(), []byte("after the backup")))
						others := slices.DeleteFunc(slices.Clone(nodes), func(n *testNode) bool { return n == victim })
						// A sole voter commits before the others have the message.
						c.within(time.Second, "the message", func() bool { return others[0].app.has("after the backup") })
						start(c, victim, others, func() { victim.putBack(backup); c.must(victim.resume()) })
						c.wantRefused(victim)
						c.must(victim.resume()) // as a supervisor would
						c.wantRefused(victim)

						time.Sleep(5 * time.Second)
						if err := others[0].group().Remove(c.t.Context(), victim.id()); errors.Is(err, ErrNoQuorum) {
							c.must(others[0].group().Reset(c.t.Context())) // the lost folder had the only vote
						} else {
							c.must(err)
						}
						c.awaitView(others...)
						if !others[0].app.has("after the backup") {
							t.Error("the group has gone back to the backup")
						}
					})
				})
			}
		}
	}
}

func TestAllFoldersCanBePutBack(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(3)
		c.stopAll(nodes...)
		backups := [][]byte{nodes[0].backUp(), nodes[1].backUp(), nodes[2].backUp()}
		c.resumeAll(nodes...)
		c.awaitView(nodes...)
		c.must(nodes[0].group().Multicast(c.t.Context(), []byte("after the backup")))
		c.stopAll(nodes...)

		// Two of three are not all, though they are a majority and have the vote.
		nodes[1].putBack(backups[1])
		nodes[2].putBack(backups[2])
		c.resumeAll(nodes[1:]...)
		time.Sleep(10 * time.Second)
		c.wantTrouble(nodes[1], "waiting for n1")
		c.resumeAll(nodes[0])
		c.wantRefused(nodes[1])
		c.wantRefused(nodes[2])

		c.stopAll(nodes[0])
		nodes[0].putBack(backups[0])
		c.parted = true
		c.resumeAll(nodes...)
		c.awaitView(nodes...)
		if nodes[0].app.has("after the backup") {
			t.Error("the group has not gone back to the backup")
		}
	})
}

func TestAnOldCopyBesideItsOriginalDoesNoHarm(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(3)
		twin := c.newNode()
		c.stopAll(nodes[2])
		twin.name = nodes[2].name
		twin.putBack(nodes[2].backUp())
		c.resumeAll(nodes[2])
		c.awaitView(nodes...)
		defer c.keepLeases(nodes...)()
		c.must(twin.resume())
		c.wantRefused(twin)
		time.Sleep(5 * time.Second)
	})
}

func TestASoleVoterCopiedWhileItRanIsRefused(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(2)
		backup := nodes[0].backUp()
		c.must(nodes[1].group().Multicast(c.t.Context(), []byte("after the backup")))
		nodes[0].crash()
		nodes[0].putBack(backup)
		c.must(nodes[0].resume())
		c.wantRefused(nodes[0])
	})
}

// A majority of voters that were all copied after a crash cannot know better. The member that does must not mix its log with theirs.
func TestHistoriesThatHavePartedDoNotMix(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(3)
		nodes[0].crash()
		nodes[1].crash()
		backup := nodes[0].backUp()
		c.resumeAll(nodes[0])
		c.awaitView(nodes[0], nodes[2])
		nodes[0].crash()
		nodes[2].crash()
		c.parted = true
		nodes[0].putBack(backup)
		c.resumeAll(nodes[:2]...)
		c.awaitView(nodes[:2]...)
		nodes[0].crash()
		c.resumeAll(nodes[2])
		c.wantHalt(nodes[2], ErrOldCopy)
	})
}

func TestAStoppedGroupGoesOnWithoutMembersThatAreRemoved(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(4)
		c.stopAll(nodes...)
		c.resumeAll(nodes[2:]...)
		time.Sleep(5 * time.Second)
		g := nodes[2].group() // not the one that has the vote
		c.wantTrouble(nodes[2], "waiting for n1, n2")
		c.wantError(g.Remove(c.t.Context(), nodes[0].id()), ErrNoQuorum)
		c.must(g.Remove(c.t.Context(), nodes[1].id()))
		c.awaitView(nodes[2:]...)
	})
}

// slowDials holds up the connections that a node makes while delay is set.
type slowDials struct {
	Network
	delay atomic.Int64
}

func (s *slowDials) Dial(ctx context.Context, address string) (net.Conn, error) {
	sleep(ctx, time.Duration(s.delay.Load()))
	return s.Network.Dial(ctx, address)
}

// The voter begins a call while it still waits, and has gone on by the time that the answer comes.
func TestALateAnswerDoesNotMakeASoleVoterAnOldCopy(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(2)
		voter, other := nodes[1], nodes[0]
		c.stopAll(other, voter)
		network := &slowDials{Network: c.net.Host(voter.ip)}
		network.delay.Store(int64(2 * time.Second))
		voter.adjust = func(o *Options) { o.Network = network }
		c.resumeAll(voter)
		time.Sleep(tickInterval)
		network.delay.Store(0)
		c.resumeAll(other)
		time.Sleep(5 * time.Second)
		c.must(voter.group().Err())
		c.awaitView(nodes...)
	})
}
