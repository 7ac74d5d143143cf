package journal

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"

	bolt "go.etcd.io/bbolt"
)

const (
	// entrySize is a directory entry: where the record ends (4 bytes) and its tag (2).
	entrySize  = 6
	numberSize = 8
	countSize  = 4
)

// A block's bucket has one of these keys. A commit writes consecutive records. A rewrite leaves gaps, and so lists their numbers.
var blocksBucket, consecutiveKey, numberedKey = []byte("blocks"), []byte("b"), []byte("n")

// block is records in the order of their numbers. On disk the directory follows them, then any numbers, then their count.
type block struct {
	first     Number // if there are no numbers
	last      Number // of a block on disk, as its key says
	records   []byte
	directory []byte
	numbers   []byte
}

func (b *block) count() int { return len(b.directory) / entrySize }

func (b *block) number(i int) Number {
	if len(b.numbers) == 0 {
		return b.first + Number(i)
	}
	return Number(binary.LittleEndian.Uint64(b.numbers[i*numberSize:]))
}

func (b *block) end() Number { return b.number(b.count()-1) + 1 }

// search returns the index of the first record whose number is n or more.
func (b *block) search(n Number) int {
	return sort.Search(b.count(), func(i int) bool { return b.number(i) >= n })
}

// find returns record n, or nil.
func (b *block) find(n Number) (record []byte) {
	if i := b.search(n); i < b.count() && b.number(i) == n {
		_, record = b.at(i)
	}
	return record
}

// add ends a record that has been appended to b.records.
func (b *block) add(tag uint16) {
	b.directory = binary.LittleEndian.AppendUint32(b.directory, uint32(len(b.records)))
	b.directory = binary.LittleEndian.AppendUint16(b.directory, tag)
}

func (b *block) addNumbered(n Number, tag uint16, record []byte) {
	b.records, b.numbers = append(b.records, record...), binary.LittleEndian.AppendUint64(b.numbers, uint64(n))
	b.add(tag)
}

func (b *block) reset(first Number) {
	*b = block{first: first, records: b.records[:0], directory: b.directory[:0], numbers: b.numbers[:0]}
}

// at returns a record. Where the directory is damaged, that is the wrong bytes, which their reader will notice.
func (b *block) at(index int) (tag uint16, record []byte) {
	i, start := index*entrySize, uint32(0)
	if i > 0 {
		start = binary.LittleEndian.Uint32(b.directory[i-entrySize:])
	}
	tag, end := binary.LittleEndian.Uint16(b.directory[i+4:]), binary.LittleEndian.Uint32(b.directory[i:])
	if start > end || int64(end) > int64(len(b.records)) {
		return tag, []byte{0}
	}
	return tag, b.records[start:end]
}

// each visits the records from number from on. Format 1 left an empty one in the place of each that it dropped.
func (b *block) each(from Number, visit Visitor) {
	for i := range b.count() {
		n := b.number(i)
		inOrder := n >= from && n <= b.last && (i+1 == b.count() || n < b.number(i+1)) // unless its number is damaged
		if tag, record := b.at(i); inOrder && len(record) > 0 {
			visit(n, tag, record)
			from = n + 1
		}
	}
}

func (b *block) size() int { return len(b.records) + len(b.directory) + len(b.numbers) + countSize }

func numberKey(n Number) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// writeBlocks stores each block under its last number. It gets a bucket of its own,
// because bbolt rewrites a whole leaf, neighbouring values too, to add one.
func writeBlocks(db *bolt.DB, blocks ...*block) (fileSize int64, err error) {
	err = db.Update(func(tx *bolt.Tx) error {
		all, err := tx.CreateBucketIfNotExists(blocksBucket)
		if err != nil {
			return err
		}
		all.FillPercent = 1
		for _, b := range blocks {
			own, err := all.CreateBucketIfNotExists(numberKey(b.end() - 1))
			if err != nil {
				return err
			}
			key, value := consecutiveKey, append(b.records, b.directory...)
			if len(b.numbers) > 0 {
				key, value = numberedKey, append(value, b.numbers...)
			}
			if err := own.Put(key, binary.LittleEndian.AppendUint32(value, uint32(b.count()))); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	err = db.View(func(tx *bolt.Tx) error { fileSize = tx.Size(); return nil })
	return fileSize, err
}

// eachBlock visits the blocks that end after from, until visit returns false. It panics on a damaged file, so it is called under boltfile.Guard.
func eachBlock(tx *bolt.Tx, from Number, visit func(*block) bool) {
	blocks := tx.Bucket(blocksBucket)
	if blocks == nil {
		return
	}
	cursor := blocks.Cursor()
	for last, _ := cursor.Seek(numberKey(from)); last != nil; last, _ = cursor.Next() {
		key, value := blocks.Bucket(last).Cursor().First()
		takeEnd := func(n int) (end []byte) {
			value, end = slices.Clip(value[:len(value)-n]), value[len(value)-n:]
			return end
		}
		count := int(binary.LittleEndian.Uint32(takeEnd(countSize)))
		b := block{last: Number(binary.BigEndian.Uint64(last))}
		b.first = b.last + 1 - Number(count)
		if bytes.Equal(key, numberedKey) {
			b.numbers = takeEnd(count * numberSize)
		}
		b.directory = takeEnd(count * entrySize)
		b.records = value
		if !visit(&b) {
			return
		}
	}
}

// endOf is the number after a segment's last record, or 0 if it has none.
func endOf(tx *bolt.Tx) Number {
	if blocks := tx.Bucket(blocksBucket); blocks != nil {
		if last, _ := blocks.Cursor().Last(); last != nil {
			return Number(binary.BigEndian.Uint64(last)) + 1
		}
	}
	return 0
}
