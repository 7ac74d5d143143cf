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

	"crawler/scheduler/weburl"
	"crawler/storage/boltfile"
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
	// FoldAt is the memory that recent index writes may take. Zero means 32 MiB.
	FoldAt int
	Logger *slog.Logger
}

// Store is one node's copies of slots. It is safe for concurrent use.
type Store struct {
	dir      string
	options  Options
	manifest *manifestFile
	journal  *journal.Journal

	mu        sync.Mutex
	index     *sorted.Index
	copies    [weburl.Slots]slotCopy
	lastPart  sorted.Part
	waste     map[journal.Number]int64 // dead bytes by segment
	lastWaste int64
	unsettled int
	saved     manifest
	key       key
	value     codec.Writer

	dirty              SlotSet // have unsynced records
	unsynced, unfolded int     // bytes
	trouble            map[string]error
	progressed         chan struct{} // closed and replaced when a mark or a fold advances
	onSync, onCommit   []*Signal
	heal               Healer

	syncing, folding                  sync.Mutex
	rewriting                         *semaphore.Weighted // a lock that may be held for minutes, so a wait for it must be able to end
	folded                            *fold               // begun, and not yet saved
	syncDue, foldDue, mergeDue, hurry *Signal
	stop                              context.CancelFunc
	upkeep                            sync.WaitGroup
}

// Open opens the store in dir, making it if need be, and replays the journal
// since the last fold.
func Open(dir string, o Options) (s *Store, err error) {
	o.FoldAt = cmp.Or(o.FoldAt, 32<<20)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	s = &Store{dir: dir, options: o, key: make(key, 0, 512), trouble: map[string]error{}, progressed: make(chan struct{}),
		syncDue: NewSignal(), foldDue: NewSignal(), mergeDue: NewSignal(), hurry: NewSignal(), rewriting: semaphore.NewWeighted(1)}
	if s.manifest, s.saved, err = openManifest(dir, o); err != nil {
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
	openIndex := func() (*sorted.Index, error) {
		return sorted.Open(filepath.Join(s.dir, "index"), s.saved.Runs, sorted.Options{ReadOnly: o.ReadOnly, NoSync: o.NoSync})
	}
	if s.index, err = openIndex(); err != nil && !o.ReadOnly {
		o.Logger.Warn("rebuilding the index from the journal", "cause", err)
		s.saved = s.saved.withoutIndex()
		if err = s.manifest.save(s.saved); err == nil {
			s.index, err = openIndex()
		}
	}
	if err != nil {
		return err
	}
	return s.replay()
}

// repackLimit is how long a Checkpoint may spend on giving back disk space, as a stop waits for it.
const repackLimit = 750 * time.Millisecond

// Checkpoint readies the store for a rest: the next Open has nothing to replay,
// and, if there is time for that, the journal wastes little.
func (s *Store) Checkpoint() error {
	if err := cmp.Or(s.fold(context.Background()), s.journal.EndSegment()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), repackLimit)
	defer cancel()
	if err := s.repack(ctx); ctx.Err() == nil {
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
	total.Add(s.copies[slot].Outcomes)
}

// Rebuilt reports whether the store had to be opened without its manifest, and so may lack records that nothing tells of.
func (s *Store) Rebuilt() bool { return s.manifest.fresh }

// Trouble is why the store cannot write at present, such as a full disk. It keeps trying.
func (s *Store) Trouble() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.trouble[taskSync], s.trouble[taskFold])
}

// Broken reports damage in the index. The store then syncs nothing more, and
// rebuilds the index when it is next opened.
func (s *Store) Broken() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.index.Err()
}
