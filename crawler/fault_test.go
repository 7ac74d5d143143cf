package crawler_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/testweb"
	"crawler/gcs"
	"crawler/scheduler/weburl"
)

// TestRandomFaults crawls while nodes join, leave, stop, crash, are cut off and restored,
// clocks are set, bits flip and pages are recrawled and deleted, all at random, and then
// checks the promises. FAULT_SEEDS sets how many seeds run,
// FAULT_FIRST the first of them, and FAULT_LOG shows the nodes' logs. A seed fixes
// the faults and the web, not the order in which goroutines run.
func TestRandomFaults(t *testing.T) {
	seeds, _ := strconv.Atoi(cmp.Or(os.Getenv("FAULT_SEEDS"), "12"))
	first, _ := strconv.Atoi(cmp.Or(os.Getenv("FAULT_FIRST"), "1"))
	for seed := first; seed < first+seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(one *testing.T) {
			one.Parallel()
			if t.Failed() && flag.Lookup("test.failfast").Value.String() == "true" { // by itself it stops no test that waits for its turn
				one.Skip("another seed has failed")
			}
			synctest.Test(one, func(t *testing.T) { runFaults(t, uint64(seed)) })
		})
	}
}

type chaos struct {
	*cluster
	random *rand.Rand
	gentle bool // no node crashes or is cut off
	// indexed keeps the search index through the faults. Only some seeds do, as it doubles their cost.
	indexed bool

	repeats         int // of requests, that the steps so far account for
	deleted         []weburl.URL
	edited, damaged bool
	lossy           bool // committed records may be lost, and with them a recrawl or a deletion
}

func runFaults(t *testing.T, seed uint64) {
	// The paces differ in what a fault meets: records on their way, a host in its delay, a request that is open.
	pace := []struct {
		hosts, pages   int
		delay, latency time.Duration
	}{
		{8, 30, 500 * time.Millisecond, 20 * time.Millisecond},
		{16, 6, 4 * time.Second, 50 * time.Millisecond},
		{16, 6, 100 * time.Millisecond, 1500 * time.Millisecond},
	}[seed%3]
	web := testweb.Options{Hosts: pace.hosts, Pages: pace.pages, MinGap: pace.delay, Latency: pace.latency}
	changes := config.Changes{"delay": {pace.delay.String()}, "replicas": {fmt.Sprint(2 + seed%5/4)}}
	c := &chaos{cluster: newCluster(t, seed, web, changes), random: rand.New(rand.NewPCG(seed, 1)), gentle: seed%4 == 0}
	if seed%11 < 3 {
		c.indexed, changes["index"] = true, []string{"on"}
	}
	if seed%7 < 4 { // logs are truncated as soon as can be, and bodies are stored in pieces
		c.snapshotAt, c.pieceSize = 1, 768
	}
	t.Logf("seed %d: FAULT_FIRST=%[1]d FAULT_SEEDS=1 FAULT_LOG=1 runs it again", seed)
	c.network.SetDelay(0, time.Duration(c.random.IntN(20))*time.Millisecond)
	for range 3 {
		m, o := c.newMember()
		m.skew.Store(int64(c.anySkew()))
		c.must(c.start(m, o))
		<-m.Ready()
	}
	c.settle()

	faults := []func(){c.grow, c.shrink, c.restart, c.restartAll, c.restore, c.setClock, c.editAndRecrawl, c.deletePages}
	if !c.gentle {
		faults = append(faults, c.crash, c.crash, c.crashAll, c.crashWhileMoving, c.loseDisk, c.loseDisk, c.loseDisk, c.loseMajority,
			c.partition, c.partition, c.partition, c.cutLink, c.breakConnections, c.flipBits, c.flipBits)
		c.repeats = math.MaxInt32
	}
	for range 5 {
		c.idle(2 * time.Second)
		if c.status().State == api.Done {
			break
		}
		faults[c.random.IntN(len(faults))]()
	}
	c.makeGood()
	c.finish(c.repeats)
	if c.indexed {
		c.checkSearch()
	}
}

func (c *chaos) note(format string, args ...any) {
	c.t.Helper()
	c.t.Logf("%s %s", time.Now().Format("04:05.000"), fmt.Sprintf(format, args...))
}

func (c *chaos) idle(most time.Duration) { time.Sleep(time.Duration(c.random.Int64N(int64(most)))) }

func (c *chaos) pick() *member {
	running := c.running()
	return running[c.random.IntN(len(running))]
}

// regroup waits until every running node is in the view, though slots may still be moving.
func (c *chaos) regroup() {
	for _, m := range c.running() {
		<-m.Ready()
	}
	c.await("the members", func(s api.Status) bool {
		s.Moving, s.UnderReplicated = 0, 0
		return c.settled(s)
	})
}

func (c *chaos) grow() {
	if len(c.members) < 5 {
		c.regroup()
		c.note("%s joins", c.join().name)
	}
}

func (c *chaos) shrink() {
	for len(c.members) < 3 {
		c.grow()
	}
	c.regroup()
	m := c.pick()
	c.note("%s leaves", m.name)
	_, err := c.pick().Leave(c.t.Context(), api.MemberRequest{Name: m.name})
	c.must(err)
	c.must(m.Err())
	c.destroy(m)
}

