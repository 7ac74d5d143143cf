package placement

import (
	"cmp"
	"maps"
	"slices"

	"crawler/scheduler/weburl"
)

const (
	// Balancing starts when a node has this much more than the mean, and goes on
	// down to evenLoad. The gap between the two keeps it from flapping.
	unevenLoad = 1.25
	evenLoad   = 1.1
	// A swap must take this share of the mean off the busiest node to be worth its copying.
	leastGain = 0.01
	maxSwaps  = 32
)

// Swap exchanges the homes of two slots, which leaves every node's counts as they were.
type Swap struct{ A, B weburl.Slot }

// Swap applies a swap.
func (t *Table) Swap(s Swap, nodes Nodes) {
	a, b := &t[s.A%weburl.Slots], &t[s.B%weburl.Slots]
	a.Home, b.Home = b.Home, a.Home
	for _, e := range []*Entry{a, b} {
		e.Version++
		e.trim(nodes)
	}
}

// Rebalance proposes swaps if one owner has far more load than the others.
// Every slot must be at home.
func (t *Table) Rebalance(load *[weburl.Slots]float64) (swaps []Swap) {
	total, owned := map[NodeID]float64{}, map[NodeID][]weburl.Slot{}
	mean := 0.0
	for i := range t {
		total[t[i].Owner] += load[i]
		owned[t[i].Owner] = append(owned[t[i].Owner], weburl.Slot(i))
		mean += load[i]
	}
	mean /= float64(len(total))
	ids := slices.Sorted(maps.Keys(total))
	byLoad := func(a, b NodeID) int { return cmp.Compare(total[a], total[b]) }
	for threshold := unevenLoad; len(swaps) < maxSwaps; threshold = evenLoad {
		busiest, idlest := slices.MaxFunc(ids, byLoad), slices.MinFunc(ids, byLoad)
		if total[busiest] <= threshold*mean {
			break
		}
		// Moving at most half the difference can never make the idlest the busier of the two.
		var best Swap
		gain, room := 0.0, (total[busiest]-total[idlest])/2
		for _, a := range owned[busiest] {
			for _, b := range owned[idlest] {
				if moved := load[a] - load[b]; moved > gain && moved <= room {
					best, gain = Swap{a, b}, moved
				}
			}
		}
		if gain < leastGain*mean {
			break
		}
		swaps = append(swaps, best)
		total[busiest] -= gain
		total[idlest] += gain
		owned[busiest] = slices.DeleteFunc(owned[busiest], func(s weburl.Slot) bool { return s == best.A })
		owned[idlest] = slices.DeleteFunc(owned[idlest], func(s weburl.Slot) bool { return s == best.B })
	}
	return swaps
}
