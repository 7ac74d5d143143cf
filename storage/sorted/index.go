// Package sorted is an ordered key-value index that is only ever appended to on
// disk. Writes gather in memory, are flushed into an immutable run (a bbolt
// file), and runs are merged now and then. A scattered key thus costs about a
// microsecond, where putting it into one large bbolt tree costs a page write.
//
// Keys belong to parts, which can be dropped whole. A part is read and written
// through a Shard. Shards share only the runs, so none waits for another.
//
// A key that is deleted must have been put exactly once, so that a deletion can
// vanish together with the value it meets, and queues leave no trail.
// Options.Reused names the exceptions.
package sorted

import (
	"errors"
	"sync"
	"sync/atomic"
)

// Index is the runs on disk. It is safe for concurrent use.
type Index struct {
	files     files
	small     int64
	unflushed atomic.Int64
	damage    atomic.Pointer[error]

	mu       sync.Mutex
	runs     []*run // newest first
	lastRun  RunID
	flushing bool // the shards hold writes that are in no installed run yet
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
	x := &Index{files: files{dir: dir, noSync: o.NoSync, reused: o.Reused}, small: o.Small}
	for _, id := range runs {
		r, err := x.files.open(id)
		if err != nil {
			return nil, errors.Join(err, x.Close())
		}
		x.runs, x.lastRun = append(x.runs, r), max(x.lastRun, id)
	}
	if !o.ReadOnly {
		if err := x.files.keepOnly(runs); err != nil {
			return nil, errors.Join(err, x.Close())
		}
	}
	return x, nil
}

// Err is the first damage met in a run. Answers given since are not to be trusted.
func (x *Index) Err() error {
	if first := x.damage.Load(); first != nil {
		return *first
	}
	return nil
}

func (x *Index) note(err error) {
	if err != nil {
		x.damage.CompareAndSwap(nil, new(err))
	}
}

// Unflushed is roughly the memory that writes since the last flush have taken.
func (x *Index) Unflushed() int { return int(x.unflushed.Load()) }

// Runs lists the runs, newest first, and adds up the sizes of their files.
func (x *Index) Runs() (ids []RunID, size int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, r := range x.runs {
		ids, size = append(ids, r.id), size+r.tx.Size()
	}
	return ids, size
}

// Close closes the runs. No shard may be used again before its Refresh.
func (x *Index) Close() (err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, r := range x.runs {
		err = errors.Join(err, r.close())
	}
	x.runs = nil
	return err
}
