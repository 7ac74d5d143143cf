package storage

import (
	"context"
	"time"
)

const (
	// commitGap is the rest between syncs. Each costs about half a millisecond of
	// CPU whatever it holds, and a crash loses what came since the last.
	commitGap = 50 * time.Millisecond
	retryGap  = time.Second

	taskSync, taskFold, taskMerge, taskCompact = "writing the journal", "writing the index", "merging the index", "giving back disk space"
	// taskDecode fails when the store meets what a newer crawler wrote, and is never tried again.
	taskDecode = "decoding"
)

func (s *Store) startUpkeep(ctx context.Context) {
	replayed := s.unfolded > 0
	s.upkeep.Go(func() {
		s.repeat(ctx, taskSync, s.syncDue, func(ctx context.Context) error {
			if err := s.Sync(); err != nil {
				return err
			}
			rest(ctx, commitGap, s.hurry.C)
			return nil
		})
	})
	s.upkeep.Go(func() {
		s.repeat(ctx, taskFold, s.foldDue, func(ctx context.Context) error {
			s.mu.Lock()
			due := s.foldIsDue() || s.trouble[taskFold] != nil
			s.mu.Unlock()
			if !due {
				return nil
			}
			return s.fold(ctx)
		})
	})
	for range 2 { // so that new runs do not pile up during a long merge
		s.upkeep.Go(func() { s.repeat(ctx, taskMerge, s.mergeDue, s.merge) })
	}
	s.upkeep.Go(func() { s.keepCompacting(ctx, replayed) })
	s.foldDue.Raise(SlotSet{})
	s.mergeDue.Raise(SlotSet{})
}

// repeat runs a task whenever it is due, and again after it fails.
func (s *Store) repeat(ctx context.Context, name string, due *Signal, task func(context.Context) error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-due.C:
		}
		if ctx.Err() != nil {
			return
		}
		err := task(ctx)
		s.report(ctx, name, err)
		if err != nil && rest(ctx, retryGap, nil) {
			due.Raise(SlotSet{})
		}
	}
}

func (s *Store) report(ctx context.Context, task string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && s.trouble[task] == nil && ctx.Err() == nil {
		s.options.Logger.Warn(task+" failed, and will be tried again", "cause", err)
	}
	s.trouble[task] = err
}

// rest waits for d or for early, and reports whether ctx is still alive.
func rest(ctx context.Context, d time.Duration, early <-chan struct{}) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-early:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
