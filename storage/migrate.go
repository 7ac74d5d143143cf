package storage

import (
	"encoding/json"
	"slices"

	"crawler/scheduler/weburl"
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
		m.Dead[segment] = waste{Bytes: size, Why: dropped, Bodies: weburl.AllSlots()} // format 1 left a deleted page until its segment was a tenth dead
	}
	m.Segments = slices.DeleteFunc(m.Segments, func(segment journal.Number) bool { return old.Waste[segment] > 0 }) // it may be gone
	return m, err
}

// migrate brings a manifest of format 1 up to date, before anything is replayed or written.
func migrate(f *files, saved *manifest) error {
	faults := &faults{files: f}
	for slot, d := range saved.Copies {
		t := newTables(f.index.NewShard(d.Part), faults)
		d.Outcomes = t.countOutcomes()
		d.Bytes, d.Logged = t.countBytes()
		saved.Copies[slot] = d
	}
	if err := faults.broken(); err != nil {
		return err
	}
	saved.format1 = false
	return f.manifest.save(*saved)
}

func (t *tables) countOutcomes() (outcomes Outcomes) {
	t.Scan([]byte{tableURLs}, nil, func(k, value []byte) bool {
		u, _ := urlOf(k)
		outcomes.count(new(t.decodeEntry(u, value)), 1)
		return true
	})
	return outcomes
}

// countBytes tells the records of kept responses from the rest, which format 1 counted together.
func (t *tables) countBytes() (kept, logged int64) {
	for _, table := range [...]byte{tablePages, tableAuxiliary} {
		t.Scan([]byte{table}, nil, func(k, value []byte) bool {
			l, _ := t.locate(t.decodePageInfo(k, value).Seq)
			kept += int64(l.size)
			return true
		})
	}
	t.eachLocation(0, func(l location) { logged += int64(l.size) })
	return kept, logged - kept
}
