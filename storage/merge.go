package storage

import (
	"context"
	"errors"
	"time"

	"crawler/storage/sorted"
)

// mergeSlack is how many times longer than it works a long merge rests while
// records come in. At full speed it would halve a crawl that shares its core.
const mergeSlack = 12

// merge merges runs until no merge is due.
func (f *flusher) merge(ctx context.Context) error {
	for {
		job := f.dueMerge()
		if job == nil {
			return nil
		}
		if job.CanWait {
			f.mergeDue.Wake() // for the other goroutine
			job.Breathe = f.giveWay(ctx)
		}
		if err := job.Run(ctx); err != nil {
			f.files.index.Failed(job, err)
			return err
		}
		if err := f.installMerge(job); err != nil {
			return err
		}
	}
}

func (f *flusher) dueMerge() *sorted.Job {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.pending != nil { // only between flushes does the saved state describe all runs
		return nil
	}
	return f.files.index.Merge(f.saved.liveParts())
}

// giveWay returns a function that rests if records were written since it was last called.
func (f *flusher) giveWay(ctx context.Context) func() {
	next, began := f.files.journal.Next(), time.Now()
	return func() {
		if now := f.files.journal.Next(); now != next {
			next = now
			rest(ctx, mergeSlack*min(time.Since(began), 50*time.Millisecond), nil) // any longer was a wait, not work
		}
		began = time.Now()
	}
}

func (f *flusher) installMerge(job *sorted.Job) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.install(job)
	state := f.saved
	if f.pending != nil && f.pending.installed {
		state = f.pending.state
	}
	err := f.save(state)
	return errors.Join(err, job.Discard(err == nil))
}
