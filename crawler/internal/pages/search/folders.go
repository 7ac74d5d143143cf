package search

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/pages/feed"
	"crawler/crawler/internal/pages/query"
	"crawler/crawler/internal/pages/search/querylog"
	"crawler/gcs"
	"crawler/scheduler/weburl"
)

// Folders searches the folders of stopped nodes. It builds or brings up to date the index in each,
// which the node takes over when it is started. It is safe for concurrent use.
type Folders struct {
	*query.Folders
	Logger *slog.Logger

	opening sync.Once
	err     error
	shards  map[gcs.NodeID]*shard
	readBy  [weburl.Slots]gcs.NodeID
	feeding context.Context // ends with the first failure
	stop    context.CancelCauseFunc
	work    sync.WaitGroup
	unlocks []func()
}

var _ api.Searcher = (*Folders)(nil)

// Search implements api.Searcher, as do Queries and ClearQueries. All searches must agree on Partial.
func (f *Folders) Search(ctx context.Context, r api.SearchRequest) (api.SearchAnswer, error) {
	if err := Validate(r); err != nil {
		return api.SearchAnswer{}, err
	}
	f.opening.Do(func() { f.err = f.open(ctx, r.Partial) })
	if f.err != nil {
		return api.SearchAnswer{}, f.err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(f.feeding, cancel)()
	answer, err := search(ctx, f, r)
	if err != nil || !f.State.Settings.QueryLog || r.Unlogged {
		return answer, cmp.Or(context.Cause(f.feeding), err)
	}
	logged := false
	_ = f.eachLog(ctx, func(l *querylog.Log) error { // a search is of use also where it cannot be logged
		if !logged {
			l.Searched(r, answer)
		}
		logged = true
		return l.Save()
	})
	return answer, nil
}

func (f *Folders) open(ctx context.Context, partial bool) error {
	if err := f.Complete(weburl.AllSlots()); err != nil && !partial {
		return err
	}
	parts := map[gcs.NodeID]weburl.SlotSet{}
	for slot := range weburl.AllSlots().All() {
		id, _ := f.Reader(slot, partial)
		f.readBy[slot], parts[id] = id, union(parts[id], weburl.Only(slot)) // 0 is no node
	}
	f.feeding, f.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	f.shards = map[gcs.NodeID]*shard{}
	for _, node := range f.Nodes() {
		dir, unlock, err := feed.Lock(ctx, node.Folder.Derived(indexName))
		if err != nil {
			return err
		}
		f.unlocks = append(f.unlocks, unlock)
		s, err := openShard(dir, feed.Options{Store: node.Store, Logger: f.Logger}, func() (weburl.SlotSet, time.Time) { return parts[node.ID], time.Time{} })
		if err != nil {
			return err
		}
		f.shards[node.ID] = s
		if !f.State.Settings.Index {
			_ = os.WriteFile(node.Folder.Derived(wantedName), nil, 0o600) // without it, the node builds its own when asked
		}
	}
	for id, s := range f.shards {
		f.work.Go(func() {
			err := s.tail.CatchUp(f.feeding, parts[id])
			for err == nil && s.index.Tidy(true) {
			}
			if err == nil {
				err = s.anchors.refresh(f.feeding, f, partial, lastSweep(f.State))
			}
			if err != nil {
				f.stop(err)
			}
		})
	}
	return nil
}

func (f *Folders) readers(bool) (func(weburl.Slot) []gcs.NodeID, error) {
	return func(slot weburl.Slot) []gcs.NodeID {
		if f.readBy[slot] == 0 {
			return nil
		}
		return []gcs.NodeID{f.readBy[slot]}
	}, nil
}

func (f *Folders) member(id gcs.NodeID) member { return f.shards[id] }

func (f *Folders) Queries(ctx context.Context, r api.QueriesRequest) ([]api.LoggedQuery, error) {
	var all []api.LoggedQuery
	err := f.eachLog(ctx, func(l *querylog.Log) error {
		all = append(all, l.Read(r.Prefix)...)
		return nil
	})
	return querylog.Merge(all, r.Limit), err
}

func (f *Folders) ClearQueries(ctx context.Context, _ api.None) (api.None, error) {
	return api.None{}, f.eachLog(ctx, (*querylog.Log).Clear)
}

func (f *Folders) eachLog(ctx context.Context, use func(*querylog.Log) error) (failure error) {
	for _, node := range f.Nodes() {
		dir := node.Folder.Derived(logName)
		_, unlock, err := feed.Lock(ctx, dir)
		if err != nil {
			return err
		}
		failure = cmp.Or(failure, use(querylog.Open(dir)))
		unlock()
	}
	return failure
}

// Close closes the indexes and the folders. What has been indexed by then is kept.
func (f *Folders) Close() {
	if f.stop != nil {
		f.stop(errors.New("the folders are closed"))
	}
	f.work.Wait()
	for _, s := range f.shards {
		s.index.Close()
	}
	for _, unlock := range f.unlocks {
		unlock()
	}
	f.Folders.Close()
}
