package journal

import (
	"context"
	"errors"
	"os"

	bolt "go.etcd.io/bbolt"

	"crawler/storage/boltfile"
)

// Keeper returns as much of a record as is still needed: the record, another form of it, or nothing.
type Keeper func(n Number, tag uint16, record []byte) ([]byte, error)

// Rewrite replaces adjoining segments that have ended by one new file, which holds
// what keep returns for each record and no other byte of them. With nothing left, they are deleted.
func (j *Journal) Rewrite(ctx context.Context, segments []Number, keep Keeper) error {
	s, empty := j.files, true
	fresh := s.path(segments[0]) + ".rewritten" + boltfile.Unfinished
	defer os.Remove(fresh)
	err := boltfile.Create(fresh, s.options(), func(db *bolt.DB) error {
		var in, out block
		flush := func(least int) (err error) {
			if len(out.records) >= least {
				_, err = writeBlocks(db, &out)
				out.reset(0)
				empty = false
			}
			return err
		}
		for _, segment := range segments {
			for from := segment; ; from = in.end() {
				if err := errors.Join(ctx.Err(), s.copyOut(&in, segment, from)); err != nil {
					return err
				}
				if in.count() == 0 {
					break
				}
				if err := errors.Join(sift(&in, &out, keep), flush(blockSize/2)); err != nil {
					return err
				}
			}
		}
		return flush(1)
	})
	if err != nil {
		return err
	}
	if empty {
		return s.remove(segments)
	}
	if err := s.replace(segments[0], fresh); err != nil {
		return err
	}
	return s.remove(segments[1:]) // after a crash, the next start does
}

// Replace rewrites the segment of record n, with the given record in its place.
func (j *Journal) Replace(ctx context.Context, n Number, with []byte) error {
	if err := j.EndSegment(); err != nil {
		return err
	}
	return j.Rewrite(ctx, []Number{j.SegmentOf(n)}, func(at Number, _ uint16, record []byte) ([]byte, error) {
		if at == n {
			return with, nil
		}
		return record, nil
	})
}

func sift(in, out *block, keep Keeper) error {
	for i := range in.count() {
		tag, record := in.at(i)
		kept, err := keep(in.number(i), tag, record)
		if err != nil {
			return err
		}
		if len(kept) > 0 {
			out.addNumbered(in.number(i), tag, kept)
		}
	}
	return nil
}

// copyOut reads some blocks into memory, so that no file is held while the caller judges the records.
func (s *segments) copyOut(into *block, segment, from Number) error {
	into.reset(0)
	return s.view(segment, func(tx *bolt.Tx) {
		eachBlock(tx, from, func(b *block) bool {
			b.each(from, into.addNumbered)
			boltfile.Unmap(tx, b.records)
			return len(into.records) < blockSize/2
		})
	})
}
