package sorted

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	bolt "go.etcd.io/bbolt"

	"crawler/storage/boltfile"
)

// mergeWidth is the least number of runs worth merging.
const mergeWidth = 4

// Job writes one new run. One flush and any merges may be under way at a time.
type Job struct {
	// CanWait says that it merges the oldest runs, which takes long and makes look-ups little faster.
	CanWait bool
	// Breathe, if set, is called after every few milliseconds of work.
	Breathe func()

	files  files
	id     RunID
	frozen []memory
	inputs []*run
	live   map[Part]bool
	oldest bool // nothing lies below, so deletions can go
	output *run
}

func (x *Index) newJob(live map[Part]bool) *Job {
	x.lastRun++
	return &Job{files: x.files, id: x.lastRun, live: live}
}

// Flush sets the writes of all shards aside for a new run. The caller holds their locks.
func (x *Index) Flush(live map[Part]bool, shards ...*Shard) *Job {
	x.mu.Lock()
	defer x.mu.Unlock()
	j := x.newJob(live)
	for _, s := range shards {
		s.frozen, s.fresh = s.fresh, memory{expect: len(s.fresh.values)}
		j.frozen = append(j.frozen, s.frozen)
	}
	x.flushing = true
	x.unflushed.Store(0)
	return j
}

// Merge returns a job if one is due: when the newest runs together outweigh the
// next, the index is small, or a quarter of it belongs to parts that are no longer live. It
// looks only at runs newer than those of the merges under way.
func (x *Index) Merge(live map[Part]bool) *Job {
	x.mu.Lock()
	defer x.mu.Unlock()
	free := x.runs
	if busy := slices.IndexFunc(free, func(r *run) bool { return r.merging }); busy >= 0 {
		free = free[:busy]
	}
	var count int
	var total, dead int64
	for i, r := range free {
		if i+1 >= mergeWidth && r.size <= total/2 || i+1 >= 2*mergeWidth && r.size <= total*2 {
			count = i + 1
		}
		total += r.size
		for p, size := range r.parts {
			if !live[p] {
				dead += size
			}
		}
	}
	wasteful := dead > total/4 || len(x.runs) > 1 && len(free) == len(x.runs) && total <= x.small
	if wasteful {
		count = len(free)
	}
	if wasteful || count == 0 || count < len(x.runs) {
		return x.newMerge(live, free[:count])
	}
	// This merge takes long, so the newest runs are left to quicker ones.
	for left := free[0].size; left < total/8; left += free[0].size {
		free = free[1:]
	}
	j := x.newMerge(live, free)
	j.CanWait = true
	return j
}

// MergeAll returns a job that merges all runs, so that deleted keys leave the disk, or nil if there is none. No other merge may be under way.
func (x *Index) MergeAll(live map[Part]bool) *Job {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.newMerge(live, x.runs)
}

func (x *Index) newMerge(live map[Part]bool, inputs []*run) *Job {
	if len(inputs) == 0 {
		return nil
	}
	j := x.newJob(live)
	j.inputs, j.oldest = slices.Clone(inputs), inputs[len(inputs)-1] == x.runs[len(x.runs)-1]
	for _, r := range inputs {
		r.merging = true
	}
	return j
}

// Run writes the run. It may be called again after an error.
func (j *Job) Run(ctx context.Context) error {
	options := j.files.options()
	options.MapSize = 32 << 20 // each growth copies the open transaction
	err := boltfile.Create(j.files.path(j.id), options, func(db *bolt.DB) error {
		return j.files.guard(func() error { return j.write(ctx, &runWriter{db: db, parts: map[Part]int64{}}) })
	})
	if err == nil {
		j.output, err = j.files.open(j.id)
	}
	return err
}

func (j *Job) write(ctx context.Context, w *runWriter) error {
	var m merger
	m.add(readAll(j.frozen))
	for _, r := range j.inputs {
		m.add(r.cursor(nil))
	}
	live, read := j.live[w.part], 0
	for m.next() {
		if p := partOf(m.key); p != w.part {
			w.begin(p)
			live = j.live[p]
		}
		if spent := len(m.value) == 0 && (j.oldest || m.shadows() && !j.files.isReused(m.key)); live && !spent {
			w.add(m.key, m.value)
		}
		read += len(m.key) + len(m.value)
		if read < transactionSize {
			continue
		}
		if err := cmp.Or(w.commit(), ctx.Err()); err != nil {
			return err
		}
		read = 0
		if j.Breathe != nil {
			j.Breathe()
		}
	}
	return w.finish()
}

// Failed gives up a merge. Damage that it met will not go away, and becomes the index's Err.
func (x *Index) Failed(j *Job, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, r := range j.inputs {
		r.merging = false
	}
	if errors.Is(err, boltfile.ErrDamaged) {
		x.note(err)
	}
}

// Install puts a job's run in the place of what it was made from. Every shard
// needs its Refresh then, before the job's Discard and before the next Flush.
func (x *Index) Install(j *Job) {
	x.mu.Lock()
	defer x.mu.Unlock()
	at := 0
	if j.inputs == nil {
		x.flushing = false
	} else {
		at = slices.Index(x.runs, j.inputs[0])
	}
	x.runs = slices.Replace(x.runs, at, at+len(j.inputs), j.output)
}

// Discard closes the runs that an installed job replaced, and, once the new list
// of runs is saved, deletes them.
func (j *Job) Discard(saved bool) (err error) {
	for _, r := range j.inputs {
		err = errors.Join(err, r.close())
		if saved {
			err = errors.Join(err, os.Remove(j.files.path(r.id)))
		}
	}
	return err
}
