package journal

import (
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

// segments are the journal's files, each known by the number of its first record.
type segments struct {
	dir    string
	noSync bool

	mu     sync.RWMutex // held for reading while a file is in use
	all    []Number
	open   map[Number]*bolt.DB
	active *bolt.DB // the last of all, while it is written to
}

func openSegments(dir string, o Options) (s *segments, end Number, err error) {
	s = &segments{dir: dir, noSync: o.NoSync, open: map[Number]*bolt.DB{}}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, 0, err
	}
	for _, entry := range entries {
		stem, isSegment := strings.CutSuffix(entry.Name(), segmentSuffix)
		if first, err := strconv.ParseUint(stem, 16, 64); isSegment && err == nil {
			s.all = append(s.all, Number(first))
		} else if strings.HasSuffix(entry.Name(), boltfile.Unfinished) && !o.ReadOnly {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	for _, first := range s.all { // opens each, so that a damaged one is named at the start
		end = first
		err := s.view(first, func(tx *bolt.Tx) {
			if first == s.all[len(s.all)-1] {
				eachBlock(tx, first, func(b *block) bool { end = b.end(); return true })
			}
		})
		if err != nil {
			return nil, 0, errors.Join(err, s.close())
		}
	}
	return s, end, nil
}

func (s *segments) path(first Number) string {
	return filepath.Join(s.dir, fmt.Sprintf("%012x%s", first, segmentSuffix))
}

func (s *segments) options() boltfile.Options {
	return boltfile.Options{Kind: "journal", NoSync: s.noSync, PageSize: 4096}
}

func (s *segments) view(first Number, read func(*bolt.Tx)) error {
	for {
		s.mu.RLock()
		if db := s.open[first]; db != nil {
			defer s.mu.RUnlock()
			return boltfile.Guard(db.Path(), func() error {
				return db.View(func(tx *bolt.Tx) error { read(tx); return nil })
			})
		}
		s.mu.RUnlock()
		if err := s.load(first); err != nil {
			return err
		}
	}
}

func (s *segments) load(first Number) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := slices.BinarySearch(s.all, first); !known {
		return ErrGone
	}
	if s.open[first] != nil {
		return nil
	}
	for other, db := range s.open {
		if len(s.open) >= maxOpen && db != s.active {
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

func (s *segments) begin(first Number) (*bolt.DB, error) {
	o := s.options()
	if err := boltfile.Create(s.path(first), o, func(*bolt.DB) error { return nil }); err != nil {
		return nil, err
	}
	o.MapSize = 2 * segmentSize
	db, err := boltfile.Open(s.path(first), o)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unload(first) // a crash may have left an empty segment of this number
	s.all = slices.Compact(append(s.all, first))
	s.open[first], s.active = db, db
	return db, nil
}

func (s *segments) end() (Number, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	db, last := s.active, s.all[len(s.all)-1]
	s.active = nil
	delete(s.open, last)
	return last, boltfile.Close(db)
}

func (s *segments) close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, db := range s.open {
		err = errors.Join(err, db.Close())
	}
	s.all, s.open = nil, nil
	return err
}

// Segments lists the segments by their first numbers, oldest first.
func (j *Journal) Segments() []Number {
	j.files.mu.RLock()
	defer j.files.mu.RUnlock()
	return slices.Clone(j.files.all)
}

// SegmentOf names the segment that holds a committed record.
func (j *Journal) SegmentOf(n Number) Number {
	j.files.mu.RLock()
	defer j.files.mu.RUnlock()
	i, _ := slices.BinarySearch(j.files.all, n+1)
	if i == 0 {
		return n
	}
	return j.files.all[i-1]
}

// SegmentSize is the size of a segment's file, or 0 if it is gone.
func (j *Journal) SegmentSize(segment Number) int64 {
	info, err := os.Stat(j.files.path(segment))
	if err != nil {
		return 0
	}
	return info.Size()
}
