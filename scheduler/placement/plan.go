package placement

import (
	"cmp"
	"slices"

	"crawler/scheduler/weburl"
)

// planner works out new homes. Members are taken in a fixed order, never a map's.
type planner struct {
	table   *Table
	members []NodeID
	homes   [weburl.Slots][]NodeID
}

func (t *Table) plan(nodes Nodes, replicas int) {
	p := planner{table: t}
	for id, n := range nodes {
		if n.Homes {
			p.members = append(p.members, id)
		}
	}
	if len(p.members) == 0 {
		return
	}
	slices.Sort(p.members)
	p.planOwners()
	p.planBackups(min(replicas, len(p.members)))
	for i := range t {
		t[i].Home = p.homes[i]
	}
}

func (p *planner) isMember(id NodeID) bool {
	_, found := slices.BinarySearch(p.members, id)
	return found
}

// least picks the member with the least count among those that fit, or 0. Ties
// fall differently for each slot, so that a node's backups are spread over the others.
func (p *planner) least(slot int, count map[NodeID]int, fit func(NodeID) bool) (best NodeID) {
	offset := int(uint32(slot) * 2654435761 >> 16)
	for i := range p.members {
		if id := p.members[(offset+i)%len(p.members)]; fit(id) && (best == 0 || count[id] < count[best]) {
			best = id
		}
	}
	return best
}

// deductShares turns counts into surpluses. What does not divide evenly stays with those who have most.
func (p *planner) deductShares(count map[NodeID]int, total int) {
	richest := slices.Clone(p.members)
	slices.SortStableFunc(richest, func(a, b NodeID) int { return cmp.Compare(count[b], count[a]) })
	for rank, id := range richest {
		count[id] -= total / len(richest)
		if rank < total%len(richest) {
			count[id]--
		}
	}
}

func (p *planner) planOwners() {
	surplus := map[NodeID]int{}
	for i := range p.table {
		p.homes[i] = []NodeID{0}
		if home := p.table[i].Home; len(home) > 0 && p.isMember(home[0]) {
			p.homes[i][0] = home[0]
			surplus[home[0]]++
		}
	}
	p.deductShares(surplus, weburl.Slots)
	cheapestFirst := []func(e *Entry, taker NodeID) bool{
		func(e *Entry, taker NodeID) bool { return e.Owner == taker },
		(*Entry).Keeps,
		func(e *Entry, _ NodeID) bool { return len(e.Home) == 0 || e.Home[0] != e.Owner }, // was to move anyway
		func(*Entry, NodeID) bool { return true },
	}
	for _, cheap := range cheapestFirst {
		for i := range p.table {
			if giver := p.homes[i][0]; giver == 0 || surplus[giver] > 0 {
				taker := p.least(i, surplus, func(id NodeID) bool { return surplus[id] < 0 && cheap(&p.table[i], id) })
				if taker != 0 {
					p.homes[i][0] = taker
					surplus[giver]--
					surplus[taker]++
				}
			}
		}
	}
}

func (p *planner) planBackups(copies int) {
	surplus := map[NodeID]int{}
	add := func(i int, id NodeID) {
		p.homes[i] = append(p.homes[i], id)
		surplus[id]++
	}
	for i := range p.table {
		e := &p.table[i]
		for _, id := range slices.Concat(e.Home[min(1, len(e.Home)):], e.Backups, []NodeID{e.Owner}) {
			if len(p.homes[i]) < copies && p.isMember(id) && !slices.Contains(p.homes[i], id) {
				add(i, id)
			}
		}
	}
	p.deductShares(surplus, weburl.Slots*(copies-1))
	takerOf := func(i int, fit func(*Entry, NodeID) bool) NodeID {
		return p.least(i, surplus, func(id NodeID) bool { return !slices.Contains(p.homes[i], id) && fit(&p.table[i], id) })
	}
	// A node that has some of a slot needs only the difference.
	holder := func(e *Entry, id NodeID) bool { return surplus[id] < 0 && e.Keeps(id) }
	for _, fit := range []func(*Entry, NodeID) bool{holder, func(*Entry, NodeID) bool { return true }} {
		for i := range p.table {
			for len(p.homes[i]) < copies && takerOf(i, fit) != 0 {
				add(i, takerOf(i, fit))
			}
		}
	}
	for _, fit := range []func(*Entry, NodeID) bool{holder, func(_ *Entry, id NodeID) bool { return surplus[id] < 0 }} {
		for i := range p.table {
			at := 1 + slices.IndexFunc(p.homes[i][1:], func(id NodeID) bool { return surplus[id] > 0 })
			if taker := takerOf(i, fit); at > 0 && taker != 0 {
				surplus[p.homes[i][at]]--
				p.homes[i] = slices.Delete(p.homes[i], at, at+1)
				add(i, taker)
			}
		}
	}
}
