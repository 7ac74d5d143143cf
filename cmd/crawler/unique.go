package main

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
		if s.dir, err = os.MkdirTemp("", "crawler-unique-"); err != nil {
			return false, err
		}
		if s.index, err = sorted.Open(filepath.Join(s.dir, "index"), nil, sorted.Options{NoSync: true}); err != nil {
			return false, err
		}
	}
	if s.index.Get(digestPart, d[:]) != nil {
		return false, nil
	}
	if s.index.Put(digestPart, d[:], []byte{1}); s.index.Unfolded() >= spillAt {
		live := map[sorted.Part]bool{digestPart: true}
		for job := s.index.Fold(live); job != nil && err == nil; job = s.index.Merge(live) {
			if err = job.Run(ctx); err == nil {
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
