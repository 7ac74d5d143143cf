package search

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"crawler/crawler/internal/content/filter"
	"crawler/crawler/internal/host/sleep"
	"crawler/crawler/internal/pages/feed"
	"crawler/crawler/internal/pages/search/index"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

var errMoved = errors.New("a slot moved to another node")

// shard is the index of one store.
type shard struct {
	store   *storage.Store
	index   *index.Index
	tail    *feed.Tail
	inSync  func() (_ weburl.SlotSet, since time.Time) // as that of copies
	anchors *anchorKeeper
}

// openShard opens the index in a folder, for a feed with these options to fill.
func openShard(dir string, o feed.Options, inSync func() (weburl.SlotSet, time.Time)) (*shard, error) {
	x, unusable, err := index.Open(dir)
	if err != nil {
		return nil, err
	}
	if unusable != nil && o.Logger != nil {
		o.Logger.Warn("the search index is built anew", slog.Any("cause", unusable))
	}
	o.Index = &intake{Index: x}
	return &shard{store: o.Store, index: x, tail: feed.New(o), inSync: inSync, anchors: newAnchorKeeper(x)}, nil
}

// held returns those of a question's slots for which the shard may answer, and the time as of which it must have their pages.
func (s *shard) held(q question) (_ weburl.SlotSet, asOf time.Time) {
	slots, since := s.inSync()
	asOf = time.Now().Add(-q.Age)
	if since.After(asOf) {
		asOf = since
	}
	if q.Partial {
		return q.Slots, asOf
	}
	return both(q.Slots, slots), asOf
}

// confirm is called after a read, as a copy that is no longer in sync may have been dropped under it.
func (s *shard) confirm(q question, err error) error {
	if held, _ := s.held(q); err == nil && held != q.Slots {
		return errMoved
	}
	return err
}

func scopeOf(q question) index.Scope {
	return index.Scope{Slots: q.Slots, Errors: len(q.Filter.Status) > 0}
}

func (s *shard) count(_ context.Context, q question) (c counted, err error) {
	held, asOf := s.held(q)
	behind := without(held, s.tail.Current(asOf))
	c.Slots = held
	if q.Wait >= 0 {
		c.Slots, c.Behind = without(c.Slots, behind), behind
	} else if !behind.Empty() {
		c.Pending = max(1, s.tail.Behind(behind))
	}
	if c.Slots.Empty() {
		return c, nil
	}
	view := s.index.View()
	defer view.Release()
	q.Slots = c.Slots
	c.Stats, err = view.Count(index.Parse(q.Query), scopeOf(q))
	return c, s.confirm(q, err)
}

func (s *shard) rank(ctx context.Context, q question) (index.Ranking, error) {
	picker, err := filter.New(q.Filter)
	if err == nil {
		err = s.anchors.await(ctx, q)
	}
	if err != nil {
		return index.Ranking{}, err
	}
	view := s.index.View()
	defer view.Release()
	scope := scopeOf(q)
	if host := picker.Range().Host; host != "" {
		scope.Slots = both(scope.Slots, weburl.Only(weburl.SlotOf(host)))
	}
	// The store has the last word, so a page that was deleted or replaced a moment ago is not shown.
	ranking, err := view.Rank(ctx, index.Parse(q.Query), scope, q.Stats, q.Limit, func(h index.Hit) bool {
		if !picker.PicksURL(h.URL) || picker.Indexable && h.IsCopy {
			return false
		}
		page, visited := s.latest(h.URL)
		return page.Seq == h.Seq && picker.Picks(&page, visited)
	})
	return ranking, s.confirm(q, err)
}

// latest returns a URL's newest version, if it has one, and when that was last found to hold.
func (s *shard) latest(u weburl.URL) (page storage.PageInfo, visited time.Time) {
	for version := range s.store.Versions(u) {
		if visited.IsZero() {
			visited = version.FetchedAt
		}
		if version.Original == 0 {
			return version, visited
		}
	}
	return page, visited
}

// describe leaves out the pages that have been erased since they were ranked.
func (s *shard) describe(ctx context.Context, q question) (map[weburl.URL]index.Snippet, error) {
	view := s.index.View()
	defer view.Release()
	query, snippets := index.Parse(q.Query), map[weburl.URL]index.Snippet{}
	var mu sync.Mutex
	var work errgroup.Group
	work.SetLimit(runtime.GOMAXPROCS(0))
	for _, h := range q.Hits {
		work.Go(func() error {
			text, kept, err := view.Text(h.URL)
			if err == nil && !kept {
				text, err = storedText(ctx, s.store, h)
			}
			if errors.Is(err, storage.ErrErased) {
				return nil
			}
			snippet := query.Snippet(h.Title, text)
			mu.Lock()
			defer mu.Unlock()
			snippets[h.URL] = snippet
			return err
		})
	}
	return snippets, s.confirm(q, work.Wait())
}

func (s *shard) links(_ context.Context, q question, emit func([]index.LinkCount) error) error {
	view := s.index.View()
	defer view.Release()
	return s.confirm(q, view.Links(q.Slots, q.To, emit))
}

// keepTidy merges and erases, until ctx ends. It waits for a lull, as the next commit may undo its work, but never for long.
func (s *shard) keepTidy(ctx context.Context) {
	const longest = 5 // gaps
	for commits, waited := s.index.Commits(), 0; sleep.For(ctx, upkeepGap/2); commits, waited = s.index.Commits(), waited+1 {
		if lull := s.index.Commits() == commits; lull || waited >= longest {
			for s.index.Tidy(lull) && ctx.Err() == nil {
			}
			waited = 0
		}
	}
}
