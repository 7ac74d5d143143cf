// Package maintenance does the work on a node's slots that takes no request: queueing
// seeds, giving out the links of stored pages again, and the sweeps that recrawl
// or delete.
//
// Every job can be done twice without harm, and a slot records that it is done
// only at its end. So a job that a crash or a handover cuts short is simply
// done again by the slot's next owner.
package maintenance

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/cluster/lists"
	"crawler/crawler/internal/crawl/visit"
	"crawler/scheduler"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// batchLength is how many URLs go into one record.
const batchLength = 256

// Options wire a Runner to its node.
type Options struct {
	Store    *storage.Store
	Frontier *scheduler.Frontier
	Pool     *visit.Pool
	Lists    lists.Locator
	Propose  func(context.Context, ledger.Command) error
	Logger   *slog.Logger
}

// Runner does a node's jobs.
type Runner struct {
	Options
	state                     atomic.Pointer[ledger.State]
	seeding, sweeping, relink *storage.Signal

	widening  sync.Mutex
	widenings int
	widenedAt time.Time
}

// New returns a runner.
func New(o Options) *Runner {
	return &Runner{Options: o, seeding: storage.NewSignal(), sweeping: storage.NewSignal(), relink: storage.NewSignal()}
}

// Follow gives the runner a state whose rules are in force.
func (r *Runner) Follow(state *ledger.State) {
	old := r.state.Swap(state)
	if old == nil || len(old.Seeds) != len(state.Seeds) || old.Rules != state.Rules || old.Sweep.Number != state.Sweep.Number {
		r.Look(weburl.AllSlots())
	}
}

// Look has the runner see what is due in these slots. Follow must have been called.
func (r *Runner) Look(slots weburl.SlotSet) {
	for _, signal := range []*storage.Signal{r.seeding, r.sweeping, r.relink} {
		signal.Raise(slots)
	}
}

// Pending reports whether a slot has a job to do under a state.
func Pending(slot *storage.Summary, state *ledger.State) bool {
	return slot.Stale > 0 || slot.Seeded < uint64(len(state.Seeds)) || slot.Relinked < state.Rules || slot.Swept < state.Sweep.Number
}

// Run does jobs until ctx ends. Each kind has its own goroutine, so that a long one holds up no other.
func (r *Runner) Run(ctx context.Context) {
	var kinds sync.WaitGroup
	for signal, do := range map[*storage.Signal]func(context.Context, weburl.SlotSet){
		r.seeding: r.seed, r.sweeping: r.sweep, r.relink: r.relinkAll, r.Frontier.Stale: r.refresh,
	} {
		kinds.Go(func() {
			for {
				select {
				case <-signal.C:
					do(ctx, signal.Take())
				case <-ctx.Done():
					return
				}
			}
		})
	}
	kinds.Wait()
}

// edit makes a record, and reports whether the job can go on in this slot.
func (r *Runner) edit(ctx context.Context, slot weburl.Slot, epoch storage.Epoch, edit func(scheduler.Editor)) bool {
	if epoch == scheduler.AnyEpoch || r.Store.AwaitRoom(ctx) != nil || ctx.Err() != nil {
		return false
	}
	_, recorded := r.Frontier.Edit(slot, epoch, time.Now(), edit)
	return recorded
}

// batcher applies one edit to many URLs of a slot, a batch to a record.
type batcher struct {
	r     *Runner
	slot  weburl.Slot
	epoch storage.Epoch
	apply func(scheduler.Editor, weburl.URL)
	urls  []weburl.URL
}

func (b *batcher) add(ctx context.Context, u weburl.URL) bool {
	b.urls = append(b.urls, u)
	return len(b.urls) < batchLength || b.flush(ctx, nil)
}

// flush applies what is left, and in the same record notes progress, if given.
func (b *batcher) flush(ctx context.Context, progress func(*storage.Progress)) bool {
	defer func() { b.urls = b.urls[:0] }()
	return b.r.edit(ctx, b.slot, b.epoch, func(e scheduler.Editor) {
		for _, u := range b.urls {
			b.apply(e, u)
		}
		if progress != nil {
			e.Progress(progress)
		}
	})
}
