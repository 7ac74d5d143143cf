// Package iplimit holds the whole group to --per-ip.
//
// Where the limit allows, each member may have one request open at any address
// without asking, so a host with a server of its own costs no message. The rest
// of the limit is a pool with the address's keeper, a member picked by hash, who
// lends it out a second at a time.
//
// The invariant: a keeper counts a permit as lent until the borrower has said
// that it no longer holds it, or has been silent for longer than a lease lasts.
package iplimit

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"crawler/crawler/config"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/host/sleep"
	"crawler/crawler/internal/peer"
	"crawler/gcs"
	"crawler/scheduler"
)

// Path is where a keeper lends.
const Path = "/peer/permits"

const (
	term     = time.Second
	renewGap = 50 * time.Millisecond
	leastGap = 5 * time.Millisecond
)

// terms is how a state shares out the limit.
type terms struct {
	members   []gcs.NodeID
	own, pool int // own is negative with no limit
}

func termsOf(state *ledger.State) (t terms) {
	for _, m := range state.View.Members {
		t.members = append(t.members, m.ID)
	}
	slices.Sort(t.members)
	limit := state.Settings.PerIP
	if limit == config.Defaults().PerIP { // a default does not overrule what the user asked for
		limit = max(limit, state.Settings.PerHost)
	}
	switch {
	case limit == 0:
		t.own = -1
	case len(t.members) <= 1:
		t.own = limit
	default:
		t.own = min(1, limit/len(t.members))
		t.pool = limit - t.own*len(t.members)
	}
	return t
}

// Own is how many requests a member may have open at an address with no loan. It is negative with no limit.
func Own(state *ledger.State) int { return termsOf(state).own }

func (t terms) name() uint64 { return xxh3.HashString(fmt.Sprint(t)) }

func (t terms) keeper(address netip.Addr) gcs.NodeID {
	return t.members[xxh3.Hash(address.AsSlice())%uint64(len(t.members))]
}

// Options wire a Desk to its node.
type Options struct {
	Self     gcs.NodeID
	Ledger   *ledger.Ledger
	Frontier *scheduler.Frontier
	Peers    *peer.Client
}

// Desk borrows for this node's frontier, and lends to all members.
type Desk struct {
	Options
	mu    sync.Mutex
	table table
}

// New returns a desk, which lends at once and borrows during Run.
func New(o Options) *Desk { return &Desk{Options: o} }

// Request is one member's demands of one keeper.
type Request struct {
	From    gcs.NodeID
	Terms   uint64
	SentAt  time.Time // by the sender's clock, to tell a request that was overtaken
	Demands []scheduler.Demand
}

// Lend answers each demand with the size of its loan.
func (d *Desk) Lend(_ context.Context, r Request) ([]int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	d.table.follow(termsOf(d.Ledger.State()), now)
	return d.table.lend(&r, now), nil
}

// Run borrows until ctx ends.
func (d *Desk) Run(ctx context.Context) {
	for sleep.For(ctx, leastGap) {
		state, outdated := d.Ledger.Watch()
		t := termsOf(state)
		d.mu.Lock()
		d.table.follow(t, time.Now())
		d.mu.Unlock()
		var renew <-chan time.Time
		if len(t.members) > 0 && d.borrow(ctx, t) {
			renew, outdated = time.After(renewGap), nil
		}
		select {
		case <-renew:
		case <-outdated:
		case <-d.Frontier.Crowded.C:
		case <-ctx.Done():
		}
	}
}

// borrow reports whether there was anything to ask for.
func (d *Desk) borrow(ctx context.Context, t terms) bool {
	now := time.Now()
	demands := map[gcs.NodeID][]scheduler.Demand{}
	for _, demand := range d.Frontier.Demands(now) {
		keeper := t.keeper(demand.Address)
		demands[keeper] = append(demands[keeper], demand)
	}
	ctx, cancel := context.WithTimeout(ctx, term/3)
	defer cancel()
	var asking sync.WaitGroup
	for keeper, its := range demands {
		asking.Go(func() {
			request, loans := Request{d.Self, t.name(), now, its}, []int(nil)
			if keeper == d.Self {
				loans, _ = d.Lend(ctx, request)
			} else if d.Peers.Call(ctx, keeper, Path, request, &loans) != nil {
				return // the present loans run out
			}
			for i, loan := range loans[:min(len(loans), len(its))] {
				d.Frontier.Loan(its[i].Address, loan, now.Add(term))
			}
		})
	}
	asking.Wait()
	return len(demands) > 0
}
