// Package journal keeps numbered records in append-only bbolt segment files.
// A record keeps its number for good, also when its segment is rewritten to
// give space back, so whatever refers to it never needs updating.
package journal

import (
	"errors"
	"os"
	"sync"

	bolt "go.etcd.io/bbolt"

	"crawler/storage/boltfile"
)

const (
	segmentSize = 128 << 20
	blockSize   = 4 << 20
)

// ErrGone means that the journal does not hold the record.
var ErrGone = errors.New("the record is not in the journal")

// Number is a record's position in this journal. It means nothing on another node.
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
	tail  tail

	writing    sync.Mutex // guards the rest
	active     *bolt.DB
	activeName Number
	activeSize int
	uncached   int // of the active segment
}

// Open opens the journal in dir, making it if need be.
func Open(dir string, o Options) (*Journal, error) {
	if !o.ReadOnly {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
	}
	files, err := openSegments(dir, o)
	if err != nil {
		return nil, err
	}
	return &Journal{files: files, tail: tail{next: files.written, room: leastRoom}}, nil
}

// Append adds a copy of a record. It can be read at once, and is on disk after the next Commit.
func (j *Journal) Append(tag uint16, record []byte) Number {
	b, n, room := j.tail.reserve(tag, len(record))
	defer b.copying.Done()
	copy(room, record)
	return n
}

// Next is the number that the next record will get.
func (j *Journal) Next() Number {
	j.tail.mu.Lock()
	defer j.tail.mu.Unlock()
	return j.tail.next
}

// Commit syncs all records appended so far. After an error, such as a full
// disk, they are kept for the next try.
func (j *Journal) Commit() error {
	j.writing.Lock()
	defer j.writing.Unlock()
	blocks := j.tail.unwritten()
	for len(blocks) > 0 {
		n := 0 // small ones share a transaction
		for size := 0; n < len(blocks) && size < blockSize; n++ {
			size += blocks[n].size()
		}
		if err := j.write(blocks[:n]); err != nil {
			return err
		}
		j.tail.wrote(n)
		blocks = blocks[n:]
	}
	return nil
}

func (j *Journal) write(blocks []*block) (err error) {
	if j.activeSize >= segmentSize {
		if err := j.endSegment(); err != nil {
			return err
		}
	}
	if j.active == nil {
		j.activeName = blocks[0].first
		j.active, err = j.files.begin(j.activeName)
		if err != nil {
			return err
		}
	}
	var fileSize int64
	err = boltfile.Guard(j.active.Path(), func() (err error) {
		fileSize, err = writeBlocks(j.active, blocks...)
		return err
	})
	if err != nil {
		return err
	}
	for _, b := range blocks {
		j.activeSize += b.size()
	}
	j.files.wrote(blocks[len(blocks)-1].end(), int64(j.activeSize), fileSize)
	// Bodies are seldom read again soon. Left in the kernel's cache, they would
	// take all memory, and push out the index.
	if j.activeSize >= j.uncached+2*blockSize {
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
	j.active, j.activeSize, j.uncached = nil, 0, 0
	j.tail.forgetWritten() // a rewrite may erase what they hold
	return j.files.end(j.activeName)
}

// Read appends record n to dst.
func (j *Journal) Read(dst []byte, n Number) ([]byte, error) {
	start := len(dst)
	dst, found := j.tail.read(dst, n)
	for tried, segment := ^Number(0), j.SegmentOf(n); !found && segment != tried; tried, segment = segment, j.SegmentOf(n) { // a rewrite may join it to another
		err := j.files.view(segment, func(tx *bolt.Tx) {
			eachBlock(tx, n, func(b *block) bool {
				record := b.find(n)
				dst = append(dst, record...)
				boltfile.Unmap(tx, record)
				return false
			})
		})
		if err != nil && !errors.Is(err, ErrGone) {
			return dst, err
		}
		found = len(dst) > start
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
			b.each(from, visit)
			boltfile.Unmap(tx, b.records)
			return true
		})
	})
}

// Close closes the files. Records not yet committed are lost.
func (j *Journal) Close() error {
	defer j.files.close()
	return j.EndSegment()
}
