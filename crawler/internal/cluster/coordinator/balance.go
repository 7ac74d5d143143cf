package coordinator

import (
	"time"

	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/cluster/owner"
	"crawler/scheduler/placement"
	"crawler/scheduler/weburl"
)

const (
	// The load is looked at once a view has lasted balanceGap, and after each swap twice as seldom.
	balanceGap, maxBalanceGap = 30 * time.Second, time.Hour
	// leastLoad is the size of a crawl too small to be worth balancing.
	leastLoad = 64 << 20
)

type balancer struct {
	view uint64
	last time.Time
	gap  time.Duration
}

func (b *balancer) due(state *ledger.State, now time.Time) bool {
	if state.View.ID != b.view {
		*b = balancer{state.View.ID, now, balanceGap}
	}
	return now.Sub(b.last) >= b.gap && len(state.View.Members) > 1 && len(state.View.Absent) == 0 && state.Stayers(0) == len(state.View.Members) && state.Moving() == 0
}

// swaps weighs each slot by what it will hold: its bytes, and a mean page for each queued URL.
func (b *balancer) swaps(state *ledger.State, reports []owner.Report, now time.Time) []placement.Swap {
	b.last = now
	var bytes, pages, queued int64
	for _, r := range reports {
		bytes, pages, queued = bytes+r.OwnedBytes, pages+r.Pages, queued+r.Queued
	}
	page := float64(bytes) / float64(max(1, pages))
	if pages == 0 || float64(bytes)+page*float64(queued) < leastLoad {
		return nil
	}
	var load [weburl.Slots]float64
	for _, r := range reports {
		for slot, l := range r.Loads {
			load[slot%weburl.Slots] = float64(l.Bytes) + page*float64(l.Queued)
		}
	}
	swaps := state.Table.Rebalance(&load)
	if len(swaps) > 0 {
		b.gap = min(2*b.gap, maxBalanceGap)
	}
	return swaps
}
