package maintenance

import (
	"context"
	"time"

	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/content/seeds"
	"crawler/crawler/internal/host/sleep"
	"crawler/scheduler"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// seed queues each list in the slots that have not had it, in one reading of the list.
func (r *Runner) seed(ctx context.Context, slots weburl.SlotSet) {
	due := map[uint64]weburl.SlotSet{}
	for slot := range slots.All() {
		if r.Frontier.Epoch(slot) != 0 {
			next := r.Store.Summary(slot).Seeded
			set := due[next]
			set.Add(slot)
			due[next] = set
		}
	}
	var waiting weburl.SlotSet
	for i, list := range r.state.Load().Seeds {
		waiting.Merge(due[uint64(i)])
		if waiting.Empty() {
			continue
		}
		var err error
		waiting, err = r.seedList(ctx, waiting, list, uint64(i+1))
		if err != nil {
			if sleep.For(ctx, time.Second) {
				r.Logger.Warn("cannot read a seed list", "cause", err)
				r.seeding.Raise(slots)
			}
			return
		}
	}
}

// seedList returns the slots that have taken the whole list.
func (r *Runner) seedList(ctx context.Context, slots weburl.SlotSet, list ledger.SeedList, number uint64) (weburl.SlotSet, error) {
	params := weburl.NewParams(r.state.Load().Settings.DropParams)
	var epochs [weburl.Slots]storage.Epoch
	var links [weburl.Slots][]storage.Link
	for slot := range slots.All() {
		epochs[slot] = r.Frontier.Epoch(slot)
	}
	flush := func(slot weburl.Slot, last bool) {
		if list.Own != nil && !list.Own.Empty() && !r.retryOrigins(ctx, slot, epochs[slot], links[slot]) {
			slots.Remove(slot)
			return
		}
		recorded := r.edit(ctx, slot, epochs[slot], func(e scheduler.Editor) {
			e.AddSeeds(links[slot])
			if last {
				e.Progress(func(p *storage.Progress) { p.Seeded = number })
			}
		})
		links[slot] = links[slot][:0]
		if !recorded {
			slots.Remove(slot)
		}
	}
	err := r.Lists.EachSeed(ctx, list.All, func(seed seeds.Seed) {
		slot := seed.URL.Slot()
		if !slots.Has(slot) {
			return
		}
		l := storage.Link{URL: scope.Clip(params.Strip(seed.URL)), Flags: storage.AsSeed | storage.AsPage}
		if seed.Bare {
			l.Flags |= storage.Bare
		}
		links[slot] = append(links[slot], l)
		if len(links[slot]) == batchLength {
			flush(slot, false)
		}
	})
	if err != nil {
		return slots, err
	}
	for slot := range slots.All() {
		flush(slot, true)
	}
	return slots, nil
}

// retryOrigins queues again what the origins of seeds have refused, since those seeds bring new credentials.
func (r *Runner) retryOrigins(ctx context.Context, slot weburl.Slot, epoch storage.Epoch, seeds []storage.Link) bool {
	refused := batcher{r: r, slot: slot, epoch: epoch, apply: scheduler.Editor.Retry}
	hosts, origins := map[string]bool{}, map[string]bool{}
	for _, seed := range seeds {
		hosts[seed.URL.Host()], origins[seed.URL.Origin()] = true, true
	}
	for host := range hosts {
		for e := range r.Store.Entries(slot, storage.Range{Host: host}) {
			if origins[e.URL.Origin()] && scheduler.Refused(&e, true) && !refused.add(ctx, e.URL) {
				return false
			}
		}
	}
	return refused.flush(ctx, nil)
}