func (c *chaos) restart() {
	c.regroup()
	m := c.pick()
	c.note("%s restarts", m.name)
	c.stop(m)
	c.idle(3 * time.Second)
	c.resume(m)
}

func (c *chaos) shuffled() []*member {
	members := slices.Clone(c.members)
	c.random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return members
}

func (c *chaos) resumeAll() {
	for _, m := range c.shuffled() {
		if m.Node == nil {
			c.idle(time.Second)
			c.resume(m)
		}
	}
}

func (c *chaos) restartAll() {
	c.regroup()
	c.note("all stop")
	var stopping sync.WaitGroup
	for _, m := range c.shuffled() {
		stopping.Go(func() { c.stop(m) })
		c.idle(time.Duration(1 + c.random.IntN(2)*int(time.Second)))
	}
	stopping.Wait()
	c.resumeAll()
}

func (c *chaos) crash() {
	m := c.pick()
	c.note("%s crashes", m.name)
	c.kill(m)
	c.idle([]time.Duration{time.Second, 6 * time.Second, 16 * time.Second}[c.random.IntN(3)])
	c.resume(m)
}

func (c *chaos) crashAll() {
	c.note("all crash")
	for _, m := range c.members {
		c.kill(m)
	}
	c.resumeAll()
}

// crashWhileMoving kills either party to a join or a leave.
func (c *chaos) crashWhileMoving() {
	c.regroup()
	if len(c.members) < 4 {
		c.grow()
		c.idle(300 * time.Millisecond)
		c.crash()
		return
	}
	leaver, victim := c.pick(), c.pick()
	c.note("%s begins to leave, and %s crashes", leaver.name, victim.name)
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Duration(c.random.IntN(300))*time.Millisecond)
	defer cancel()
	_, _ = leaver.Leave(ctx, api.MemberRequest{})
	gone := func() bool {
		select {
		case <-leaver.Done():
			return true
		default:
			return false
		}
	}
	if victim != leaver || !gone() {
		c.kill(victim)
		c.idle(5 * time.Second)
		if err := c.tryResume(victim); err != nil && victim == leaver {
			c.destroy(leaver) // it had left already
			return
		}
	}
	c.await("the leave to end one way or the other", func(api.Status) bool {
		if gone() {
			c.destroy(leaver)
			return true
		}
		own, _ := leaver.Status(c.t.Context(), api.StatusRequest{})
		return c.settled(own)
	})
}

// loseDisk destroys a node at a moment when every slot has its copies.
func (c *chaos) loseDisk() {
	for len(c.members) < 3 {
		c.grow()
	}
	c.regroup()
	settled := c.settle()
	c.idle(time.Second)
	m := c.pick()
	// Often it first loses touch with one other, and so piles up records that no backup has.
	if other := c.pick(); other != m {
		c.note("nothing gets from %s to %s", m.name, other.name)
		c.network.Cut(m.ip, other.ip)
		time.Sleep(900 * time.Millisecond)
		defer c.network.Heal()
	}
	c.note("%s is lost with its disk", m.name)
	c.kill(m)
	c.destroy(m)
	c.idle(5 * time.Second)
	// That cut or an earlier one may yet put another member out of the view. Its copies then no longer count, as after a second failure.
	lacksCopies := slices.ContainsFunc(c.status().History, func(v api.ViewChange) bool {
		return v.View > settled.View && strings.Contains(strings.Join(v.Events, "\n"), "cannot talk to ")
	})
	c.lossy = c.lossy || lacksCopies
	_, err := c.pick().Remove(c.t.Context(), api.MemberRequest{Name: m.name, Force: lacksCopies})
	c.must(err)
}

// loseMajority destroys all nodes but one, which recovers and crawls their pages anew.
func (c *chaos) loseMajority() {
	c.regroup()
	survivor := c.pick()
	c.note("all but %s are lost", survivor.name)
	c.lossy = true
	for _, m := range c.running() {
		if m != survivor {
			c.kill(m)
			c.destroy(m)
		}
	}
	time.Sleep(5 * time.Second)
	if _, err := survivor.Recover(c.t.Context(), api.None{}); errors.Is(err, gcs.ErrHasQuorum) { // it was the only voter
		for _, m := range c.status().Members[1:] {
			_, err = survivor.Remove(c.t.Context(), api.MemberRequest{Name: m.Name, Force: true})
			c.must(err)
		}
	} else {
		c.must(err)
	}
}

func (c *chaos) partition() {
	m := c.pick()
	c.note("%s is cut off", m.name)
	c.isolate(m)
	time.Sleep(time.Duration(c.random.IntN(2)) * 8 * time.Second) // long enough for the others to take its hosts, or not
	c.idle(4 * time.Second)
	c.network.Heal()
}

func (c *chaos) cutLink() {
	from, to := c.pick(), c.pick()
	if from != to {
		c.note("nothing gets from %s to %s", from.name, to.name)
		c.network.Cut(from.ip, to.ip)
		c.idle(15 * time.Second)
		c.network.Heal()
	}
}

func (c *chaos) breakConnections() {
	m := c.pick()
	c.note("the connections of %s keep breaking", m.name)
	for range 5 {
		c.network.Break(m.ip)
		c.idle(400 * time.Millisecond)
	}
}
