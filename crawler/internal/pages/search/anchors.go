package search

import (
	"context"
	"sync"
	"time"

	"crawler/crawler/internal/pages/search/index"
)

// smallCrawl is the most pages for which a search waits for new anchors after any change. That takes
// about a second. In a larger crawl, it waits only if a tenth of the pages are new or gone.
const smallCrawl = 10_000

// anchorKeeper keeps an index's anchors up with the links of the whole group.
type anchorKeeper struct {
	index  *index.Index
	wanted chan struct{} // a search waits for a refresh

	mu   sync.Mutex
	last *refresh
}

// refresh is the outcome of bringing the anchors up to date.
type refresh struct {
	asOf     time.Time
	err      error
	outdated chan struct{} // closed by the next
}

func newAnchorKeeper(x *index.Index) *anchorKeeper {
	return &anchorKeeper{index: x, wanted: make(chan struct{}, 1), last: &refresh{outdated: make(chan struct{})}}
}

// stamps returns what the anchors were made from, and what they would be made from now, given the group's Stats.Links.
func (k *anchorKeeper) stamps(links uint64) (made, now index.Stamp) {
	view := k.index.View()
	defer view.Release()
	made = view.Stamp()
	now = made
	now.Links = links
	now.Pages, now.OwnLinks = view.Totals()
	return made, now
}

// await returns when the anchors are good enough for a search, or it can wait no longer.
func (k *anchorKeeper) await(ctx context.Context, q question) error {
	asOf, limit := time.Now().Add(-q.Age), time.NewTimer(q.Wait)
	defer limit.Stop()
	for tried := false; ; tried = true {
		k.mu.Lock()
		last := k.last
		k.mu.Unlock()
		made, now := k.stamps(q.Stats.Links)
		similar := 10*max(now.Pages-made.Pages, made.Pages-now.Pages) <= now.Pages
		switch {
		case made == now, last.err == nil && !last.asOf.Before(asOf):
			return nil
		case similar && (q.Stats.Pages > smallCrawl || q.Partial):
			return nil
		case tried && last.err != nil: // the pages are better ranked with old anchors than not at all
			return nil
		}
		select {
		case k.wanted <- struct{}{}:
		default:
		}
		select {
		case <-last.outdated:
		case <-limit.C:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// refresh makes the anchors anew from the links of all that is stored by now, unless that would change nothing.
// Sweep is the last of the group's sweeps that has ended.
func (k *anchorKeeper) refresh(ctx context.Context, g group, partial bool, sweep uint64) error {
	in := inquiry{group: g, question: question{Partial: partial}, asOf: time.Now()}
	err := in.locate(ctx)
	made, now := k.stamps(in.Stats.Links)
	now.Sweep, in.To = sweep, k.index.Slots()
	switch {
	case err != nil || made == now:
	case made.Links == now.Links && made.OwnLinks == now.OwnLinks:
		err = k.index.Restamp(now)
	default:
		err = k.index.SetAnchors(ctx, now, func(ctx context.Context, emit func([]index.LinkCount) error) error {
			for id, slots := range in.parts {
				if err := in.member(id).links(ctx, in.about(slots), emit); err != nil {
					return err
				}
			}
			return nil
		})
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	close(k.last.outdated)
	k.last = &refresh{in.asOf, err, make(chan struct{})}
	return err
}
