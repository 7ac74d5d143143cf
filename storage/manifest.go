package storage

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/gzip"
	bolt "go.etcd.io/bbolt"

	"crawler/scheduler/weburl"
	"crawler/storage/boltfile"
	"crawler/storage/journal"
	"crawler/storage/sorted"
)

// manifest is the state as of the last flush.
type manifest struct {
	Next     journal.Number   // the first record that is not flushed
	Rebuild  bool             // the journal is to be replayed from its start, not from Next
	Segments []journal.Number // that must be there
	Runs     []sorted.RunID
	Copies   map[weburl.Slot]derived
	LastPart sorted.Part
	Dead     wasteMap

	format1 bool
}

func (m manifest) withoutIndex() manifest { return manifest{Next: m.Next, Rebuild: true} }

// checkSegments finds a segment that is missing.
func (m manifest) checkSegments(dir string, present []journal.Segment) error {
	for _, segment := range m.Segments {
		if _, found := slices.BinarySearchFunc(present, segment, func(s journal.Segment, n journal.Number) int { return cmp.Compare(s.First, n) }); !found {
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
				decode := decodeManifest
				if boltfile.FormatOf(tx) != boltfile.Format {
					decode = decodeFormat1
				}
				m, err = decode(tx.Bucket(manifestBucket).Get(manifestKey))
				if errors.Is(err, ErrUnknown) {
					return fmt.Errorf("%s was %w", path, err)
				} else if err != nil {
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
		return nil, m, fmt.Errorf("%w: delete that file and start the node, which rebuilds it from the journal", err)
	}
	if err != nil {
		return nil, m, err
	}
	return &manifestFile{db, fresh}, m, nil
}

// decodeManifest reads JSON in gzip, which makes it small and gives it a checksum.
func decodeManifest(packed []byte) (m manifest, err error) {
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return m, err
	}
	encoded, err := io.ReadAll(unpacker)
	if err != nil {
		return m, err
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&m) != nil {
		return m, ErrUnknown
	}
	return m, nil
}

func (f *manifestFile) save(m manifest) error {
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is a valid one
	if err := errors.Join(json.NewEncoder(packer).Encode(m), packer.Close()); err != nil {
		return err
	}
	return f.db.Update(func(tx *bolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists(manifestBucket)
		if err != nil {
			return err
		}
		return errors.Join(bucket.Put(manifestKey, packed.Bytes()), boltfile.RaiseFormat(tx))
	})
}

func (f *manifestFile) size() (size int64) {
	_ = f.db.View(func(tx *bolt.Tx) error { size = tx.Size(); return nil }) // it fails only once it is closed
	return size
}
