// Package owner makes a node do what the ledger says: it opens the slots that
// the node owns, puts the settings in force, and hands slots over.
//
// The invariant: a slot is handed over only when its seal is committed, and is
// closed here before this node takes another owner's records for it.
package owner

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"crawler/crawler/internal/cluster/exchange"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/cluster/lists"
	"crawler/crawler/internal/cluster/maintenance"
	"crawler/crawler/internal/cluster/replica"
	"crawler/crawler/internal/crawl/visit"
	"crawler/crawler/internal/host/sleep"
	"crawler/gcs"
	"crawler/scheduler"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Options wire an Owner to its node.
type Options struct {
	Self        gcs.Member
	Ledger      *ledger.Ledger
	Propose     func(context.Context, ledger.Command) error
	Store       *storage.Store
	Frontier    *scheduler.Frontier
	Replicator  *replica.Replicator
	Exchange    *exchange.Exchange
	Pool        *visit.Pool
	Maintenance *maintenance.Runner
	Lists       lists.Store
	// DerivedSize is the disk that the indexes take which the store does not know of.
	DerivedSize func() int64
	// Dial, if set, stands in for the network that pages are fetched over.
	Dial   func(ctx context.Context, address string) (net.Conn, error)
	Logger *slog.Logger
}

// Owner follows the ledger for one node.
type Owner struct {
	Options
	// ruled and applied are the latest states whose rules, and whose table, are in force.
	ruled, applied atomic.Pointer[ledger.State]
	wake           *storage.Signal
	committed      *storage.Signal
	stopping       atomic.Bool
	quiet          chan struct{}

	slots [weburl.Slots]ownership // used by followTable alone
}

// New returns an owner.
func New(o Options) *Owner {
	w := &Owner{Options: o, wake: storage.NewSignal(), committed: storage.NewSignal(), quiet: make(chan struct{})}
	o.Store.OnCommit(w.committed)
	return w
}

// Run follows the ledger until ctx ends.
func (o *Owner) Run(ctx context.Context) {
	if _, err := o.Ledger.Await(ctx, func(s *ledger.State) bool { return s.Knows(o.Self) }); err != nil {
		return
	}
	var loops sync.WaitGroup
	loops.Go(func() { o.rule(ctx) })
	loops.Go(func() { o.followTable(ctx) })
	loops.Go(func() { o.share(ctx) })
	loops.Go(func() { o.snapshot(ctx) })
	loops.Wait()
}

// Ruled reports whether the rules of a revision, or of a later one, are in force.
func (o *Owner) Ruled(revision uint64) bool {
	ruled := o.ruled.Load()
	return ruled != nil && ruled.Revision >= revision
}

// Stop makes the node seal all its slots and pass on those it can. The channel
// is closed when that is done and committed.
func (o *Owner) Stop() <-chan struct{} {
	o.stopping.Store(true)
	o.wake.Wake()
	if o.applied.Load() == nil { // it has opened nothing, and now never will
		done := make(chan struct{})
		close(done)
		return done
	}
	return o.quiet
}

// Shed drops the copies that the group no longer counts on, to make room. It returns the bytes of their pages.
func (o *Owner) Shed() int64 {
	state := o.applied.Load()
	if state == nil {
		return 0
	}
	return o.Replicator.Shed(state.Nodes(), state.Settings.Replicas)
}

// AwaitSeals is for a stop with no majority, in which slots cannot change hands. It
// returns when no request is open, and the backups have had a moment to take the seals.
func (o *Owner) AwaitSeals(ctx context.Context) {
	for o.Frontier.Open() > 0 && sleep.For(ctx, 20*time.Millisecond) {
	}
	select {
	case <-o.quiet:
	case <-time.After(300 * time.Millisecond):
	case <-ctx.Done():
	}
}

// share keeps the slots supplied with their part of --max-pages.
func (o *Owner) share(ctx context.Context) {
	for ctx.Err() == nil {
		state, outdated := o.Ledger.Watch()
		left, known := state.PagesLeft()
		round := state.Quota.Round()
		requests := o.Frontier.Allow(round, state.Quota.Granted, known && left == 0)
		if !known { // nothing is granted until every slot has reported
			requests = slices.DeleteFunc(requests, func(w scheduler.QuotaRequest) bool { return w.More })
		}
		if len(requests) > 0 {
			_ = o.Propose(ctx, ledger.Command{QuotaRequests: &ledger.QuotaRequests{Round: round, Slots: requests}})
			sleep.For(ctx, 10*time.Millisecond)
			continue
		}
		var recheck <-chan time.Time
		if round != 0 && !state.Done {
			recheck = time.After(250 * time.Millisecond)
		}
		select {
		case <-outdated:
		case <-o.Frontier.NeedsQuota.C:
		case <-recheck:
		case <-ctx.Done():
		}
	}
}
