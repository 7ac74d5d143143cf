package journal

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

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

	inUse sync.RWMutex // held for reading while a file is read
	open  map[Number]*bolt.DB

	mu      sync.Mutex // is never held while the disk works
	all     []Segment
	written Number // the records before this one are in files
}

func openSegments(dir string, o Options) (*segments, error) {
	s := &segments{dir: dir, noSync: o.NoSync, open: map[Number]*bolt.DB{}}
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
		return nil, errors.Join(err, s.close())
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
	s.all = append(s.all, Segment{First: first, Size: info.Size()})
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
	return slices.BinarySearchFunc(s.all, n, func(segment Segment, n Number) int { return cmp.Compare(segment.First, n) })
}

// update changes the description of a segment, and reports whether there is one.
func (s *segments) update(first Number, change func(*Segment)) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	i, found := s.search(first)
	if found {
		change(&s.all[i])
	}
	return found
}

func (s *segments) view(first Number, read func(*bolt.Tx)) error {
	for {
		s.inUse.RLock()
		if db := s.open[first]; db != nil {
			defer s.inUse.RUnlock()
			return boltfile.Guard(db.Path(), func() error {
				return db.View(func(tx *bolt.Tx) error { read(tx); return nil })
			})
		}
		s.inUse.RUnlock()
		if err := s.load(first); err != nil {
			return err
		}
	}
}

func (s *segments) load(first Number) error {
	s.inUse.Lock()
	defer s.inUse.Unlock()
	if !s.update(first, func(*Segment) {}) {
		return ErrGone
	}
	if s.open[first] != nil {
		return nil
	}
	for other, db := range s.open {
		if len(s.open) >= maxOpen && db.IsReadOnly() {
			s.unload(other)
		}
	}
	o := s.options()
	o.ReadOnly = true
	db, err := boltfile.Open(s.path(first), o)
	if err == nil {
		s.open[first] = db
	}
	return err
}

func (s *segments) unload(first Number) {
	if db := s.open[first]; db != nil {
		_ = db.Close() // read-only: nothing to lose
		delete(s.open, first)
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
	s.inUse.Lock()
	defer s.inUse.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all, s.open[first] = append(s.all, Segment{First: first, Active: true}), db
	return db, nil
}

// wrote notes that the active segment has taken the records before end.
func (s *segments) wrote(end Number, content, fileSize int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	active := &s.all[len(s.all)-1]
	s.written, active.Size, active.Padding = end, fileSize, fileSize-content
}

func (s *segments) end(active Number) error {
	s.inUse.Lock()
	defer s.inUse.Unlock()
	db := s.open[active]
	delete(s.open, active)
	s.update(active, func(segment *Segment) { segment.Active = false })
	return boltfile.Close(db)
}

// replace puts a file in a segment's place.
func (s *segments) replace(first Number, file string) error {
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	s.inUse.Lock()
	s.unload(first)
	err = os.Rename(file, s.path(first))
	s.inUse.Unlock()
	if err != nil {
		return err
	}
	s.update(first, func(segment *Segment) { *segment = Segment{First: first, Size: info.Size()} })
	return s.syncFolder()
}

func (s *segments) remove(segments []Number) error {
	removed := false
	for _, first := range segments {
		if !s.update(first, func(*Segment) {}) {
			continue
		}
		if err := s.removeOne(first); err != nil {
			return err
		}
		removed = true
	}
	if !removed {
		return nil
	}
	return s.syncFolder()
}

func (s *segments) removeOne(first Number) error {
	s.inUse.Lock()
	defer s.inUse.Unlock()
	s.unload(first)
	if err := os.Remove(s.path(first)); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = slices.DeleteFunc(s.all, func(segment Segment) bool { return segment.First == first })
	return nil
}

func (s *segments) syncFolder() error {
	if s.noSync {
		return nil
	}
	return boltfile.SyncFolder(s.dir)
}

func (s *segments) close() (err error) {
	s.inUse.Lock()
	defer s.inUse.Unlock()
	for _, db := range s.open {
		err = errors.Join(err, db.Close())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all, s.open = nil, nil
	return err
}

// Segments lists the segments, oldest first.
func (j *Journal) Segments() []Segment {
	j.files.mu.Lock()
	defer j.files.mu.Unlock()
	return slices.Clone(j.files.all)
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
