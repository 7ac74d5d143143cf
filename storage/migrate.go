package storage

import (
	"encoding/json"
	"slices"

	"crawler/storage/journal"
)

// Records, segments and runs of format 1 are read as they are. Only the manifest lacks
// something, and that is counted from the index. Saving it is the whole migration: one
// transaction, which also raises the format so that the old program refuses the folder.

// decodeFormat1 reads an old manifest. Its copies are yet to be recounted.
func decodeFormat1(encoded []byte) (manifest, error) {
	var old struct {
		manifest
		Waste map[journal.Number]int64
	}
	err := json.Unmarshal(encoded, &old)
	m := old.manifest
	m.Dead, m.format1 = wasteMap{}, true
	for segment, size := range old.Waste {
		m.Dead[segment] = waste{Bytes: size, Why: dropped, Bodies: AllSlots()} // format 1 left a deleted page until its segment was a tenth dead
	}
	m.Segments = slices.DeleteFunc(m.Segments, func(segment journal.Number) bool { return old.Waste[segment] > 0 }) // it may be gone
	return m, err
}

// migrate brings a manifest of format 1 up to date, before anything is replayed or written.
func (s *Store) migrate() error {
	s.options.Logger.Info("bringing the folder up to storage format 2", "folder", s.dir)
	for slot, d := range s.saved.Copies {
		c := &slotCopy{derived: d}
		c.Outcomes = s.countOutcomes(c)
		s.countBytes(c)
		s.saved.Copies[slot] = c.derived
	}
	if err := s.index.Err(); err != nil {
		return err
	}
	s.saved.format1 = false
	return s.manifest.save(s.saved)
}

func (s *Store) countOutcomes(c *slotCopy) (outcomes Outcomes) {
	s.index.Scan(c.Part, []byte{tableURLs}, nil, func(k, value []byte) bool {
		u, _ := urlOf(k)
		outcomes.count(new(s.decodeEntry(u, value)), 1)
		return true
	})
	return outcomes
}

// countBytes tells the records of kept responses from the rest, which format 1 counted together.
func (s *Store) countBytes(c *slotCopy) {
	c.Bytes, c.Logged = 0, 0
	for _, table := range [...]byte{tablePages, tableAuxiliary} {
		s.index.Scan(c.Part, []byte{table}, nil, func(k, value []byte) bool {
			l, _ := s.locate(c, s.decodePageInfo(k, value).Seq)
			c.Bytes += int64(l.size)
			return true
		})
	}
	s.eachLocation(c, 0, func(l location) { c.Logged += int64(l.size) })
	c.Logged -= c.Bytes
}
