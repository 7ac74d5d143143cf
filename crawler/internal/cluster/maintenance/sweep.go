package maintenance

import (
	"context"
	"io"
	"time"

	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/content/filter"
	"crawler/scheduler"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// sweep carries out the group's present command to recrawl or delete.
func (r *Runner) sweep(ctx context.Context, slots weburl.SlotSet) {
	sweep := r.state.Load().Sweep
	for slot := range slots.All() {
		if epoch := r.Frontier.Epoch(slot); epoch != 0 && r.Store.Summary(slot).Swept < sweep.Number {
			r.sweepSlot(ctx, slot, epoch, &sweep)
		}
	}
}

func (r *Runner) sweepSlot(ctx context.Context, slot weburl.Slot, epoch storage.Epoch, sweep *ledger.Sweep) {
	b := batcher{r: r, slot: slot, epoch: epoch, apply: scheduler.Editor.Revisit}
	switch {
	case sweep.Empties():
		b.apply = scheduler.Editor.Empty
	case sweep.Delete:
		b.apply = scheduler.Editor.Delete
	case sweep.Retry != 0:
		b.apply = scheduler.Editor.Retry
	case sweep.Unseeds:
		b.apply = scheduler.Editor.Unseed
	}
	for _, u := range sweep.URLs {
		if u.Slot() == slot && !b.add(ctx, u) {
			return
		}
	}
	// The slot of a command that has finished is a lost one begun anew, with nothing to sweep.
	// A filter that is wrong picks nothing, though none is proposed unchecked.
	if f, err := filter.New(sweep.Filter); err == nil && !sweep.Finished && !sweep.Unseeds {
		for e := range r.Store.Entries(slot, f.Range()) {
			if r.picks(ctx, sweep, f, &e) && !b.add(ctx, e.URL) {
				return
			}
		}
	}
	b.flush(ctx, func(p *storage.Progress) { p.Swept = sweep.Number })
}

func (r *Runner) picks(ctx context.Context, sweep *ledger.Sweep, f filter.Filter, e *storage.Entry) bool {
	if sweep.Retry != 0 {
		return scheduler.Refused(e, sweep.Retry == ledger.RetryLogin)
	}
	if sweep.Delete {
		return r.lists(ctx, f, e.URL)
	}
	due := e.State != storage.Queued && r.Frontier.VisitedBefore(e, sweep.Before, time.Now())
	// A URL that has failed has no page, so only conditions on the URL can pick it.
	return due && f.PicksURL(e.URL) && (!f.NeedsPage() || r.lists(ctx, f, e.URL))
}

// lists reports whether `pages list` with this filter shows a URL.
func (r *Runner) lists(ctx context.Context, f filter.Filter, u weburl.URL) bool {
	var confirmed time.Time // a revisit that failed does not count
	for version := range r.Store.Versions(u) {
		if confirmed.IsZero() {
			confirmed = version.FetchedAt
		}
		if version.Original == 0 {
			return f.Picks(&version, confirmed) && (!f.NeedsBody() || r.picksBody(ctx, f, &version))
		}
	}
	return false
}

// picksBody leaves a page that cannot be read as it is.
func (r *Runner) picksBody(ctx context.Context, f filter.Filter, version *storage.PageInfo) bool {
	page, err := r.Store.ReadPage(ctx, version.URL.Slot(), version.Seq)
	if err != nil || page == nil {
		return false
	}
	picked, _ := f.PicksBody(ctx, new(extract.Reader), page, func(p *storage.Page) io.Reader { return r.Store.OpenBody(ctx, p) })
	return picked
}
