package segment

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash"
	"hash/crc32"
	"io"
	"os"

	"crawler/storage/codec"
)

// writer takes all records, and then the terms in order.
type writer struct {
	out    *bufio.Writer // keeps its first error
	sum    hash.Hash32
	offset int

	docs            int
	sizes, blocks   codec.Writer // the directory
	block           codec.Writer
	terms           int // in the block
	first, previous string
}

// write makes a file with what fill gives the writer, syncs it and opens it.
func write(path string, fill func(*writer) error) (*Segment, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	w := &writer{sum: crc32.NewIEEE()}
	w.out = bufio.NewWriterSize(io.MultiWriter(file, w.sum), 64<<10)
	err = errors.Join(fill(w), w.finish(), file.Sync(), file.Close())
	if err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return Open(path)
}

func (w *writer) put(b []byte) {
	_, _ = w.out.Write(b)
	w.offset += len(b)
}

func (w *writer) record(b []byte) {
	w.docs++
	w.sizes.Int(len(b))
	w.put(b)
}

func (w *writer) term(term string, l *list) {
	if w.terms == 0 {
		w.first = term
	}
	w.put(l.postings)
	w.put(l.positions)
	w.block.After(w.previous, term)
	w.block.Int(len(l.postings))
	w.block.Int(len(l.positions))
	w.terms, w.previous = w.terms+1, term
	if w.terms == blockTerms {
		w.endBlock()
	}
}

func (w *writer) endBlock() {
	w.blocks.String(w.first)
	w.blocks.Int(w.offset)
	w.blocks.Int(len(w.block.B))
	w.put(w.block.B)
	w.block.B, w.terms, w.previous = w.block.B[:0], 0, ""
}

func (w *writer) finish() error {
	if w.terms > 0 {
		w.endBlock()
	}
	start := w.offset
	var count codec.Writer
	count.Int(w.docs)
	w.put(count.B)
	w.put(w.sizes.B)
	w.put(w.blocks.B)
	w.put(binary.LittleEndian.AppendUint64(nil, uint64(start)))
	_ = w.out.Flush()
	w.put(binary.LittleEndian.AppendUint32(nil, w.sum.Sum32()))
	return w.out.Flush()
}
