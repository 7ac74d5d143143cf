package placement

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"crawler/scheduler/weburl"
)

var up = Node{Up: true, Homes: true}

// group plays the owners' part: it makes every copy and handover that the table asks for.
type group struct {
	Table
	t        *testing.T
	nodes    Nodes
	replicas int
}

func newGroup(t *testing.T, members, replicas int) *group {
	g := &group{t: t, nodes: Nodes{}, replicas: replicas}
	for id := range members {
		g.set(NodeID(id+1), up)
	}
	return g
}

// set changes a member, and returns how many slots changed owner, and how many were copied from nothing.
func (g *group) set(id NodeID, n Node) (handed, copied int) {
	before := g.Table
	g.nodes[id] = n
	g.Reconcile(g.nodes, g.replicas)
	g.finishMoves()
	for i := range g.Table {
		e, old := &g.Table[i], &before[i]
		if e.Owner != old.Owner {
			handed++
		}
		for _, id := range append(slices.Clip(e.Backups), e.Owner) {
			if !old.Keeps(id) {
				copied++
			}
		}
	}
	return handed, copied
}

func (g *group) finishMoves() {
	for i := range g.Table {
		for e := &g.Table[i]; e.Moving(g.nodes); {
			g.Edit(e.Owner, Edit{Slot: weburl.Slot(i), Version: e.Version, Add: e.Followers(g.nodes), HandTo: e.Heir(g.nodes)}, g.nodes)
		}
	}
}

func (g *group) wantBalance() {
	g.t.Helper()
	owned, backed := map[NodeID]int{}, map[NodeID]int{}
	for id, n := range g.nodes {
		if n.Homes {
			owned[id], backed[id] = 0, 0
		}
	}
	for _, e := range g.Table {
		owned[e.Owner]++
		for _, id := range e.Backups {
			backed[id]++
		}
		if 1+len(e.Backups) != min(g.replicas, len(owned)) || slices.Contains(e.Backups, e.Owner) {
			g.t.Fatalf("a slot is placed as %+v", e)
		}
	}
	for counts, slack := range map[*map[NodeID]int]int{&owned: 1, &backed: 2} {
		if values := slices.Collect(maps.Values(*counts)); slices.Max(values)-slices.Min(values) > slack {
			g.t.Fatalf("owned %v and backed up %v", owned, backed)
		}
	}
}

func TestAJoinMovesOnlyTheJoinersShare(t *testing.T) {
	for replicas := 1; replicas <= 3; replicas++ {
		g := newGroup(t, 1, replicas)
		for n := 2; n <= 33; n++ {
			handed, copied := g.set(NodeID(n), up)
			g.wantBalance()
			if most := weburl.Slots*min(replicas, n)/n + 2*n; handed != weburl.Slots/n || copied > most {
				t.Errorf("%d copies, join %d: %d slots handed over and %d copied, want %d and at most %d", replicas, n, handed, copied, weburl.Slots/n, most)
			}
		}
	}
}

func TestRandomJoinsAndLeavesKeepTheBalance(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	g := newGroup(t, 4, 2)
	for next := NodeID(5); next < 40; next++ {
		if ids := slices.Sorted(maps.Keys(g.nodes)); len(ids) > 1 && random.IntN(2) == 0 {
			leaver := ids[random.IntN(len(ids))]
			g.set(leaver, Node{Up: true})
			if g.Held(leaver) > 0 {
				t.Fatalf("the leaver still has %d slots", g.Held(leaver))
			}
			delete(g.nodes, leaver)
		} else {
			g.set(next, up)
		}
		g.wantBalance()
	}
}

func TestAReturningNodeGetsSlotsThatItHasMostOf(t *testing.T) {
	for _, members := range []int{3, 5} {
		g := newGroup(t, members, 2)
		if _, copied := g.set(2, Node{Homes: true}); copied > 0 || g.Held(2) > 0 {
			t.Errorf("a short absence copied %d slots, and %d still count as in sync", copied, g.Held(2))
		}
		g.set(2, Node{})
		g.wantBalance()
		_, copied := g.set(2, up)
		g.wantBalance()
		if copied > weburl.Slots/20 {
			t.Errorf("of %d members: its return copied %d slots from nothing", members, copied)
		}
	}
}

func TestOnlyAnInSyncBackupIsPromoted(t *testing.T) {
	g := newGroup(t, 2, 2)
	g.set(2, Node{Homes: true})
	g.nodes[2] = up // back, but not caught up
	g.nodes[1] = Node{Homes: true}
	if lost := g.Reconcile(g.nodes, 2); lost || g.OnlyOn(is(1)) != weburl.Slots {
		t.Fatalf("a stale copy was promoted")
	}
	delete(g.nodes, 1)
	if lost := g.Reconcile(g.nodes, 2); !lost || g.OnlyOn(is(2)) != weburl.Slots {
		t.Errorf("after a forced removal, the stale copy was not taken, or the loss not reported")
	}
}

func TestAnEditFromBeforeAChangeIsVoid(t *testing.T) {
	g := newGroup(t, 1, 2)
	g.nodes[2] = up
	g.Reconcile(g.nodes, 2)
	late := Edit{Slot: 0, Version: g.Table[0].Version, Add: []NodeID{2}}
	g.Edit(2, late, g.nodes)
	g.Reconcile(g.nodes, 2)
	g.Edit(1, late, g.nodes)
	if g.Table[0].InSync(2) {
		t.Errorf("the edit was taken: %+v", g.Table[0])
	}
}

func TestRebalanceEvensTheLoadAndThenRests(t *testing.T) {
	g := newGroup(t, 3, 2)
	var load [weburl.Slots]float64
	for i := range load {
		load[i] = 1
		if g.Table[i].Owner == 1 && i%10 == 0 {
			load[i] = 100
		}
	}
	for _, swap := range g.Rebalance(&load) {
		g.Swap(swap, g.nodes)
	}
	g.finishMoves()
	g.wantBalance()
	totals, mean := map[NodeID]float64{}, 0.0
	for i, e := range g.Table {
		totals[e.Owner] += load[i]
		mean += load[i] / 3
	}
	if most := slices.Max(slices.Collect(maps.Values(totals))); most > evenLoad*mean || len(g.Rebalance(&load)) > 0 {
		t.Errorf("the loads are %v, and it wants %d more swaps", totals, len(g.Rebalance(&load)))
	}
	// One slot that outweighs all others cannot be helped, and must not be passed around.
	load[0] = 1e6
	for _, swap := range g.Rebalance(&load) {
		if swap.A == 0 {
			t.Error("the one heavy slot is moved")
		}
	}
}
