package storage

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
)

// faults remembers the last error of each background task, and what has broken the store for good.
type faults struct {
	files  *files
	logger *slog.Logger

	mu      sync.Mutex
	byTask  map[string]error
	unknown error // the store has met what a newer crawler wrote
}

// Trouble is why the store cannot write at present, such as a full disk. It keeps trying.
func (s *Store) Trouble() error { return cmp.Or(s.faults.of(taskSync), s.faults.of(taskFlush)) }

// Broken is why the store can no longer be trusted, and syncs nothing more. That is ErrUnknown,
// or damage in the index, which is then rebuilt when the store is next opened.
func (s *Store) Broken() error { return s.faults.broken() }

func (f *faults) broken() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return cmp.Or(f.files.index.Err(), f.unknown)
}

// haltOn returns err, and breaks the store if that is ErrUnknown.
func (f *faults) haltOn(err error) error {
	if errors.Is(err, ErrUnknown) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.unknown = err
	}
	return err
}

func (f *faults) of(task string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.byTask[task]
}

// report notes how a task has ended, and logs the first of a row of failures.
func (f *faults) report(ctx context.Context, task string, err error) {
	if err != nil && f.of(task) == nil && ctx.Err() == nil {
		f.logger.Warn(task+" failed, and will be tried again", "cause", err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.byTask[task] = err
}
