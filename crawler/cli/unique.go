package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"crawler/storage"
	"crawler/storage/sorted"
)

// digestSet is a set that spills to a temporary folder, so that its memory stays bounded.
type digestSet struct {
	dir   string
	index *sorted.Index
}

const digestPart = 1

func (s *digestSet) add(ctx context.Context, d storage.Digest) (isNew bool, err error) {
	const spillAt = 32 << 20
	if s.index == nil {
		s.dir, err = os.MkdirTemp("", "crawler-unique-")
		if err != nil {
			return false, err
		}
		s.index, err = sorted.Open(filepath.Join(s.dir, "index"), nil, sorted.Options{NoSync: true})
		if err != nil {
			return false, err
		}
	}
	if s.index.Get(digestPart, d[:]) != nil {
		return false, nil
	}
	s.index.Put(digestPart, d[:], []byte{1})
	if s.index.Unflushed() >= spillAt {
		live := map[sorted.Part]bool{digestPart: true}
		for job := s.index.Flush(live); job != nil && err == nil; job = s.index.Merge(live) {
			err = job.Run(ctx)
			if err == nil {
				s.index.Install(job)
				err = job.Discard(true)
			}
		}
	}
	return true, errors.Join(err, s.index.Err())
}

func (s *digestSet) remove(d storage.Digest) {
	if s.index != nil {
		s.index.Delete(digestPart, d[:])
	}
}

func (s *digestSet) close() {
	if s.index != nil {
		_ = s.index.Close()
	}
	_ = os.RemoveAll(s.dir)
}
