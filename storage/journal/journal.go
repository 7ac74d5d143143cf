// Package journal keeps numbered records in append-only bbolt segment files.
// A record keeps its number for good, also when its segment is rewritten to
// give space back, so whatever refers to it never needs updating.
package journal

import (
	"errors"
	"os"
	"slices"
	"sync"

	bolt "go.etcd.io/bbolt"

	"crawler/storage/boltfile"
)

const (
	segmentSize = 128 << 20
	blockSize   = 4 << 20
	// keptBlocks is how many written blocks stay in memory: backups are about to be sent their records.
	keptBlocks = 2
	// leastPadding is what is worth a rewrite.
	leastPadding = 128 << 10
)

// ErrGone means that the journal does not hold the record.
var ErrGone = errors.New("the record is not in the journal")

// Number is a record's place in this journal. It means nothing on another node.
type Number uint64

// Options say how to open a journal.
type Options struct {
	ReadOnly, NoSync bool
	// Next is the least number for a new record. The segment that held the one
	// before it may have been deleted.
	Next Number
}

// Journal is safe for concurrent use.
type Journal struct {
	files *segments

	mu      sync.Mutex
	filling *block   // takes new records
	waiting []*block // full, or being written
	written []*block // oldest first

	writing    sync.Mutex
	active     *bolt.DB
	activeSize int
	uncached   int      // of the active segment
	loose      []Number // ended segments with much padding
}

// Open opens the journal in dir, making it if need be.
func Open(dir string, o Options) (*Journal, error) {
	if !o.ReadOnly {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
	}
	files, end, err := openSegments(dir, o)
	if err != nil {
		return nil, err
	}
	return &Journal{files: files, filling: &block{first: max(end, o.Next)}}, nil
}

// Append adds the record that write appends to its argument. It can be read at
// once, and is on disk after the next Commit.
func (j *Journal) Append(tag uint16, write func([]byte) []byte) (n Number, size int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	b := j.filling
	n, before := b.end(), len(b.records)
	b.records = write(b.records)
	b.add(tag)
	size = len(b.records) - before
	if len(b.records) >= blockSize {
		j.closeBlock()
	}
	return n, size
}

func (j *Journal) closeBlock() {
	j.filling.makeRoomForDirectory()
	j.waiting = append(j.waiting, j.filling)
	next := j.filling.end()
	if len(j.written) == keptBlocks {
		j.filling = j.written[0]
		j.written = slices.Delete(j.written, 0, 1)
	} else {
		j.filling = new(block)
	}
	j.filling.reset(next)
}

// Next is the number that the next record will get.
func (j *Journal) Next() Number {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.filling.end()
}

// Commit syncs all records appended so far. After an error, such as a full
// disk, they are kept for the next try.
func (j *Journal) Commit() error {
	j.writing.Lock()
	defer j.writing.Unlock()
	j.mu.Lock()
	if j.filling.count() > 0 {
		j.closeBlock()
	}
	blocks := j.waiting
	j.mu.Unlock()
	for _, b := range blocks {
		if err := j.write(b); err != nil {
			return err
		}
		j.mu.Lock()
		if j.waiting = j.waiting[1:]; cap(b.records) <= 4*blockSize { // a huge page has not swollen it
			j.written = append(slices.Delete(j.written, 0, max(0, len(j.written)+1-keptBlocks)), b)
		}
		j.mu.Unlock()
	}
	return nil
}

func (j *Journal) write(b *block) (err error) {
	if j.activeSize >= segmentSize {
		if err := j.endSegment(); err != nil {
			return err
		}
	}
	if j.active == nil {
		if j.active, err = j.files.begin(b.first); err != nil {
			return err
		}
	}
	if err := boltfile.Guard(j.active.Path(), func() error { return b.write(j.active) }); err != nil {
		return err
	}
	// Bodies are seldom read again soon. Left in the kernel's cache, they would
	// take all memory, and push out the index.
	if j.activeSize += len(b.records); j.activeSize >= j.uncached+2*blockSize {
		j.uncached = j.activeSize - blockSize
		boltfile.Uncache(j.active.Path(), j.uncached)
	}
	return nil
}

// EndSegment stops writing to the current segment, so that it may be rewritten.
func (j *Journal) EndSegment() error {
	j.writing.Lock()
	defer j.writing.Unlock()
	return j.endSegment()
}

func (j *Journal) endSegment() error {
	if j.active == nil {
		return nil
	}
	content := int64(j.activeSize)
	j.active, j.activeSize, j.uncached = nil, 0, 0
	j.mu.Lock()
	j.written = nil // a rewrite may erase what they hold
	j.mu.Unlock()
	segment, err := j.files.end()
	if padding := j.SegmentSize(segment) - content; padding > max(content/10, leastPadding) {
		j.loose = append(j.loose, segment)
	}
	return err
}

// Read appends record n to dst.
func (j *Journal) Read(dst []byte, n Number) ([]byte, error) {
	found := false
	take := func(b *block) bool {
		if b.holds(n) {
			_, record := b.at(n)
			dst, found = append(dst, record...), len(record) > 0
		}
		return false
	}
	j.mu.Lock()
	take(j.filling)
	for _, blocks := range [...][]*block{j.waiting, j.written} {
		for _, b := range blocks {
			take(b)
		}
	}
	j.mu.Unlock()
	if !found {
		if err := j.files.view(j.SegmentOf(n), func(tx *bolt.Tx) { eachBlock(tx, n, take) }); err != nil {
			return dst, err
		}
	}
	if !found {
		return dst, ErrGone
	}
	return dst, nil
}

// Visitor is shown a record, which is valid only during the call. It must not use the journal.
type Visitor func(n Number, tag uint16, record []byte)

// Walk visits the records of one segment, starting at from.
func (j *Journal) Walk(segment, from Number, visit Visitor) error {
	return j.files.view(segment, func(tx *bolt.Tx) {
		eachBlock(tx, from, func(b *block) bool {
			for n := max(from, b.first); n < b.end(); n++ {
				if tag, record := b.at(n); len(record) > 0 {
					visit(n, tag, record)
				}
			}
			return true
		})
	})
}

// Close closes the files. Records not yet committed are lost.
func (j *Journal) Close() error {
	return errors.Join(j.EndSegment(), j.files.close())
}
