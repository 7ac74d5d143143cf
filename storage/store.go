package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"golang.org/x/sync/semaphore"

	"crawler/storage/boltfile"
	"crawler/storage/journal"
	"crawler/storage/sorted"
)

// ErrInUse means that a running node has the folder.
var ErrInUse = boltfile.ErrInUse

// Options say how to open a store.
type Options struct {
	ReadOnly bool
	NoSync   bool // for tests: a crash of the machine may lose commits
	// FlushAt is the memory that recent index writes may take. Zero means 32 MiB.
	FlushAt int
	// PieceSize is the length of the pieces of a large body. Zero means 1 MiB.
	PieceSize int
	// SnapshotAt is the least that a round of snapshots must free. Zero means 256 KiB.
	SnapshotAt int
	Logger     *slog.Logger
}

// Store is one node's copies of slots. It is safe for concurrent use.
//
// Its own methods read what is stored. Log changes a slot, and Lookup answers a crawl's questions about one.
type Store struct {
	options   Options
	copies    *copies
	marks     *marks
	flusher   *flusher
	compactor *compactor
	reader    *reader
	faults    *faults
	turns     *semaphore.Weighted // to write pieces
	stop      func()              // ends the upkeep, and waits for it
}

// Open opens the store in dir, making it if need be, and replays the journal since the last flush.
func Open(dir string, o Options) (*Store, error) {
	o.FlushAt = cmp.Or(o.FlushAt, 32<<20)
	o.PieceSize, o.SnapshotAt = cmp.Or(o.PieceSize, 1<<20), cmp.Or(o.SnapshotAt, 256<<10)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	f := &files{dir: dir}
	saved, err := f.open(o)
	if err != nil {
		return nil, errors.Join(err, f.close())
	}

	faults := &faults{files: f, logger: o.Logger, byTask: map[string]error{}}
	marks, space := newMarks(f.journal, faults), newSpace(f.journal, saved.Dead)
	copies := newCopies(f, marks, space, faults, &saved)
	flusher := newFlusher(f, copies, marks, space, saved, o.FlushAt)
	compactor := &compactor{files: f, copies: copies, marks: marks, space: space, flusher: flusher, faults: faults,
		leastSaving: int64(o.SnapshotAt / 2), rewriting: semaphore.NewWeighted(1)}
	s := &Store{options: o, copies: copies, marks: marks, flusher: flusher, compactor: compactor, faults: faults,
		reader: &reader{copies: copies, compactor: compactor, faults: faults, logger: o.Logger, readOnly: o.ReadOnly},
		turns:  semaphore.NewWeighted(maxTurns), stop: func() {}}

	if err := replay(flusher, o); err != nil {
		return nil, errors.Join(err, f.close())
	}
	if !o.ReadOnly {
		s.stop = startUpkeep(marks, flusher, compactor, faults)
	}
	return s, nil
}

// files is what a store has on disk. Each of the three is safe for concurrent use.
type files struct {
	dir      string
	manifest *manifestFile
	journal  *journal.Journal
	index    *sorted.Index
}

// open returns the state as of the last flush. If the index is damaged, that state asks for it to be rebuilt.
func (f *files) open(o Options) (saved manifest, err error) {
	f.manifest, saved, err = openManifest(f.dir, o)
	if err != nil {
		return saved, err
	}
	f.journal, err = journal.Open(filepath.Join(f.dir, "journal"), journal.Options{ReadOnly: o.ReadOnly, NoSync: o.NoSync, Next: saved.Next})
	if errors.Is(err, boltfile.ErrDamaged) {
		return saved, fmt.Errorf("%w: %s", err, remedy(f.dir))
	}
	if err == nil {
		err = saved.checkSegments(f.dir, f.journal.Segments())
	}
	if err != nil {
		return saved, err
	}
	err = f.openIndex(&saved, o)
	if err != nil && !o.ReadOnly && !errors.Is(err, ErrUnknown) {
		o.Logger.Warn("rebuilding the index from the journal", "cause", err)
		saved = saved.withoutIndex()
		err = f.manifest.save(saved)
		if err == nil {
			err = f.openIndex(&saved, o)
		}
	}
	return saved, err
}

func (f *files) openIndex(saved *manifest, o Options) (err error) {
	f.index, err = sorted.Open(filepath.Join(f.dir, "index"), saved.Runs,
		sorted.Options{ReadOnly: o.ReadOnly, NoSync: o.NoSync, Reused: string(tableDigests), Small: int64(o.FlushAt / 8)})
	if err != nil || !saved.format1 || o.ReadOnly {
		return err
	}
	o.Logger.Info("bringing the folder up to storage format 2", "folder", f.dir)
	err = migrate(f, saved)
	if err != nil {
		err = errors.Join(err, f.index.Close())
	}
	return err
}

func (f *files) close() (err error) {
	if f.index != nil {
		err = f.index.Close()
	}
	if f.journal != nil {
		err = errors.Join(err, f.journal.Close())
	}
	if f.manifest != nil {
		err = errors.Join(err, f.manifest.db.Close())
	}
	return err
}

// tidyLimit is how long a Checkpoint may spend on merely giving back disk space, as a stop waits for it.
const tidyLimit = 750 * time.Millisecond

// Checkpoint readies the store for a stop: no deleted page is left on disk, the next
// Open has nothing to replay, and, if there is time for that, the journal wastes little.
func (s *Store) Checkpoint() error {
	if err := cmp.Or(s.flusher.flushAll(context.Background()), s.flusher.files.journal.EndSegment(), s.Erase()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), tidyLimit)
	defer cancel()
	if err := s.compactor.compact(ctx, spent); err != nil && ctx.Err() == nil {
		return err
	}
	if err := s.flusher.flush(context.Background()); err != nil {
		return err
	}
	if err := s.flusher.merge(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}

// Close closes the store at once, as a crash would: what is not synced is lost.
func (s *Store) Close() error {
	s.stop()
	return s.flusher.close(s.options.ReadOnly)
}

// Rebuilt reports whether the store had to be opened without its manifest, and so may lack records without knowing it.
func (s *Store) Rebuilt() bool { return s.flusher.files.manifest.fresh }
