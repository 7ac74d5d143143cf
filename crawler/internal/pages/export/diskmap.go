package export

import (
	"context"
	"errors"

	"crawler/storage/sorted"
)

// diskMap is a map that spills to disk, so that its memory stays bounded.
type diskMap struct {
	index *sorted.Index
	shard *sorted.Shard
}

const onlyPart = 1

func openDiskMap(folder string) (diskMap, error) {
	index, err := sorted.Open(folder, nil, sorted.Options{NoSync: true})
	if err != nil {
		return diskMap{}, err
	}
	return diskMap{index, index.NewShard(onlyPart)}, nil
}

// get returns nil for a key that has no value.
func (m diskMap) get(key []byte) []byte { return m.shard.Get(key) }

func (m diskMap) put(key, value []byte) (err error) {
	const spillAt = 32 << 20
	m.shard.Put(key, value)
	if m.index.Unflushed() >= spillAt {
		live := map[sorted.Part]bool{onlyPart: true}
		for job := m.index.Flush(live, m.shard); job != nil && err == nil; job = m.index.Merge(live) {
			err = job.Run(context.Background())
			if err == nil {
				m.index.Install(job)
				m.shard.Refresh()
				err = job.Discard(true)
			}
		}
	}
	return errors.Join(err, m.index.Err())
}
