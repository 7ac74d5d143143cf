package gcs

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc64"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"crawler/gcs/memnet"
)

const testToken = "test token"

// cluster runs nodes on an in-memory network and checks, whatever the test does,
// that they agree on one sequence and that no node outside a view has a lease.
type cluster struct {
	t   *testing.T
	net *memnet.Network

	mu      sync.Mutex
	nodes   []*testNode
	history map[[2]uint64]uint64 // incarnation and position to digest
	views   map[[2]uint64]View
	parted  bool // on purpose, so that nothing is checked
}

type testNode struct {
	c       *cluster
	name    string
	ip, dir string
	port    int
	running atomic.Pointer[Group]
	app     *recorder
	adjust  func(*Options)
}

// inBubble runs a test on a fake clock. The bubble fails it if a goroutine is left.
func inBubble(t *testing.T, seed uint64, test func(*cluster)) {
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{t: t, net: memnet.New(seed), history: map[[2]uint64]uint64{}, views: map[[2]uint64]View{}}
		c.net.SetDelay(200*time.Microsecond, time.Millisecond)
		defer func() {
			for _, n := range c.all() {
				n.crash()
			}
		}()
		test(c)
	})
}

func (c *cluster) all() []*testNode {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.nodes)
}

func (c *cluster) newNode() *testNode {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := len(c.nodes) + 1
	n := &testNode{c: c, name: fmt.Sprint("n", i), ip: fmt.Sprint("10.0.0.", i), port: 7447, dir: c.t.TempDir()}
	c.nodes = append(c.nodes, n)
	return n
}

// form starts a group and waits for its view.
func (c *cluster) form(size int) []*testNode {
	nodes := []*testNode{c.newNode()}
	c.must(nodes[0].create())
	for range size - 1 {
		n := c.newNode()
		c.must(n.join(c.t.Context(), nodes[0]))
		nodes = append(nodes, n)
	}
	c.awaitView(nodes...)
	return nodes
}

// otherGroup starts a group of one that has the same token.
func (c *cluster) otherGroup(ip string) *testNode {
	n := c.newNode()
	n.ip = ip
	c.must(n.started(Create(n.options(), noApplication{})))
	return n
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// within waits for a condition and returns how long it took.
func (c *cluster) within(limit time.Duration, what string, condition func() bool) time.Duration {
	c.t.Helper()
	start := time.Now()
	for !condition() {
		if time.Since(start) > limit {
			c.t.Fatalf("not within %v: %s\n%s", limit, what, c.describe())
		}
		time.Sleep(10 * time.Millisecond)
	}
	return time.Since(start)
}

// agreed reports whether exactly these nodes are up, with leases, in one view.
func agreed(nodes ...*testNode) bool {
	view := nodes[0].group().View()
	for _, n := range nodes {
		g := n.group()
		if m, _ := view.Find(g.Self().ID); !g.Leased() || !g.View().equal(view) || m.Boot != g.Self().Boot {
			return false
		}
	}
	return len(view.Members) == len(nodes)
}

// awaitView waits for an agreed view that lasts.
func (c *cluster) awaitView(nodes ...*testNode) {
	c.t.Helper()
	c.within(5*time.Minute, "a lasting view", func() bool {
		before := nodes[0].group().View()
		if !agreed(nodes...) {
			return false
		}
		time.Sleep(500 * time.Millisecond)
		return agreed(nodes...) && nodes[0].group().View().equal(before)
	})
}

func (c *cluster) describe() string {
	var text strings.Builder
	for _, n := range c.all() {
		if g := n.group(); g != nil {
			v := g.View()
			fmt.Fprintf(&text, "%s: view %d.%d, trouble %q:", n.name, v.Incarnation, v.ID, g.Trouble())
			for _, m := range slices.Concat(v.Members, v.Absent) {
				fmt.Fprintf(&text, " %s=%s(voter %t)", m.Name, m.State, m.Voter)
			}
			text.WriteString("\n")
		}
	}
	return text.String()
}

// isolate cuts a node off from all others, both ways.
func (c *cluster) isolate(n *testNode) {
	for _, other := range c.all() {
		if other != n {
			c.net.Cut(n.ip, other.ip)
			c.net.Cut(other.ip, n.ip)
		}
	}
}

func (n *testNode) group() *Group   { return n.running.Load() }
func (n *testNode) id() NodeID      { return n.group().Self().ID }
func (n *testNode) address() string { return fmt.Sprint(n.ip, ":", n.port) }

func (n *testNode) options() Options {
	host := n.c.net.Host(n.ip)
	listener, err := host.Listen(n.address())
	if err != nil {
		panic(err)
	}
	n.app = &recorder{c: n.c}
	o := Options{Dir: n.dir, Token: testToken, Name: n.name, Listener: listener, Network: host, Protocol: "1", NoSync: true}
	if os.Getenv("FAULT_LOG") != "" {
		o.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug})).With("node", n.name)
	}
	if n.adjust != nil {
		n.adjust(&o)
	}
	return o
}

