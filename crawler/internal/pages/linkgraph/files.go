package linkgraph

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"crawler/crawler/internal/host/folder"
	"crawler/crawler/internal/pages/feed"
	"crawler/scheduler/weburl"
	"crawler/storage/sorted"
)

const (
	// format rises with any change to the keys, or to what is read from a page. Files of another are built anew.
	format       = 1
	manifestName = "manifest.json"

	flushAt  = 32 << 20
	flushGap = 30 * time.Second

	part sorted.Part = 1
)

var live = map[sorted.Part]bool{part: true}

// ErrDiscarded means that a graph was given up while it was being used.
var ErrDiscarded = errors.New("the link graph is being built anew")

// manifest says which runs make up the graph, and how far they go.
type manifest struct {
	Format  int
	Rules   Rules
	Runs    []sorted.RunID
	Cursors map[weburl.Slot]feed.Cursor
	// Removals counts the pages that the runs no longer show, and Erased those of them that they no longer hold.
	Removals, Erased int64
}

type table = *sorted.Shard

// files is the graph's folder: immutable runs, under the recent writes in memory.
type files struct {
	dir      string
	rules    Rules
	flushed  chan struct{} // wakes the merges
	flushing sync.Mutex
	unsaved  *flush // has failed, and must be done before another

	mu        sync.Mutex
	index     *sorted.Index // nil once it is closed
	table     table
	saved     manifest
	cursors   map[weburl.Slot]feed.Cursor
	removals  int64
	midRound  bool // there are writes that no cursor tells of
	flushedAt time.Time
}

// flush is a run that is being written, and how far the graph goes with it.
type flush struct {
	job      *sorted.Job
	cursors  map[weburl.Slot]feed.Cursor
	removals int64
}

func readManifest(dir string) (m manifest, sound bool) {
	text, err := os.ReadFile(filepath.Join(dir, manifestName))
	return m, err == nil && json.Unmarshal(text, &m) == nil && m.Format == format
}

// openFiles opens what a manifest lists. If that fails, it begins anew.
func openFiles(dir string, m manifest) (*files, error) {
	options := sorted.Options{Reused: tables, Small: flushAt / 8}
	index, err := sorted.Open(dir, m.Runs, options)
	if err != nil {
		m = manifest{Format: format, Rules: m.Rules}
		index, err = sorted.Open(dir, nil, options)
	}
	if err != nil {
		return nil, err
	}
	f := &files{dir: dir, rules: m.Rules, flushed: make(chan struct{}, 1), index: index, table: index.NewShard(part), saved: m,
		cursors: map[weburl.Slot]feed.Cursor{}, removals: m.Removals, flushedAt: time.Now()}
	maps.Copy(f.cursors, m.Cursors)
	if err := f.save(); err != nil {
		return nil, errors.Join(err, index.Close())
	}
	return f, nil
}

func (f *files) save() error {
	f.saved.Runs, _ = f.index.Runs()
	text, err := json.Marshal(f.saved)
	return cmp.Or(err, folder.Replace(filepath.Join(f.dir, manifestName), text))
}

// use calls do under the lock. What it has read is to be trusted only if there is no error.
func (f *files) use(do func(table)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.index == nil {
		return ErrDiscarded
	}
	do(f.table)
	if f.index.Err() != nil {
		f.wake()
		return ErrDiscarded
	}
	return nil
}

func (f *files) isSound() bool { return f.use(func(table) {}) == nil }

func (f *files) wake() {
	select {
	case f.flushed <- struct{}{}:
	default:
	}
}

func (f *files) flushIsDue() bool {
	return f.index.Unflushed() >= flushAt || f.removals > f.saved.Removals || time.Since(f.flushedAt) >= flushGap
}

// flush writes what has been committed as a run.
func (f *files) flush() error {
	f.flushing.Lock()
	defer f.flushing.Unlock()
	err := f.use(func(t table) {
		if f.unsaved == nil && !f.midRound && (f.removals > f.saved.Removals || f.index.Unflushed() > 0 || !maps.Equal(f.cursors, f.saved.Cursors)) {
			f.unsaved, f.flushedAt = &flush{f.index.Flush(live, t), maps.Clone(f.cursors), f.removals}, time.Now()
		}
	})
	begun := f.unsaved
	if err != nil || begun == nil {
		return err
	}
	if err := begun.job.Run(context.Background()); err != nil {
		return err
	}
	f.unsaved = nil
	defer f.wake()
	return f.install(begun.job, func() { f.saved.Cursors, f.saved.Removals = begun.cursors, begun.removals })
}

// install puts a job's run in use, and saves the manifest as note leaves it.
func (f *files) install(job *sorted.Job, note func()) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.index.Install(job)
	f.table.Refresh()
	note()
	err := f.save()
	return errors.Join(err, job.Discard(err == nil))
}

// merge does one merge if any is due. If the runs hold a page that was removed, it merges them all, which erases that.
func (f *files) merge(ctx context.Context) (merged bool, err error) {
	var job *sorted.Job
	var erased int64
	err = f.use(func(table) {
		erased = f.saved.Removals
		if erased > f.saved.Erased {
			job = f.index.MergeAll(live)
		} else {
			job = f.index.Merge(live)
		}
	})
	if job == nil {
		return false, err
	}
	if err := job.Run(ctx); err != nil {
		return false, cmp.Or(f.use(func(table) { f.index.Failed(job, err) }), err)
	}
	return true, f.install(job, func() { f.saved.Erased = erased })
}

// holdsRemoved reports whether the files may have something of a page that was removed.
func (f *files) holdsRemoved() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.removals > f.saved.Erased
}

// close closes the files, and with discard deletes them. No merge may be under way.
func (f *files) close(discard bool) (err error) {
	f.flushing.Lock()
	defer f.flushing.Unlock()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.index == nil {
		return nil
	}
	discard = discard || f.index.Err() != nil
	err, f.index = f.index.Close(), nil
	if discard {
		err = errors.Join(err, os.RemoveAll(f.dir))
	}
	return err
}
