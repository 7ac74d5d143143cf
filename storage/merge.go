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
func (s *Store) merge(ctx context.Context) error {
	for {
		job := s.dueMerge()
		if job == nil {
			return nil
		}
		if job.CanWait {
			s.mergeDue.Raise(SlotSet{}) // for the other goroutine
			job.Breathe = s.giveWay(ctx)
		}
		if err := job.Run(ctx); err != nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.index.Failed(job, err)
			return err
		}
		if err := s.installMerge(job); err != nil {
			return err
		}
	}
}

func (s *Store) dueMerge() *sorted.Job {
	s.folding.Lock() // between folds, the saved state describes all runs
	defer s.folding.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.folded != nil {
		return nil
	}
	return s.index.Merge(s.saved.liveParts())
}

// giveWay returns a function that rests if records were written since it was last called.
func (s *Store) giveWay(ctx context.Context) func() {
	next, began := s.journal.Next(), time.Now()
	return func() {
		if now := s.journal.Next(); now != next {
			next = now
			rest(ctx, mergeSlack*min(time.Since(began), 50*time.Millisecond), nil) // any longer was a wait, not work
		}
		began = time.Now()
	}
}

func (s *Store) installMerge(job *sorted.Job) error {
	s.folding.Lock()
	defer s.folding.Unlock()
	s.mu.Lock()
	s.index.Install(job)
	state := s.saved
	if s.folded != nil && s.folded.installed {
		state = s.folded.state
	}
	s.mu.Unlock()
	err := s.save(state)
	return errors.Join(err, job.Discard(err == nil))
}
