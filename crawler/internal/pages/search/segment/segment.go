// Package segment is one file of an inverted index: documents, and for each term the positions at
// which it stands in them.
//
// The invariant: a file is written once, and is verified whole before it is read. A document
// leaves only by a merge, which writes a new file with no trace of it.
//
// A file has, in order: the documents' records; each term's postings and positions, with a block
// of the dictionary after every few terms; the directory; and the directory's offset and a checksum.
package segment

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"crawler/storage/codec"
)

const (
	blockTerms = 64
	footerSize = 8 + 4
)

// ErrDamaged means that a file does not match its checksum.
var ErrDamaged = errors.New("the file is damaged")

// extent is a range of a file's bytes.
type extent struct{ offset, size int }

// block is a part of the dictionary. The lists of its terms lie before it, from the end of the block before.
type block struct {
	first string
	extent
}

// Segment is an open file. It is safe for concurrent use. Documents are numbered from 0.
type Segment struct {
	file    *os.File
	size    int
	records []int // where each starts, and then where the last ends
	blocks  []block
}

// Open verifies a file and reads its directory.
func Open(path string) (*Segment, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s := &Segment{file: file}
	if err := s.load(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return s, nil
}

func (s *Segment) load() error {
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	s.size = int(info.Size())
	end := s.size - footerSize
	if end < 0 {
		return ErrDamaged
	}
	sum := crc32.NewIEEE()
	_, sumErr := io.CopyN(sum, s.file, int64(s.size-crc32.Size))
	footer, err := s.read(nil, extent{end, footerSize})
	if err != nil || sumErr != nil || sum.Sum32() != binary.LittleEndian.Uint32(footer[8:]) {
		return errors.Join(ErrDamaged, err, sumErr)
	}
	start := int(binary.LittleEndian.Uint64(footer))
	directory, err := s.read(nil, extent{start, end - start})
	r := codec.Reader{B: directory, Err: err}
	s.records = make([]int, r.Count()+1)
	for i := range s.Len() {
		s.records[i+1] = s.records[i] + r.Int()
	}
	for r.More() {
		s.blocks = append(s.blocks, block{r.String(), extent{r.Int(), r.Int()}})
	}
	return r.Err
}

// Close closes the file.
func (s *Segment) Close() error { return s.file.Close() }

// Len counts the documents.
func (s *Segment) Len() int { return len(s.records) - 1 }

// Size is the length of the file.
func (s *Segment) Size() int { return s.size }

// Record returns what was stored with a document, or its first limit bytes.
func (s *Segment) Record(doc, limit int) ([]byte, error) {
	return s.read(nil, extent{s.records[doc], min(limit, s.records[doc+1]-s.records[doc])})
}

// read uses the memory of buffer. The file is not mapped, so that only the kernel's cache holds it.
func (s *Segment) read(buffer []byte, e extent) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], e.size)[:e.size]
	_, err := s.file.ReadAt(buffer, int64(e.offset))
	return buffer, err
}

// span is the lists of a block's terms.
func (s *Segment) span(n int) extent {
	start := s.records[s.Len()]
	if n > 0 {
		start = s.blocks[n-1].offset + s.blocks[n-1].size
	}
	return extent{start, s.blocks[n].offset - start}
}
