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
	blockSize       = 768 // a look-up reads half a block, entry by entry
	transactionSize = 2 << 20
)

type pair struct{ bucket, key, value []byte }

// runWriter writes entries, given in key order, as a run.
type runWriter struct {
	db       *bolt.DB
	block    codec.Writer
	last     []byte
	hashes   []uint64
	parts    map[Part]int64
	pending  []pair
	buffered int
}

func (w *runWriter) add(key, value []byte) error {
	shared, before := 0, len(w.block.B)
	if before > 0 {
		shared = codec.SharedPrefix(w.last, key)
	}
	w.block.Int(shared)
	w.block.Bytes(key[shared:])
	w.block.Bytes(value)
	w.parts[partOf(key)] += int64(len(w.block.B) - before)
	w.last = append(w.last[:0], key...)
	w.hashes = append(w.hashes, xxh3.Hash(key))
	if len(w.block.B) >= blockSize {
		w.endBlock()
	}
	if len(w.hashes) == keysPerFilter {
		w.endFilter()
	}
	if w.buffered < transactionSize {
		return nil
	}
	return w.commit()
}

func (w *runWriter) queue(bucket, key, value []byte) {
	w.pending = append(w.pending, pair{bucket, bytes.Clone(key), withChecksum(value)})
	w.buffered += len(value)
}

func (w *runWriter) endBlock() {
	if len(w.block.B) > 0 {
		w.queue(blocksBucket, w.last, w.block.B)
		w.block.B = make([]byte, 0, blockSize+blockSize/6)
	}
}

func (w *runWriter) endFilter() {
	if len(w.hashes) > 0 {
		w.queue(filtersBucket, w.last, filterBits(w.hashes))
		w.hashes = w.hashes[:0]
	}
}

func (w *runWriter) commit() error {
	defer func() { w.pending, w.buffered = w.pending[:0], 0 }()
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
	w.endBlock()
	w.endFilter()
	sizes, err := json.Marshal(w.parts)
	w.queue(partsBucket, partsKey, sizes)
	return errors.Join(err, w.commit())
}
