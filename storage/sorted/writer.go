package sorted

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/zeebo/xxh3"
	bolt "go.etcd.io/bbolt"

	"crawler/storage/codec"
)

const (
	// pageSize is that of the system, so that a look-up in a run that is not cached reads one page.
	pageSize = 4 << 10
	// blockSize lets four blocks fill a page: with its key, but less bbolt's headers, the lengths and the checksum.
	blockSize       = pageSize/4 - 32
	transactionSize = 4 << 20 // of entries, before their keys are shortened
)

type pair struct{ bucket, key, value []byte }

// runWriter writes entries, given in key order, as a run.
type runWriter struct {
	db       *bolt.DB
	blocks   codec.Writer // of the next transaction
	start    int          // of the open block
	last     []byte
	hashes   []uint64
	part     Part
	partSize int64
	parts    map[Part]int64
	pending  []pair
}

// begin must come before the first key of each part.
func (w *runWriter) begin(p Part) {
	if w.partSize > 0 {
		w.parts[w.part] = w.partSize
	}
	w.part, w.partSize = p, 0
}

func (w *runWriter) add(key, value []byte) {
	shared := codec.SharedPrefix(view(w.last), view(key))
	if open := len(w.blocks.B) - w.start; open == 0 || open+2*len(key)-shared+len(value) > blockSize {
		w.endBlock()
		shared = 0
	}
	before := len(w.blocks.B)
	w.blocks.Int(shared)
	w.blocks.Bytes(key[shared:])
	w.blocks.Bytes(value)
	w.partSize += int64(len(w.blocks.B) - before)
	w.last = append(w.last[:shared], key[shared:]...)
	w.hashes = append(w.hashes, xxh3.Hash(key))
	if len(w.hashes) == keysPerFilter {
		w.endFilter()
	}
}

func (w *runWriter) endBlock() {
	if len(w.blocks.B) > w.start {
		w.blocks.B = withChecksum(w.blocks.B, w.start)
		w.pending = append(w.pending, pair{blocksBucket, bytes.Clone(w.last), w.blocks.B[w.start:]})
		w.start = len(w.blocks.B)
	}
}

func (w *runWriter) endFilter() {
	if len(w.hashes) > 0 {
		w.pending = append(w.pending, pair{filtersBucket, bytes.Clone(w.last), withChecksum(filterBits(w.hashes), 0)})
		w.hashes = w.hashes[:0]
	}
}

func (w *runWriter) commit() error {
	w.endBlock()
	defer func() { w.pending, w.blocks.B, w.start = w.pending[:0], w.blocks.B[:0], 0 }()
	return w.db.Update(func(tx *bolt.Tx) error {
		for _, name := range [][]byte{blocksBucket, filtersBucket, partsBucket} {
			bucket, err := tx.CreateBucketIfNotExists(name)
			if err != nil {
				return err
			}
			bucket.FillPercent = 1
			for _, p := range w.pending {
				if !bytes.Equal(p.bucket, name) {
					continue
				}
				if err := bucket.Put(p.key, p.value); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (w *runWriter) finish() error {
	w.begin(0)
	w.endFilter()
	sizes, err := json.Marshal(w.parts)
	w.pending = append(w.pending, pair{partsBucket, partsKey, withChecksum(sizes, 0)})
	return errors.Join(err, w.commit())
}
