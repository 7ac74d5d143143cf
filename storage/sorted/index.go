// Package sorted is an ordered key-value index that is only ever appended to on
// disk. Writes gather in memory, are folded into an immutable run (a bbolt
// file), and runs are merged now and then. A scattered key thus costs about a
// microsecond, where putting it into one large bbolt tree costs a page write.
//
// Keys belong to parts, which can be dropped whole. A key that is deleted must
// have been put exactly once, so that a deletion can vanish together with the
// value it meets, and queues leave no trail. Options.Reused names the exceptions.
//
// An Index needs a lock around it. The slow steps, Job.Run, need none.
package sorted

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// entryOverhead is what memory holds for an entry beside its bytes.
const entryOverhead = 88

// Part is a set of keys. A dropped part's number must not be used again.
type Part uint32

const partSize = 4

// Index is the writes in memory over the runs on disk.
type Index struct {
	files  files
	fresh  memory
	frozen memory // being folded
	runs   []*run // newest first
	size   int
	small  int64
	key    []byte
	err    error
}

// Options say how to open an index.
type Options struct {
	ReadOnly, NoSync bool
	// Reused has the first bytes of the keys that may be deleted although they were put several times.
	Reused string
	// Small is a size up to which all runs are merged at once. That is quick, and keys that keep changing would otherwise be there several times over.
	Small int64
}

// Open opens the index made of the given runs, newest first, and deletes any others in dir.
func Open(dir string, runs []RunID, o Options) (*Index, error) {
	x := &Index{files: files{dir: dir, noSync: o.NoSync, reused: o.Reused}, fresh: newMemory(0), small: o.Small}
	for _, id := range runs {
		r, err := x.files.open(id)
		if err != nil {
			return nil, errors.Join(err, x.Close())
		}
		x.runs, x.files.last = append(x.runs, r), max(x.files.last, id)
	}
	if !o.ReadOnly {
		if err := x.files.keepOnly(runs); err != nil {
			return nil, errors.Join(err, x.Close())
		}
	}
	return x, nil
}

// Err is the first damage met in a run. Answers given since are not to be trusted.
func (x *Index) Err() error { return x.err }

func (x *Index) note(err error) {
	if x.err == nil {
		x.err = err
	}
}

// Unflushed is roughly the memory that writes since the last fold have taken.
func (x *Index) Unflushed() int { return x.size }

// Put sets a key to a value. Neither may be empty.
func (x *Index) Put(p Part, key, value []byte) {
	x.key = withPart(x.key[:0], p, key)
	x.size += x.fresh.put(x.key, value)
}

// Delete removes a key that is present.
func (x *Index) Delete(p Part, key []byte) {
	x.key = withPart(x.key[:0], p, key)
	freed := x.fresh.remove(x.key)
	x.size -= freed
	if freed == 0 || x.files.isReused(x.key) {
		x.size += x.fresh.put(x.key, nil)
	}
}

// Get returns a key's value, or nil. It is read-only, and valid until the next call.
func (x *Index) Get(p Part, key []byte) (value []byte) {
	x.key = withPart(x.key[:0], p, key)
	for _, m := range [...]memory{x.fresh, x.frozen} {
		if value, found := m.values[string(x.key)]; found {
			return bytesOf(value)
		}
	}
	return x.getFromRuns()
}

// GetFlushed is Get as of the last fold that was installed.
func (x *Index) GetFlushed(p Part, key []byte) []byte {
	x.key = withPart(x.key[:0], p, key)
	return x.getFromRuns()
}

func (x *Index) getFromRuns() (value []byte) {
	x.note(x.files.guard(func() error {
		hash := xxh3.Hash(x.key)
		for _, r := range x.runs {
			if stored, found := r.get(x.key, hash); found {
				value = bytesOf(view(stored))
				break
			}
		}
		return nil
	}))
	return value
}

// Scan visits in order the keys that start with prefix and are not less than
// from, until visit returns false. Visit must neither write to the index nor
// keep its arguments. The prefix must not be empty.
func (x *Index) Scan(p Part, prefix, from []byte, visit func(key, value []byte) bool) {
	if view(from) < view(prefix) {
		from = prefix
	} else if !bytes.HasPrefix(from, prefix) {
		return
	}
	start, within := withPart(nil, p, from), view(withPart(nil, p, prefix))
	x.note(x.files.guard(func() error {
		var m merger
		m.add(x.fresh.cursor(start))
		m.add(x.frozen.cursor(start))
		for _, r := range x.runs {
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

// Revert forgets what was written to a part since the last Fold began.
func (x *Index) Revert(p Part) { x.fresh.dropPart(p) }

// Runs lists the runs, newest first.
func (x *Index) Runs() []RunID {
	ids := make([]RunID, len(x.runs))
	for i, r := range x.runs {
		ids[i] = r.id
	}
	return ids
}

// DiskSize is the size of the runs' files.
func (x *Index) DiskSize() (size int64) {
	for _, r := range x.runs {
		size += r.tx.Size()
	}
	return size
}

// Close closes the runs.
func (x *Index) Close() (err error) {
	for r := range slices.Values(x.runs) {
		err = errors.Join(err, r.close())
	}
	x.runs = nil
	return err
}

func withPart(dst []byte, p Part, key []byte) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(p)), key...)
}

func partOf(key []byte) Part { return Part(binary.BigEndian.Uint32(key)) }
