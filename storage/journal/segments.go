package journal

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"

	"crawler/storage/boltfile"
)

const (
	segmentSuffix = ".segment"
	maxOpen       = 128 // ended segments kept open, each a file descriptor and a mapping
)

// Segment describes one file of the journal.
type Segment struct {
	First Number // names it
	Size  int64
	// Padding is what a rewrite would save, as each commit takes whole pages. It is known for segments written since Open.
	Padding int64
	Active  bool // is being written to
	// Torn says that a crash ended it, so that it may hold bytes of records that it does not list.
	Torn bool
}

// segments are the journal's files.
type segments struct {
	dir    string
	noSync bool
	open   atomic.Int32 // how many ended segments are open

	mu      sync.Mutex // is never held while the disk works
	all     []*segment
	written Number // the records before this one are in files
}

// segment is one file. A slow read of it holds up nothing but the closing of that file.
type segment struct {
	Segment // guarded by segments.mu

	inUse sync.RWMutex // guards the rest, and is held for reading while the file is read
	db    *bolt.DB     // nil while it is closed
	gone  bool
}

func openSegments(dir string, o Options) (*segments, error) {
	s := &segments{dir: dir, noSync: o.NoSync}
	entries, err := os.ReadDir(dir)
	var joinedUpTo Number // segments before this are left over from a rewrite that joined them to an earlier one
	for _, entry := range entries {
		stem, isSegment := strings.CutSuffix(entry.Name(), segmentSuffix)
		first, misnamed := strconv.ParseUint(stem, 16, 64)
		isSegment = isSegment && misnamed == nil
		switch {
		case err != nil:
		case isSegment && Number(first) >= joinedUpTo:
			joinedUpTo, err = s.admit(Number(first))
		case o.ReadOnly:
		case isSegment, strings.HasSuffix(entry.Name(), boltfile.Unfinished):
			err = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	if err != nil {
		s.close()
		return nil, err
	}
	s.written = max(s.written, o.Next)
	return s, nil
}

// admit opens a segment, so that a damaged one is named at the start. If a rewrite made it, it returns its end.
func (s *segments) admit(first Number) (rewrittenEnd Number, err error) {
	info, err := os.Stat(s.path(first))
	if err != nil {
		return 0, err
	}
	s.all = append(s.all, &segment{Segment: Segment{First: first, Size: info.Size()}})
	err = s.view(first, func(tx *bolt.Tx) {
		s.written, s.all[len(s.all)-1].Torn = max(first, endOf(tx)), info.Size() > tx.Size()
		eachBlock(tx, s.written-1, func(last *block) bool {
			if len(last.numbers) > 0 && last.end() == s.written { // the key and the numbers must agree, since files are deleted because of this
				rewrittenEnd = s.written
			}
			return false
		})
	})
	return rewrittenEnd, err
}

func (s *segments) path(first Number) string {
	return filepath.Join(s.dir, fmt.Sprintf("%012x%s", first, segmentSuffix))
}

func (s *segments) options() boltfile.Options {
	return boltfile.Options{Kind: "journal", NoSync: s.noSync, PageSize: 4096}
}

// search returns the index of the first segment that starts at n or later. The caller holds s.mu.
func (s *segments) search(n Number) (int, bool) {
	return slices.BinarySearchFunc(s.all, n, func(g *segment, n Number) int { return cmp.Compare(g.First, n) })
}

// find returns a segment, or nil.
func (s *segments) find(first Number) *segment {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i, found := s.search(first); found {
		return s.all[i]
	}
	return nil
}

func (s *segments) list() []*segment {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.all)
}

func (s *segments) view(first Number, read func(*bolt.Tx)) error {
	for g := s.find(first); g != nil; g = s.find(first) {
		g.inUse.RLock()
		if g.db != nil {
			defer g.inUse.RUnlock()
			return boltfile.Guard(g.db.Path(), func() error {
				return g.db.View(func(tx *bolt.Tx) error { read(tx); return nil })
			})
		}
		g.inUse.RUnlock()
		if err := s.load(g); err != nil {
			return err
		}
	}
	return ErrGone
}

// load opens a segment for reading. If too many are open, it first closes one that is not in use.
func (s *segments) load(g *segment) (err error) {
	if s.open.Load() >= maxOpen {
		all := s.list()
		for i, start := 0, rand.IntN(len(all)+1); i < len(all) && s.open.Load() >= maxOpen; i++ {
			other := all[(start+i)%len(all)]
			if other.inUse.TryLock() {
				s.unload(other)
				other.inUse.Unlock()
			}
		}
	}
	g.inUse.Lock()
	defer g.inUse.Unlock()
	if g.gone {
		return ErrGone
	}
	if g.db == nil {
		o := s.options()
		o.ReadOnly = true
		g.db, err = boltfile.Open(s.path(g.First), o)
		if err == nil {
			s.open.Add(1)
		}
	}
	return err
}

// unload closes a segment, unless it is the active one. The caller holds g.inUse.
func (s *segments) unload(g *segment) {
	if g.db != nil && g.db.IsReadOnly() {
		_ = g.db.Close() // nothing to lose
		g.db = nil
		s.open.Add(-1)
	}
}

// begin makes the active segment.
func (s *segments) begin(first Number) (*bolt.DB, error) {
	if err := s.remove([]Number{first}); err != nil { // a crash may have left an empty segment of this number
		return nil, err
	}
	o := s.options()
	if err := boltfile.Create(s.path(first), o, nil); err != nil {
		return nil, err
	}
	o.MapSize = 2 * segmentSize
	db, err := boltfile.Open(s.path(first), o)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = append(s.all, &segment{Segment: Segment{First: first, Active: true}, db: db})
	return db, nil
}

// wrote notes that the active segment has taken the records before end.
func (s *segments) wrote(end Number, content, fileSize int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	active := s.all[len(s.all)-1]
	s.written, active.Size, active.Padding = end, fileSize, fileSize-content
}

func (s *segments) end(active Number) error {
	g := s.find(active)
	g.inUse.Lock()
	defer g.inUse.Unlock()
	db := g.db
	s.mu.Lock()
	g.db, g.Active = nil, false
	s.mu.Unlock()
	return boltfile.Close(db)
}

// replace puts a file in a segment's place.
func (s *segments) replace(first Number, file string) error {
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	g := s.find(first)
	g.inUse.Lock()
	s.unload(g)
	err = os.Rename(file, s.path(first))
	g.inUse.Unlock()
	if err != nil {
		return err
	}
	s.mu.Lock()
	g.Size, g.Padding, g.Torn = info.Size(), 0, false
	s.mu.Unlock()
	return s.syncFolder()
}

func (s *segments) remove(segments []Number) error {
	removed := false
	for _, first := range segments {
		g := s.find(first)
		if g == nil {
			continue
		}
		if err := s.removeOne(g); err != nil {
			return err
		}
		removed = true
	}
	if !removed {
		return nil
	}
	return s.syncFolder()
}

func (s *segments) removeOne(g *segment) error {
	g.inUse.Lock()
	defer g.inUse.Unlock()
	s.unload(g)
	if err := os.Remove(s.path(g.First)); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	g.gone, s.all = true, slices.DeleteFunc(s.all, func(other *segment) bool { return other == g })
	return nil
}

func (s *segments) syncFolder() error {
	if s.noSync {
		return nil
	}
	return boltfile.SyncFolder(s.dir)
}

// close closes the segments, which must all have ended.
func (s *segments) close() {
	for _, g := range s.list() {
		g.inUse.Lock()
		s.unload(g)
		g.gone = true
		g.inUse.Unlock()
	}
}

// Segments lists the segments, oldest first.
func (j *Journal) Segments() (all []Segment) {
	j.files.mu.Lock()
	defer j.files.mu.Unlock()
	for _, g := range j.files.all {
		all = append(all, g.Segment)
	}
	return all
}

// SegmentOf names the segment in which a record would be. If there is none, as for a record that is not committed yet, it returns n.
func (j *Journal) SegmentOf(n Number) Number {
	j.files.mu.Lock()
	defer j.files.mu.Unlock()
	i, _ := j.files.search(n + 1)
	if i == 0 || n >= j.files.written {
		return n
	}
	return j.files.all[i-1].First
}
