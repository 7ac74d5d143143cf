package gcs

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

// TestRandomFaults runs FAULT_SEEDS scenarios, from seed FAULT_FIRST on. A
// seed fixes the choice of faults, but not the scheduling of goroutines.
func TestRandomFaults(t *testing.T) {
	first, count := numberFromEnv(t, "FAULT_FIRST", 1), numberFromEnv(t, "FAULT_SEEDS", 4)
	for seed := first; seed < first+count; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			inBubble(t, seed, func(c *cluster) {
				s := &storm{cluster: c, random: rand.New(rand.NewPCG(seed, 1)), backups: map[*testNode][]byte{}}
				s.run()
			})
		})
	}
}

func numberFromEnv(t *testing.T, name string, fallback uint64) uint64 {
	if os.Getenv(name) == "" {
		return fallback
	}
	n, err := strconv.ParseUint(os.Getenv(name), 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// storm throws faults at a cluster while its nodes multicast.
type storm struct {
	*cluster
	random *rand.Rand
	tasks  sync.WaitGroup
	busy   sync.Map // nodes that are joining, stopping or leaving

	backups   map[*testNode][]byte
	confirmed sync.Map // messages whose Multicast succeeded
}

func (s *storm) run() {
	s.form(2 + s.random.IntN(4))
	for step := range 40 {
		if step%20 == 19 {
			s.restore()
		}
		s.strike()
		s.chatter(step)
		time.Sleep(time.Duration(s.random.ExpFloat64() * float64(700*time.Millisecond)))
	}
	members := s.calm()
	s.must(members[0].group().Multicast(s.t.Context(), []byte("the end")))
	for _, n := range members {
		s.within(5*time.Second, "the last message", func() bool { return n.app.has("the end") })
		for message := range s.confirmed.Range {
			if !n.app.has(message.(string)) {
				s.t.Errorf("%s lacks %q", n.name, message)
			}
		}
	}
}

// calm ends all faults. Once every folder runs again, the group must come together by itself.
func (s *storm) calm() (members []*testNode) {
	s.net.Heal()
	s.net.SetDelay(0, time.Millisecond)
	s.tasks.Wait()
	for _, n := range s.all() {
		s.restart(n)
		if g := n.group(); g != nil {
			g.SetUnfit("")
		}
	}
	s.tasks.Wait()
	s.within(5*time.Minute, "everyone up again", func() bool {
		members = slices.DeleteFunc(s.all(), func(n *testNode) bool { return !n.alive() })
		return agreed(members...)
	})
	return members
}

// restore starts a member on a folder that it had before one of its restarts, while the others run, stop or crash.
func (s *storm) restore() {
	members := s.calm()
	victim := members[s.random.IntN(len(members))]
	if s.backups[victim] == nil || len(members) == 1 {
		return
	}
	s.t.Logf("%s restore %s", time.Now().Format("04:05.000"), victim.name)
	ending := s.random.IntN(3)
	for _, i := range s.random.Perm(len(members)) {
		if n := members[i]; ending == 0 {
			s.must(n.group().Stop(s.t.Context()))
		} else if ending == 1 || n == victim {
			n.crash()
		}
	}
	current := victim.backUp()
	victim.putBack(s.backups[victim])
	for _, i := range s.random.Perm(len(members)) {
		if n := members[i]; !n.alive() {
			s.must(n.resume(members...))
			time.Sleep(time.Duration(s.random.IntN(2)) * 3 * time.Second)
		}
	}
	s.wantRefused(victim)
	victim.putBack(current)
}

func (n *testNode) alive() bool { return n.group() != nil && n.group().loop.ctx.Err() == nil }

func (s *storm) pick() *testNode {
	nodes := s.all()
	return nodes[s.random.IntN(len(nodes))]
}

func (s *storm) strike() {
	n, other := s.pick(), s.pick()
	patience := time.Duration(s.random.ExpFloat64() * float64(2*time.Second))
	fault := s.random.IntN(18)
	if fault > 14 { // a group that is mostly dead would test little
		for _, dead := range s.all() {
			if !dead.alive() {
				n = dead
			}
		}
	}
	if _, busy := s.busy.Load(n); busy && fault > 7 {
		return
	}
	log := func(what string) { s.t.Logf("%s %s %s (%s)", time.Now().Format("04:05.000"), what, n.name, other.name) }
	switch {
	case fault == 0:
		log("isolate")
		s.isolate(n)
	case fault == 1 && n != other:
		log("cut one way from")
		s.net.Cut(n.ip, other.ip)
	case fault <= 4:
		log("heal")
		s.net.Heal()
	case fault == 5:
		log("delay")
		s.net.SetDelay(0, time.Duration(s.random.IntN(120))*time.Millisecond)
	case fault == 6:
		log("reset the connections of")
		s.net.Break(n.ip)
	case fault == 7 && n.alive():
		log("crash")
		n.crash()
	case fault <= 7:
	case !n.alive():
		log("restart")
		s.restart(n)
	case fault <= 9:
		log("stop")
		s.background(n, patience, func(ctx context.Context) { _ = n.group().Stop(ctx) })
	case fault == 10:
		log("leave")
		s.background(n, patience, func(ctx context.Context) { _ = n.group().Leave(ctx) })
	case fault == 11:
		log("change the health of")
		n.group().SetUnfit([]string{"", "disk full"}[s.random.IntN(2)])
	case fault == 12 && other.group() != nil:
		log("remove through")
		s.background(n, patience, func(ctx context.Context) { _ = n.group().Remove(ctx, other.id()) })
	case fault == 13:
		log("freeze")
		s.background(n, patience, func(ctx context.Context) { _ = n.group().loop.do(ctx, func(*node) { <-ctx.Done() }) })
	case fault <= 15 && len(s.all()) < 8:
		n, other = s.newNode(), n
		log("join")
		s.background(n, patience, func(ctx context.Context) { _ = n.join(ctx, other) })
	}
}

// background runs an operation that may fail or be cut short.
func (s *storm) background(n *testNode, patience time.Duration, operation func(context.Context)) {
	s.busy.Store(n, true)
	s.tasks.Go(func() {
		defer s.busy.Delete(n)
		ctx, cancel := context.WithTimeout(s.t.Context(), patience)
		defer cancel()
		operation(ctx)
	})
}

// restart does for a folder what its user would.
func (s *storm) restart(n *testNode) {
	if n.alive() {
		return
	}
	n.crash()
	// A copy that knows of no other member has nobody to ask.
	if _, view, err := Inspect(n.dir, nil); err == nil && len(view.Members)+len(view.Absent) > 1 && (s.backups[n] == nil || s.random.IntN(3) == 0) {
		s.backups[n] = n.backUp()
	}
	err := n.resume(s.all()...)
	if errors.Is(err, ErrNoGroup) {
		// The others may be waiting for a node whose join was interrupted.
		s.background(n, 10*time.Second, func(ctx context.Context) { _ = n.join(ctx, s.all()...) })
	} else if err != nil && !errors.Is(err, ErrLeft) && !errors.Is(err, ErrRemoved) {
		s.t.Errorf("resuming %s: %v", n.name, err)
	}
}

func (s *storm) chatter(step int) {
	for i := range 3 {
		g := s.pick().group()
		message := fmt.Appendf(nil, "%-20s", fmt.Sprint("message ", step, ".", i))
		if s.random.IntN(12) == 0 { // enough to bring about snapshots
			message = append(message, make([]byte, 300<<10)...)
		}
		if g != nil {
			s.tasks.Go(func() {
				ctx, cancel := context.WithTimeout(s.t.Context(), 5*time.Second)
				defer cancel()
				if g.Multicast(ctx, message) == nil {
					s.confirmed.Store(label(message), true)
				}
			})
		}
	}
}
