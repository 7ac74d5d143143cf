package storage

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	bolt "go.etcd.io/bbolt"

	"crawler/scheduler/weburl"
	"crawler/storage/boltfile"
	"crawler/storage/journal"
	"crawler/storage/sorted"
)

// manifest is the state as of the last fold.
type manifest struct {
	Next     journal.Number // the first record that is not folded
	Rebuild  bool           // the journal is to be replayed from its start, not from Next
	Segments []journal.Number
	Runs     []sorted.RunID
	Copies   map[weburl.Slot]derived
	LastPart sorted.Part
	Waste    map[journal.Number]int64
}

func (m manifest) withoutIndex() manifest { return manifest{Next: m.Next, Rebuild: true} }

// checkSegments finds a segment that is gone although nothing in it was dead.
func (m manifest) checkSegments(dir string, present []journal.Number) error {
	for _, segment := range m.Segments {
		if _, found := slices.BinarySearch(present, segment); !found && m.Waste[segment] == 0 {
			return fmt.Errorf("segment %012x is missing from %s: %s", segment, filepath.Join(dir, "journal"), remedy(dir))
		}
	}
	return nil
}

// remedy says how to go on without a segment.
func remedy(dir string) string {
	return fmt.Sprintf("put it back from a backup; or, to go on without it, delete it and %s, and what it held is taken from other copies or crawled again",
		filepath.Join(dir, manifestName))
}

func (m manifest) liveParts() map[sorted.Part]bool {
	live := make(map[sorted.Part]bool, len(m.Copies))
	for _, c := range m.Copies {
		live[c.Part] = true
	}
	return live
}

const manifestName = "store.db"

var manifestBucket, manifestKey = []byte("manifest"), []byte("json")

// manifestFile holds the manifest, and by being open locks the folder.
type manifestFile struct {
	db    *bolt.DB
	fresh bool // made by this Open
}

func openManifest(dir string, o Options) (*manifestFile, manifest, error) {
	var m manifest
	path := filepath.Join(dir, manifestName)
	file := boltfile.Options{Kind: "manifest", ReadOnly: o.ReadOnly, NoSync: o.NoSync}
	db, err := boltfile.Open(path, file)
	fresh := errors.Is(err, fs.ErrNotExist) && !o.ReadOnly
	if fresh {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, m, err
		}
		err = boltfile.Create(path, file, func(db *bolt.DB) error { return (&manifestFile{db: db}).save(m) })
		if err == nil {
			db, err = boltfile.Open(path, file)
		}
	}
	if err == nil {
		db.AllocSize = 0
		err = boltfile.Guard(path, func() error {
			return db.View(func(tx *bolt.Tx) error {
				if err := json.Unmarshal(tx.Bucket(manifestBucket).Get(manifestKey), &m); err != nil {
					return fmt.Errorf("%s is %w (%w)", path, boltfile.ErrDamaged, err)
				}
				return nil
			})
		})
		if err != nil {
			_ = db.Close()
		}
	}
	if errors.Is(err, boltfile.ErrDamaged) {
		err = fmt.Errorf("%w: delete that file and start the node, which rebuilds it from the journal", err)
	}
	return &manifestFile{db, fresh}, m, err
}

func (f *manifestFile) save(m manifest) error {
	encoded, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return f.db.Update(func(tx *bolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists(manifestBucket)
		if err != nil {
			return err
		}
		return bucket.Put(manifestKey, encoded)
	})
}

func (f *manifestFile) close() error { return f.db.Close() }
