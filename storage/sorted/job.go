package sorted

import (
	"context"
	"errors"
	"os"
	"slices"

	bolt "go.etcd.io/bbolt"

	"crawler/storage/boltfile"
)

// mergeWidth is the least number of runs worth merging.
const mergeWidth = 4

// Job writes one new run. One fold and one merge may be under way at a time.
type Job struct {
	files  files
	id     RunID
	memory memory
	inputs []*run
	live   map[Part]bool
	oldest bool // nothing lies below, so deletions can go
	output *run
}

func (x *Index) newJob(live map[Part]bool) *Job {
	x.files.last++
	return &Job{files: x.files, id: x.files.last, live: live}
}

// Fold sets the writes in memory aside for a new run.
func (x *Index) Fold(live map[Part]bool) *Job {
	x.frozen, x.fresh, x.size = x.fresh, memory{}, 0
	j := x.newJob(live)
	j.memory = x.frozen
	return j
}

// Merge returns a job if one is due: when the newest runs together outweigh the
// next, or a quarter of the index belongs to parts that are no longer live.
func (x *Index) Merge(live map[Part]bool) *Job {
	var count int
	var total, dead int64
	for i, r := range x.runs {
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
	if dead > total/4 {
		count = len(x.runs)
	}
	if count == 0 {
		return nil
	}
	j := x.newJob(live)
	j.inputs, j.oldest = slices.Clone(x.runs[:count]), count == len(x.runs)
	return j
}

// Run writes the run. It may be called again after an error.
func (j *Job) Run(ctx context.Context) error {
	err := boltfile.Create(j.files.path(j.id), j.files.options(), func(db *bolt.DB) error {
		return j.files.guard(func() error { return j.write(ctx, &runWriter{db: db, parts: map[Part]int64{}}) })
	})
	if err == nil {
		j.output, err = j.files.open(j.id)
	}
	return err
}

func (j *Job) write(ctx context.Context, w *runWriter) error {
	var m merger
	m.add(j.memory.all())
	for _, r := range j.inputs {
		m.add(r.cursor(nil))
	}
	for m.next() && ctx.Err() == nil {
		spent := len(m.value) == 0 && (m.shadows || j.oldest)
		if spent || !j.live[partOf(m.key)] {
			continue
		}
		if err := w.add(m.key, m.value); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return w.finish()
}

// Failed takes note of a merge's error. Damage that it met will not go away, and becomes the index's Err.
func (x *Index) Failed(err error) {
	if errors.Is(err, boltfile.ErrDamaged) {
		x.note(err)
	}
}

// Install puts a job's run in the place of what it was made from.
func (x *Index) Install(j *Job) {
	at := 0
	if j.memory != nil {
		x.frozen = nil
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
