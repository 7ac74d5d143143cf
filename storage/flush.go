package storage

import (
	"context"
	"errors"
	"sync"

	"crawler/scheduler/weburl"
	"crawler/storage/journal"
	"crawler/storage/sorted"
)

const (
	// maxUnflushed bounds the journal that a start has to replay.
	maxUnflushed = 256 << 20
	// maxUnsynced bounds the memory of records that wait for the disk.
	maxUnsynced = 32 << 20
)

// flusher puts the index on disk, and merges its runs.
//
// The invariant: the saved manifest gives the state of all slots at one point of the
// journal, and the journal is synced up to that point. A start replays only the rest.
type flusher struct {
	files              *files
	copies             *copies
	marks              *marks
	space              *space
	flushAt            int
	flushDue, mergeDue *Signal

	mu      sync.Mutex // is held for a whole flush, so no crawl may wait for it
	saved   manifest
	pending *flush // begun, and not yet saved
}

// flush is the index's writes up to a point of the journal, on their way to disk.
type flush struct {
	job       *sorted.Job
	state     manifest
	installed bool
}

func newFlusher(files *files, c *copies, m *marks, p *space, saved manifest, flushAt int) *flusher {
	f := &flusher{files: files, copies: c, marks: m, space: p, saved: saved, flushAt: flushAt, flushDue: NewSignal(), mergeDue: NewSignal()}
	m.subscribe(&m.onSync, f.flushDue)
	return f
}

// AwaitRoom holds a writer back while the disk is too far behind.
func (s *Store) AwaitRoom(ctx context.Context) error { return s.flusher.awaitRoom(ctx) }

func (f *flusher) awaitRoom(ctx context.Context) error {
	for {
		progressed, unsynced := f.marks.progress()
		if unsynced < maxUnsynced && f.files.index.Unflushed() < 2*f.flushAt {
			return nil
		}
		f.marks.hurry.Wake()
		f.flushDue.Wake() // trimming fills the index with no record that a sync would notice
		select {
		case <-progressed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (f *flusher) isDue() bool {
	return f.files.index.Unflushed() >= f.flushAt || f.copies.unflushed.Load() >= maxUnflushed
}

// begin sets the state before record next aside. Nothing else may be using the flusher or any copy.
func (f *flusher) begin(next journal.Number) {
	state := manifest{Next: next, LastPart: sorted.Part(f.copies.lastPart.Load()), Dead: f.space.forFlush(), Copies: map[weburl.Slot]derived{}}
	shards := make([]*sorted.Shard, weburl.Slots)
	for slot := range weburl.AllSlots().All() {
		c := &f.copies.slots[slot]
		c.atFlush, c.hadGaps, shards[slot] = c.clone(), c.Awaited != nil, c.index.Shard
		if c.Part != 0 || !c.IsWhole() {
			state.Copies[slot] = c.atFlush
		}
	}
	f.pending = &flush{job: f.files.index.Flush(state.liveParts(), shards...), state: state}
	f.copies.unflushed.Store(0)
}

// flushAll saves the state as it is now.
func (f *flusher) flushAll(ctx context.Context) error {
	f.mu.Lock()
	unfinished := f.pending != nil // is of an earlier state
	f.mu.Unlock()
	if err := f.flush(ctx); err != nil || !unfinished {
		return err
	}
	return f.flush(ctx)
}

// flush writes the index's memory as a run. After an error the next call goes on with the same flush.
func (f *flusher) flush(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.pending == nil {
		if f.files.journal.Next() == f.saved.Next && !f.saved.Rebuild && !f.space.latest().unsaved {
			return nil
		}
		f.copies.freeze(func() { f.begin(f.files.journal.Next()) })
	}
	if err := f.marks.sync(); err != nil { // the index must never be ahead of the journal
		return err
	}
	p := f.pending
	if !p.installed {
		if err := p.job.Run(ctx); err != nil {
			return err
		}
		f.install(p.job)
		p.installed = true
	}
	f.marks.flushed()
	p.state.Segments = f.space.lastingSegments(p.state.Next)
	if err := f.save(p.state); err != nil {
		return err
	}
	f.pending = nil
	f.mergeDue.Wake()
	return nil
}

// install has all copies read a job's new run. The caller holds f.mu.
func (f *flusher) install(job *sorted.Job) {
	f.files.index.Install(job)
	for slot := range weburl.AllSlots().All() {
		f.copies.with(slot, func(c *slotCopy) { c.index.Refresh() })
	}
}

// save writes the manifest. The caller holds f.mu.
func (f *flusher) save(state manifest) error {
	state.Runs, _ = f.files.index.Runs()
	if err := f.files.manifest.save(state); err != nil {
		return err
	}
	f.saved = state
	return nil
}

var errUnsaved = errors.New("the index could not be saved")

// withSaved calls do with the saved state, while the runs hold just that. It fails if that state does not cover record n.
func (f *flusher) withSaved(n journal.Number, do func(*manifest)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.pending != nil && f.pending.installed || f.saved.Rebuild || n >= f.saved.Next {
		return errUnsaved
	}
	do(&f.saved)
	return nil
}

// close closes the files. If the index is damaged, it first asks the next start to rebuild it.
func (f *flusher) close(readOnly bool) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.files.index.Err() != nil && !readOnly {
		err = f.files.manifest.save(f.saved.withoutIndex())
	}
	f.copies.freeze(func() {
		err = errors.Join(err, f.files.close())
		for slot := range weburl.AllSlots().All() {
			f.copies.slots[slot].index.Refresh() // a late reader must not touch the runs
		}
	})
	return err
}