func (n *testNode) started(g *Group, err error) error {
	if err == nil {
		n.running.Store(g)
	}
	return err
}

func (n *testNode) create() error {
	o := n.options()
	return n.started(Create(o, n.app))
}

func (n *testNode) join(ctx context.Context, through ...*testNode) error {
	o := n.options()
	return n.started(Join(ctx, o, addresses(through), n.app))
}

func (n *testNode) resume(hints ...*testNode) error {
	o := n.options()
	return n.started(Resume(o, addresses(hints), n.app))
}

func (n *testNode) crash() {
	if g := n.group(); g != nil {
		g.Close()
	}
}

func addresses(nodes []*testNode) (list []string) {
	for _, n := range nodes {
		list = append(list, n.address())
	}
	return list
}

// recorder is an application whose state is a digest of all it has been told.
type recorder struct {
	c     *cluster
	mu    sync.Mutex
	state recorded
}

type recorded struct {
	Incarnation, Position, Digest uint64
	Messages                      []string // their beginnings
}

func (r *recorder) note(event []byte) {
	s := &r.state
	s.Position++
	s.Digest = crc64.Update(s.Digest, crc64.MakeTable(crc64.ISO), event)
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	place := [2]uint64{s.Incarnation, s.Position}
	if digest, known := r.c.history[place]; known && digest != s.Digest && !r.c.parted {
		r.c.t.Errorf("members disagree about event %d: %.80s", s.Position, event)
	}
	r.c.history[place] = s.Digest
}

func label(message []byte) string { return string(message[:min(len(message), 20)]) }

func (r *recorder) Deliver(from NodeID, message []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.Contains(r.state.Messages, label(message)) {
		r.c.t.Errorf("%q was delivered twice", label(message))
	}
	r.state.Messages = append(r.state.Messages, label(message))
	r.note(append(fmt.Append(nil, from), message...))
}

func (r *recorder) ViewChanged(v View) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state.Incarnation = v.Incarnation
	r.note(mustJSON(v))
	r.c.checkView(v)
}

func (c *cluster) checkView(v View) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.parted {
		return
	}
	key := [2]uint64{v.Incarnation, v.ID}
	if earlier, known := c.views[key]; known {
		if !earlier.equal(v) {
			c.t.Errorf("two versions of a view:\n%+v\n%+v", earlier, v)
		}
		return
	}
	c.views[key] = v
	for _, n := range c.nodes {
		if g := n.group(); g != nil && g.Leased() && g.View().Incarnation <= v.Incarnation {
			if m, _ := v.Find(g.Self().ID); m.State != Up || m.Boot != g.Self().Boot {
				c.t.Errorf("%s holds a lease although view %d does not have it", n.name, v.ID)
			}
		}
	}
}

func (r *recorder) Snapshot() []byte { return mustJSON(r.read()) }

func (r *recorder) Restore(state []byte, _ View) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state = recorded{}
	return json.Unmarshal(state, &r.state)
}

func (r *recorder) read() recorded {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.state
	s.Messages = slices.Clone(s.Messages)
	return s
}

func (r *recorder) has(message string) bool { return slices.Contains(r.read().Messages, message) }
