package journal

import (
	"encoding/binary"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// entrySize is a directory entry: where the record ends (4 bytes) and its tag (2).
const entrySize = 6

var blocksBucket, blockKey = []byte("blocks"), []byte("b")

// block is consecutive records. On disk the directory follows them, then their count.
type block struct {
	first     Number
	records   []byte
	directory []byte
}

func (b *block) count() int  { return len(b.directory) / entrySize }
func (b *block) end() Number { return b.first + Number(b.count()) }

func (b *block) holds(n Number) bool { return n >= b.first && n < b.end() }

// add ends a record that has been appended to b.records.
func (b *block) add(tag uint16) {
	b.directory = binary.LittleEndian.AppendUint32(b.directory, uint32(len(b.records)))
	b.directory = binary.LittleEndian.AppendUint16(b.directory, tag)
}

func (b *block) reset(first Number) {
	*b = block{first: first, records: b.records[:0], directory: b.directory[:0]}
}

// at panics on a damaged directory, so blocks from disk are read under boltfile.Guard.
func (b *block) at(n Number) (tag uint16, record []byte) {
	i, start := int(n-b.first)*entrySize, uint32(0)
	if i > 0 {
		start = binary.LittleEndian.Uint32(b.directory[i-entrySize:])
	}
	return binary.LittleEndian.Uint16(b.directory[i+4:]), b.records[start:binary.LittleEndian.Uint32(b.directory[i:])]
}

func (b *block) makeRoomForDirectory() {
	b.records = slices.Grow(b.records, len(b.directory)+4)
}

func numberKey(n Number) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// write stores the block under its last number. It gets a bucket of its own,
// because bbolt rewrites a whole leaf, neighbouring values too, to add one.
func (b *block) write(db *bolt.DB) error {
	value := binary.LittleEndian.AppendUint32(append(b.records, b.directory...), uint32(b.count()))
	return db.Update(func(tx *bolt.Tx) error {
		blocks, err := tx.CreateBucketIfNotExists(blocksBucket)
		if err != nil {
			return err
		}
		blocks.FillPercent = 1
		own, err := blocks.CreateBucketIfNotExists(numberKey(b.end() - 1))
		if err != nil {
			return err
		}
		return own.Put(blockKey, value)
	})
}

// eachBlock visits the blocks that end after from, until visit returns false.
func eachBlock(tx *bolt.Tx, from Number, visit func(*block) bool) {
	blocks := tx.Bucket(blocksBucket)
	if blocks == nil {
		return
	}
	cursor := blocks.Cursor()
	for key, _ := cursor.Seek(numberKey(from)); key != nil; key, _ = cursor.Next() {
		value := blocks.Bucket(key).Get(blockKey)
		count := int(binary.LittleEndian.Uint32(value[len(value)-4:]))
		split := len(value) - 4 - count*entrySize
		b := block{Number(binary.BigEndian.Uint64(key)) + 1 - Number(count), value[:split:split], value[split : len(value)-4]}
		if !visit(&b) {
			return
		}
	}
}
