package journal

import (
	"context"
	"errors"
	"os"
	"slices"

	bolt "go.etcd.io/bbolt"

	"crawler/storage/boltfile"
)

// Rewrite replaces an ended segment by one that holds what keep returns for
// each record: the record, a shorter form of it, or nothing. A segment with
// nothing left is deleted.
func (j *Journal) Rewrite(ctx context.Context, segment Number, keep func(n Number, tag uint16, record []byte) []byte) error {
	s, kept := j.files, 0
	fresh := s.path(segment) + ".rewritten" + boltfile.Unfinished
	defer os.Remove(fresh)
	err := boltfile.Create(fresh, s.options(), func(db *bolt.DB) error {
		var in, out block
		for from := segment; ctx.Err() == nil; from = in.end() {
			if err := s.copyOut(&in, segment, from); err != nil || in.count() == 0 {
				return err
			}
			out.reset(in.first)
			for n := in.first; n < in.end(); n++ {
				tag, record := in.at(n)
				if len(record) > 0 {
					out.records = append(out.records, keep(n, tag, record)...)
				}
				out.add(tag)
			}
			if kept += len(out.records); len(out.records) > 0 {
				if err := out.write(db); err != nil {
					return err
				}
			}
		}
		return ctx.Err()
	})
	if err == nil {
		err = j.Commit() // whatever made those records dead must outlive them
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unload(segment)
	if kept > 0 {
		return os.Rename(fresh, s.path(segment))
	}
	s.all = slices.DeleteFunc(s.all, func(first Number) bool { return first == segment })
	return os.Remove(s.path(segment))
}

// Repack rewrites the segments that have ended with much padding. Each commit
// takes whole pages of its file, and those of a slow crawl hold little.
func (j *Journal) Repack(ctx context.Context) error {
	j.writing.Lock()
	loose := j.loose
	j.loose = nil
	j.writing.Unlock()
	for _, segment := range loose {
		err := j.Rewrite(ctx, segment, func(_ Number, _ uint16, record []byte) []byte { return record })
		if err != nil && !errors.Is(err, ErrGone) {
			return err
		}
	}
	return nil
}

// copyOut joins adjoining blocks into one in memory. That saves the padding of
// small blocks, and no file is held while the caller judges the records.
func (s *segments) copyOut(into *block, segment, from Number) error {
	into.reset(from)
	return s.view(segment, func(tx *bolt.Tx) {
		eachBlock(tx, from, func(b *block) bool {
			if into.count() == 0 {
				into.first = b.first
			} else if b.first != into.end() {
				return false
			}
			for n := b.first; n < b.end(); n++ {
				tag, record := b.at(n)
				into.records = append(into.records, record...)
				into.add(tag)
			}
			return len(into.records) < blockSize
		})
	})
}
