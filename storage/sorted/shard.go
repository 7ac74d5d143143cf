package sorted

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// Part is a set of keys. A dropped part's number must not be used again.
type Part uint32

const partSize = 4

// Shard reads and writes one part: its recent writes in memory, over the runs. It needs a lock of its own around it.
type Shard struct {
	index  *Index
	part   Part
	fresh  memory
	frozen memory       // being flushed
	runs   []*runReader // as of the last Refresh, newest first
	key    []byte
}

// NewShard returns the shard of a part.
func (x *Index) NewShard(p Part) *Shard {
	s := &Shard{index: x, part: p}
	s.Refresh()
	return s
}

// Refresh moves the shard on to the runs that were installed since the last call.
func (s *Shard) Refresh() {
	s.index.mu.Lock()
	defer s.index.mu.Unlock()
	old := s.runs
	s.runs = make([]*runReader, len(s.index.runs))
	for i, r := range s.index.runs {
		if at := slices.IndexFunc(old, func(known *runReader) bool { return known.run == r }); at >= 0 {
			s.runs[i] = old[at]
		} else {
			s.runs[i] = &runReader{run: r}
		}
	}
	if !s.index.flushing {
		s.frozen = memory{}
	}
}

// Reset forgets what was written since the last flush began, and goes on with the given part.
func (s *Shard) Reset(p Part) {
	s.grow(-s.fresh.size)
	s.part, s.fresh = p, memory{}
}

func (s *Shard) grow(by int) {
	if by != 0 {
		s.fresh.size += by
		s.index.unflushed.Add(int64(by))
	}
}

// Put sets a key to a value. Neither may be empty.
func (s *Shard) Put(key, value []byte) {
	s.key = withPart(s.key[:0], s.part, key)
	s.grow(s.fresh.put(s.key, value))
}

// Delete removes a key that is present.
func (s *Shard) Delete(key []byte) {
	s.key = withPart(s.key[:0], s.part, key)
	freed := s.fresh.remove(s.key)
	s.grow(-freed)
	if freed == 0 || s.index.files.isReused(s.key) {
		s.Put(key, nil)
	}
}

// Get returns a key's value, or nil. It is read-only, and valid until the next call.
func (s *Shard) Get(key []byte) []byte {
	s.key = withPart(s.key[:0], s.part, key)
	value, found := s.fresh.values[string(s.key)]
	if !found {
		value, found = s.frozen.values[string(s.key)]
	}
	if found {
		return bytesOf(value)
	}
	return s.GetFlushed(s.part, key)
}

// GetFlushed is Get from the runs alone, for the part that the shard had when they were written.
func (s *Shard) GetFlushed(p Part, key []byte) (value []byte) {
	s.key = withPart(s.key[:0], p, key)
	s.index.note(s.index.files.guard(func() error {
		hash := xxh3.Hash(s.key)
		for _, r := range s.runs {
			if stored, found := r.get(s.key, hash); found {
				value = bytesOf(view(stored))
				break
			}
		}
		return nil
	}))
	return value
}

// Scan visits in order the keys that start with prefix and are not less than
// from, until visit returns false. Visit must neither write to the shard nor
// keep its arguments. The prefix must not be empty.
func (s *Shard) Scan(prefix, from []byte, visit func(key, value []byte) bool) {
	if view(from) < view(prefix) {
		from = prefix
	} else if !bytes.HasPrefix(from, prefix) {
		return
	}
	start := withPart(make([]byte, 0, partSize+len(from)), s.part, from)
	within := view(start[:partSize+len(prefix)])
	s.index.note(s.index.files.guard(func() error {
		var m merger
		m.add(s.fresh.cursor(start))
		m.add(s.frozen.cursor(start))
		for _, r := range s.runs {
			if r.hasTableOf(start) {
				m.add(r.cursor(start))
			}
		}
		for m.next() && strings.HasPrefix(view(m.key), within) {
			if len(m.value) > 0 && !visit(m.key[partSize:], m.value) {
				break
			}
		}
		return nil
	}))
}

func withPart(dst []byte, p Part, key []byte) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(p)), key...)
}

func partOf(key []byte) Part { return Part(binary.BigEndian.Uint32(key)) }
