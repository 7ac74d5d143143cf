package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"crawler/internal/boltfile"
	"crawler/scheduler/weburl"
	"crawler/storage/codec"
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
type Store struct {
	dir      string
	options  Options
	manifest *manifestFile
	journal  *journal.Journal

	mu       sync.Mutex
	index    *sorted.Index
	copies   [weburl.Slots]slotCopy
	lastPart sorted.Part
	space    space
	saved    manifest
	key      key
	value    codec.Writer

	dirty              SlotSet // have unsynced records
	unsynced, unfolded int     // bytes
	trouble            map[string]error
	progressed         chan struct{} // closed and replaced when a mark or a fold advances
	onSync, onCommit   []*Signal
	heal               Healer

	syncing, folding                  sync.Mutex
	rewriting                         *semaphore.Weighted // a lock that may be held for minutes, so a wait for it must be able to end
	turns                             *semaphore.Weighted // to write pieces
	folded                            *fold               // begun, and not yet saved
	syncDue, foldDue, mergeDue, hurry *Signal
	stop                              context.CancelFunc
	upkeep                            sync.WaitGroup
}

// Open opens the store in dir, making it if need be, and replays the journal
// since the last fold.
func Open(dir string, o Options) (s *Store, err error) {
	o.FlushAt = cmp.Or(o.FlushAt, 32<<20)
	o.PieceSize, o.SnapshotAt = cmp.Or(o.PieceSize, 1<<20), cmp.Or(o.SnapshotAt, 256<<10)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	s = &Store{dir: dir, options: o, key: make(key, 0, 512), trouble: map[string]error{}, progressed: make(chan struct{}),
		syncDue: NewSignal(), foldDue: NewSignal(), mergeDue: NewSignal(), hurry: NewSignal(), rewriting: semaphore.NewWeighted(1), turns: semaphore.NewWeighted(maxTurns)}
	s.manifest, s.saved, err = openManifest(dir, o)
	if err != nil {
		return nil, err
	}
	if err := s.load(); err != nil {
		return nil, errors.Join(err, s.closeFiles())
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	if !o.ReadOnly {
		s.startUpkeep(ctx)
	}
	return s, nil
}

func (s *Store) load() (err error) {
	o := s.options
	s.journal, err = journal.Open(filepath.Join(s.dir, "journal"), journal.Options{ReadOnly: o.ReadOnly, NoSync: o.NoSync, Next: s.saved.Next})
	if errors.Is(err, boltfile.ErrDamaged) {
		return fmt.Errorf("%w: %s", err, remedy(s.dir))
	}
	if err == nil {
		err = s.saved.checkSegments(s.dir, s.journal.Segments())
	}
	if err != nil {
		return err
	}
	err = s.openIndex()
	if err != nil && !o.ReadOnly && !errors.Is(err, ErrUnknown) {
		o.Logger.Warn("rebuilding the index from the journal", "cause", err)
		s.saved = s.saved.withoutIndex()
		err = s.manifest.save(s.saved)
		if err == nil {
			err = s.openIndex()
		}
	}
	if err != nil {
		return err
	}
	return s.replay()
}

func (s *Store) openIndex() (err error) {
	o := s.options
	s.index, err = sorted.Open(filepath.Join(s.dir, "index"), s.saved.Runs,
		sorted.Options{ReadOnly: o.ReadOnly, NoSync: o.NoSync, Reused: string(tableDigests), Small: int64(o.FlushAt / 8)})
	if err != nil || !s.saved.format1 || o.ReadOnly {
		return err
	}
	err = s.migrate()
	if err != nil {
		err = errors.Join(err, s.index.Close())
	}
	return err
}

// tidyLimit is how long a Checkpoint may spend on merely giving back disk space, as a stop waits for it.
const tidyLimit = 750 * time.Millisecond

// Checkpoint readies the store for a rest: no deleted page is left on disk, the next
// Open has nothing to replay, and, if there is time for that, the journal wastes little.
func (s *Store) Checkpoint() error {
	if err := cmp.Or(s.foldAll(context.Background()), s.journal.EndSegment(), s.Erase()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), tidyLimit)
	defer cancel()
	if err := s.Compact(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	if err := s.fold(context.Background()); err != nil {
		return err
	}
	if err := s.merge(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}

// Close closes the store at once, as a crash would: what is not synced is lost.
func (s *Store) Close() error {
	s.stop()
	s.upkeep.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	if s.index.Err() != nil && !s.options.ReadOnly {
		err = s.manifest.save(s.saved.withoutIndex())
	}
	return errors.Join(err, s.closeFiles())
}

func (s *Store) closeFiles() (err error) {
	if s.index != nil {
		err = s.index.Close()
	}
	if s.journal != nil {
		err = errors.Join(err, s.journal.Close())
	}
	return errors.Join(err, s.manifest.close())
}

// Summary describes this node's copy of a slot.
func (s *Store) Summary(slot weburl.Slot) Summary {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.copies[slot].Summary // Epochs is only appended to, or replaced
}

// Marks are how far a slot's log has come.
type Marks struct{ Head, Synced, Committed Seq }

// Marks returns a slot's marks.
func (s *Store) Marks(slot weburl.Slot) Marks {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.copies[slot]
	return Marks{c.Head, c.synced, c.committed}
}

// AddOutcomes adds a slot's counts of URLs by outcome to total.
func (s *Store) AddOutcomes(slot weburl.Slot, total Outcomes) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := &s.copies[slot]; s.saved.format1 { // only when it is read-only
		total.Add(s.countOutcomes(c))
	} else {
		total.Add(c.Outcomes)
	}
}

// Rebuilt reports whether the store had to be opened without its manifest, and so may lack records that nothing tells of.
func (s *Store) Rebuilt() bool { return s.manifest.fresh }

// Trouble is why the store cannot write at present, such as a full disk. It keeps trying.
func (s *Store) Trouble() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.trouble[taskSync], s.trouble[taskFold])
}

// Broken is why the store can no longer be trusted, and syncs nothing more. That is ErrUnknown,
// or damage in the index, which is then rebuilt when the store is next opened.
func (s *Store) Broken() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.broken()
}

func (s *Store) broken() error { return cmp.Or(s.index.Err(), s.trouble[taskDecode]) }

// haltOn returns err, and breaks the store if that is ErrUnknown.
func (s *Store) haltOn(err error) error {
	if errors.Is(err, ErrUnknown) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.trouble[taskDecode] = err
	}
	return err
}
