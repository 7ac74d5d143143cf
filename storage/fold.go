package storage

import (
	"context"

	"crawler/scheduler/weburl"
	"crawler/storage/journal"
	"crawler/storage/sorted"
)

// maxUnfolded bounds the journal that a start has to replay.
const maxUnfolded = 256 << 20

// fold is the index's writes up to a point of the journal, on their way to disk.
type fold struct {
	job       *sorted.Job
	state     manifest
	installed bool
}

func (s *Store) foldIsDue() bool {
	return s.index.Unflushed() >= s.options.FlushAt || s.unfolded >= maxUnfolded
}

func (s *Store) beginFold(next journal.Number) {
	state := manifest{Next: next, LastPart: s.lastPart, Dead: s.space.all(), Copies: map[weburl.Slot]derived{}}
	for slot := range s.copies {
		c := &s.copies[slot]
		c.atFold, c.hadGaps = c.clone(), c.Awaited != nil
		if c.Part != 0 || !c.IsWhole() {
			state.Copies[weburl.Slot(slot)] = c.atFold
		}
	}
	s.folded, s.unfolded = &fold{job: s.index.Flush(state.liveParts()), state: state}, 0
	s.space.unsaved, s.space.foldSoon, s.space.freed = false, false, 0
}

// foldAll saves the state as it is now.
func (s *Store) foldAll(ctx context.Context) error {
	s.folding.Lock()
	unfinished := s.folded != nil // is of an earlier state
	s.folding.Unlock()
	if err := s.fold(ctx); err != nil || !unfinished {
		return err
	}
	return s.fold(ctx)
}

// fold writes the index's memory as a run. After an error the next call goes on with the same fold.
func (s *Store) fold(ctx context.Context) error {
	s.folding.Lock()
	defer s.folding.Unlock()
	s.mu.Lock()
	if next := s.journal.Next(); s.folded == nil && (next != s.saved.Next || s.saved.Rebuild || s.space.unsaved) {
		s.beginFold(next)
	}
	f := s.folded
	s.mu.Unlock()
	if f == nil {
		return nil
	}
	if err := s.Sync(); err != nil { // the index must never be ahead of the journal
		return err
	}
	if !f.installed {
		if err := f.job.Run(ctx); err != nil {
			return err
		}
	}
	s.mu.Lock()
	if !f.installed {
		s.index.Install(f.job)
		f.installed = true
	}
	s.announce(nil, SlotSet{})
	f.state.Segments = nil
	for _, segment := range s.journal.Segments() {
		if _, mayGo := s.space.doomed[segment.First]; !mayGo && segment.First < f.state.Next {
			f.state.Segments = append(f.state.Segments, segment.First)
		}
	}
	s.mu.Unlock()
	if err := s.save(f.state); err != nil {
		return err
	}
	s.folded = nil
	s.mergeDue.Raise(SlotSet{})
	return nil
}

// save writes the manifest. The caller holds s.folding.
func (s *Store) save(state manifest) error {
	s.mu.Lock()
	state.Runs = s.index.Runs()
	s.mu.Unlock()
	if err := s.manifest.save(state); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.saved = state
	return nil
}
