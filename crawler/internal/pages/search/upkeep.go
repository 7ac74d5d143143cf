package search

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"

	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/host/sleep"
)

// Run follows the settings until ctx ends.
func (n *Service) Run(ctx context.Context) {
	o := &n.options
	n.adopt(ctx)
	for {
		state, err := o.Ledger.Await(ctx, func(s *ledger.State) bool { return s.Settings.Index || s.Knows(o.Group.Self()) })
		if err != nil {
			return
		}
		following, stop := context.WithCancel(ctx)
		var work sync.WaitGroup
		work.Go(func() { n.keepLog(following, state.Settings.QueryLog, state.Settings.Index) })
		work.Go(func() { n.keepShard(following, state.Settings.Index) })
		_, err = o.Ledger.Await(ctx, func(s *ledger.State) bool {
			return s.Settings.Index != state.Settings.Index || s.Settings.QueryLog != state.Settings.QueryLog
		})
		stop()
		work.Wait()
		if err != nil {
			return
		}
		n.closeShard()
	}
}

// adopt turns the index on if a search has built one while the node was stopped.
func (n *Service) adopt(ctx context.Context) {
	o, wanted := &n.options, n.options.Folder.Derived(wantedName)
	if _, err := os.Stat(wanted); err != nil {
		return
	}
	_, err := o.Ledger.Await(ctx, func(s *ledger.State) bool { return s.Knows(o.Group.Self()) })
	if err == nil && !o.Decided && !o.Ledger.State().Settings.Index {
		_ = o.TurnOn(ctx) // the next search tries again, and says what is wrong
	}
	if ctx.Err() == nil {
		_ = os.Remove(wanted)
	}
}

func (n *Service) keepLog(ctx context.Context, on, inUse bool) {
	if !on {
		n.warn("cannot delete the query log", n.log.Clear())
	}
	for on && inUse && sleep.For(ctx, upkeepGap) {
		_ = n.log.Save() // it is tried again
	}
}

// keepShard feeds the shard until ctx ends. With the index off, it deletes it, as it would not learn of deleted pages.
func (n *Service) keepShard(ctx context.Context, on bool) {
	o, dir := &n.options, n.options.Folder.Derived(indexName)
	if !on {
		n.warn("cannot delete the search index", os.RemoveAll(dir))
		return
	}
	for n.shard.Load() == nil {
		s, err := openShard(dir, o.Feed, n.copies.inSync)
		n.shard.Store(s)
		n.failure.Store(&err)
		if err != nil && !sleep.For(ctx, upkeepGap) {
			return
		}
	}
	s := n.shard.Load()
	var work sync.WaitGroup
	work.Go(func() { s.tail.Run(ctx) })
	work.Go(func() { s.keepTidy(ctx) })
	work.Go(func() { n.copies.watch(ctx) })
	n.keepAnchors(ctx, s.anchors)
	work.Wait()
}

// lastSweep is the number of the last sweep that has ended.
func lastSweep(s *ledger.State) uint64 {
	if s.Sweep.Finished {
		return s.Sweep.Number
	}
	return max(s.Sweep.Number, 1) - 1
}

// keepAnchors refreshes the anchors in at most a tenth of the time, and at once for a search or after a sweep.
func (n *Service) keepAnchors(ctx context.Context, k *anchorKeeper) {
	for ctx.Err() == nil {
		before := n.options.Ledger.State()
		err := k.refresh(ctx, n, false, lastSweep(before))
		made, now := k.stamps(0)
		// Once the crawl is done, only a change of the ledger brings new pages.
		settled := err == nil && before.DoneAndCopied() && made.OwnLinks == now.OwnLinks
		rest := time.After(max(upkeepGap, 10*made.Took))
		for rested, due := false, false; !due; {
			state, outdated := n.options.Ledger.Watch()
			if lastSweep(state) != lastSweep(before) || rested && (!settled || state.Revision != before.Revision) {
				break
			}
			select {
			case <-rest:
				rested = true
			case <-outdated:
			case <-k.wanted:
				due = true
			case <-ctx.Done():
				return
			}
		}
	}
}

func (n *Service) closeShard() {
	if s := n.shard.Swap(nil); s != nil {
		s.index.Close()
	}
}

// Close is for when Run has returned. With tidy, it leaves no word of a deleted page in the index.
func (n *Service) Close(tidy bool) {
	defer n.closeShard()
	if !tidy {
		return
	}
	n.warn("cannot save the query log", n.log.Save())
	s := n.shard.Load()
	if s == nil {
		return
	}
	err := cmp.Or(s.tail.Forget(context.Background()), s.index.Erase())
	made, _ := s.anchors.stamps(0)
	if made.Sweep != n.options.Ledger.State().Sweep.Number {
		err = cmp.Or(err, s.index.DropAnchors())
	}
	n.warn("deleted pages may stay in the search index until the next start", err)
}

func (n *Service) warn(message string, cause error) {
	if cause != nil {
		n.options.Feed.Logger.Warn(message, "cause", cause)
	}
}
