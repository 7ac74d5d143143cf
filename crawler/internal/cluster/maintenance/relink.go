package maintenance

import (
	"context"
	"time"

	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/host/sleep"
	"crawler/scheduler"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// refresh has the stale pages give out their links.
func (r *Runner) refresh(ctx context.Context, slots weburl.SlotSet) {
	type refreshed struct {
		slot    weburl.Slot
		epoch   storage.Epoch
		entries []storage.Entry
	}
	var done []refreshed
	var widened []weburl.URL
	for slot := range slots.All() {
		d := refreshed{slot: slot, epoch: r.Frontier.Epoch(slot)}
		if d.epoch == 0 || r.Store.Summary(slot).Stale == 0 {
			continue
		}
		for _, u := range r.Store.Lookup(slot).StalePages(batchLength / 8) {
			if e := r.Store.Entry(slot, u); r.relinkOne(ctx, &e, d.epoch, r.Frontier.Policy(), &widened) {
				d.entries = append(d.entries, e)
			}
		}
		done = append(done, d)
	}
	if !r.widen(ctx, widened) {
		return
	}
	for _, d := range done {
		recorded := r.edit(ctx, d.slot, d.epoch, func(edit scheduler.Editor) {
			for i := range d.entries {
				edit.Relinked(&d.entries[i])
			}
		})
		// With none done they cannot be read for now, which is no cause to spin.
		if recorded && (len(d.entries) > 0 || sleep.For(ctx, 100*time.Millisecond)) {
			r.Frontier.Stale.Raise(weburl.Only(d.slot))
		}
	}
}

func (r *Runner) relinkOne(ctx context.Context, e *storage.Entry, epoch storage.Epoch, policy *scheduler.Policy, widened *[]weburl.URL) bool {
	if r.Store.AwaitRoom(ctx) != nil || ctx.Err() != nil {
		return false
	}
	target, recorded := r.Pool.Relink(ctx, e, epoch, policy)
	if target != "" {
		*widened = append(*widened, target)
	}
	return recorded
}

// widen adds the folders of seeds' pages to the group's scope. Each widening costs
// the group a relink, so the more there have been, the longer they are gathered.
func (r *Runner) widen(ctx context.Context, targets []weburl.URL) bool {
	if len(targets) == 0 {
		return true
	}
	r.widening.Lock()
	r.widenings++
	rest := time.Until(r.widenedAt.Add(min(time.Duration(r.widenings)*100*time.Millisecond, 30*time.Second)))
	r.widenedAt = time.Now().Add(max(0, rest))
	r.widening.Unlock()
	return sleep.For(ctx, rest) && r.Propose(ctx, ledger.Command{Widen: targets}) == nil
}

// relinkAll brings the slots up to the present rules.
func (r *Runner) relinkAll(ctx context.Context, slots weburl.SlotSet) {
	began := time.Now()
	for slot := range slots.All() {
		if epoch := r.Frontier.Epoch(slot); !r.relinkSlot(ctx, slot) && r.Frontier.Epoch(slot) == epoch && sleep.For(ctx, time.Second) {
			r.Logger.Warn("cannot read the stored pages of a slot for their links, and will try again", "slot", slot)
			r.relink.Raise(weburl.Only(slot))
		}
	}
	// While the rules keep changing, passes take at most a tenth of the time from fetching.
	until := time.Now().Add(10 * time.Since(began))
	for r.Frontier.Open() > 0 && time.Now().Before(until) && sleep.For(ctx, 100*time.Millisecond) {
	}
}

func (r *Runner) relinkSlot(ctx context.Context, slot weburl.Slot) (finished bool) {
	epoch, upTo, policy := r.Frontier.RelinkUpTo(slot)
	if epoch == 0 || r.Store.Summary(slot).Relinked >= policy.RulesVersion {
		return true
	}
	skipped := batcher{r: r, slot: slot, epoch: epoch, apply: scheduler.Editor.Rejudge}
	var widened []weburl.URL
	origin := "" // whose sitemaps were last given out
	for e := range r.Store.Entries(slot, storage.Range{}) {
		// Asking again for a type that is still unwanted would repeat a request.
		mediaType, unwanted := scheduler.UnwantedType(&e)
		if e.State == storage.Skipped && (!unwanted || r.Pool.Reads(mediaType, e.Flags)) && !skipped.add(ctx, e.URL) {
			return false
		}
		if e.URL.Origin() != origin && policy.Maps(&e.Link) {
			origin = e.URL.Origin()
			if !r.Pool.RelinkRobots(ctx, &e, epoch, policy) {
				return false
			}
		}
		if e.Page != 0 && e.Page <= upTo && !r.relinkOne(ctx, &e, epoch, policy, &widened) {
			return false
		}
	}
	return r.widen(ctx, widened) && skipped.flush(ctx, func(p *storage.Progress) { p.Relinked = policy.RulesVersion })
}
