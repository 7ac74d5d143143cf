package sorted

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"

	"crawler/storage/boltfile"
	"crawler/storage/codec"
)

// RunID names a run's file.
type RunID uint64

// A run file has three buckets. Blocks and filters are keyed by the last key
// that they cover, and every value ends in its CRC-32C.
var (
	blocksBucket  = []byte("blocks")  // entries: shared key length, rest of the key, value
	filtersBucket = []byte("filters") // Bloom filters, which spare most reads of absent keys
	partsBucket   = []byte("parts")   // under partsKey, the bytes held for each part
	partsKey      = []byte("sizes")

	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// withChecksum appends the checksum of b[start:].
func withChecksum(b []byte, start int) []byte {
	return binary.LittleEndian.AppendUint32(b, crc32.Checksum(b[start:], castagnoli))
}

// verified panics on damage, as bbolt does; files.guard reports both alike.
func verified(b []byte) []byte {
	content := b[:len(b)-4]
	if crc32.Checksum(content, castagnoli) != binary.LittleEndian.Uint32(b[len(content):]) {
		panic("wrong checksum")
	}
	return content
}

// files is the folder of runs.
type files struct {
	dir    string
	noSync bool
	reused string
}

func (f *files) isReused(key []byte) bool { return strings.IndexByte(f.reused, key[partSize]) >= 0 }

func (f *files) path(id RunID) string { return filepath.Join(f.dir, fmt.Sprintf("%08x.run", id)) }

func (f *files) options() boltfile.Options {
	return boltfile.Options{Kind: "index", NoSync: f.noSync, PageSize: pageSize}
}

func (f *files) guard(read func() error) error { return boltfile.Guard(f.dir, read) }

func (f *files) keepOnly(runs []RunID) error {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(f.dir)
	for _, entry := range entries {
		path, extension := filepath.Join(f.dir, entry.Name()), filepath.Ext(entry.Name())
		listed := slices.ContainsFunc(runs, func(id RunID) bool { return f.path(id) == path })
		if !listed && (extension == ".run" || extension == boltfile.Unfinished) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

// run is an immutable file. Nothing writes to it, so one read transaction serves for good.
type run struct {
	id      RunID
	db      *bolt.DB
	tx      *bolt.Tx
	blocks  *bolt.Bucket
	filters []*filter
	parts   map[Part]int64
	size    int64
	merging bool // guarded by Index.mu
}

// runReader is one shard's access to a run. Its methods panic on damage, and so are called under files.guard.
type runReader struct {
	*run
	tables  map[[tableSize]byte]bool // whether the run has any key of each table that was asked for
	seeker  *bolt.Cursor
	scratch []byte
}

func (f *files) open(id RunID) (*run, error) {
	o := f.options()
	o.ReadOnly = true
	db, err := boltfile.Open(f.path(id), o)
	if err != nil {
		return nil, err
	}
	r := &run{id: id, db: db}
	r.tx, err = db.Begin(false)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	err = boltfile.Guard(db.Path(), func() error {
		r.blocks = r.tx.Bucket(blocksBucket)
		c := r.tx.Bucket(filtersBucket).Cursor()
		for last, bits := c.First(); last != nil; last, bits = c.Next() {
			r.filters = append(r.filters, &filter{last: bytes.Clone(last), bits: bits})
		}
		return json.Unmarshal(verified(r.tx.Bucket(partsBucket).Get(partsKey)), &r.parts)
	})
	if err != nil {
		return nil, errors.Join(err, r.close())
	}
	for _, size := range r.parts {
		r.size += size
	}
	return r, nil
}

func (r *run) close() error { return errors.Join(r.tx.Rollback(), r.db.Close()) }

// hasTableOf spares most seeks: outboxes are only in new runs, and pages only in some.
func (r *runReader) hasTableOf(key []byte) bool {
	if r.tables == nil {
		r.tables, r.seeker = map[[tableSize]byte]bool{}, r.blocks.Cursor()
	}
	has, known := r.tables[[tableSize]byte(key)]
	if !known {
		first, _ := r.cursor(key[:tableSize])()
		has = bytes.HasPrefix(first, key[:tableSize])
		r.tables[[tableSize]byte(key)] = has
	}
	return has
}

func (r *runReader) get(key []byte, hash uint64) (value []byte, found bool) {
	if !r.hasTableOf(key) {
		return nil, false
	}
	i, _ := slices.BinarySearchFunc(r.filters, key, func(f *filter, key []byte) int { return bytes.Compare(f.last, key) })
	if i == len(r.filters) || !r.filters[i].mayHold(hash) {
		return nil, false
	}
	_, block := r.seeker.Seek(key)
	for entries := (codec.Reader{B: verified(block)}); entries.More(); {
		r.scratch, value = readEntry(&entries, r.scratch)
		if order := bytes.Compare(r.scratch, key); order >= 0 {
			return value, order == 0
		}
	}
	return nil, false
}

func readEntry(r *codec.Reader, previous []byte) (key, value []byte) {
	key = append(previous[:r.Int()], r.Bytes()...)
	return key, r.Bytes()
}

func (r *run) cursor(from []byte) cursor {
	var (
		blocks     = r.blocks.Cursor()
		_, block   = blocks.Seek(from)
		entries    codec.Reader
		key, value []byte
	)
	return func() ([]byte, []byte) {
		for {
			if !entries.More() {
				if block == nil {
					return nil, nil
				}
				entries.B = verified(block)
				_, block = blocks.Next()
			}
			key, value = readEntry(&entries, key)
			if from == nil || bytes.Compare(key, from) >= 0 {
				from = nil
				return key, value
			}
		}
	}
}
