package storage

import (
	"context"
	"sync"
	"time"
)

const (
	// syncGap is the rest between syncs. Each costs about half a millisecond of
	// CPU whatever it holds, and a crash loses what came since the last.
	syncGap  = 50 * time.Millisecond
	retryGap = time.Second

	taskSync, taskFlush, taskMerge, taskCompact = "writing the journal", "writing the index", "merging the index", "giving back disk space"
)

// startUpkeep starts all of the store's goroutines.
func startUpkeep(m *marks, f *flusher, c *compactor, faults *faults) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var tasks sync.WaitGroup
	// A task runs whenever it is due, and again after it fails.
	repeat := func(name string, due *Signal, task func(context.Context) error) {
		tasks.Go(func() {
			for due.Wait(ctx) {
				err := task(ctx)
				faults.report(ctx, name, err)
				if err != nil && rest(ctx, retryGap, nil) {
					due.Wake()
				}
			}
		})
	}
	replayed := f.copies.unflushed.Load() > 0
	repeat(taskSync, m.syncDue, func(ctx context.Context) error {
		if err := m.sync(); err != nil {
			return err
		}
		rest(ctx, syncGap, m.hurry.C)
		return nil
	})
	repeat(taskFlush, f.flushDue, func(ctx context.Context) error {
		if !f.isDue() && faults.of(taskFlush) == nil {
			return nil
		}
		return f.flush(ctx)
	})
	for range 2 { // so that new runs do not pile up during a long merge
		repeat(taskMerge, f.mergeDue, f.merge)
	}
	tasks.Go(func() { c.keepCompacting(ctx, replayed) })
	f.flushDue.Wake()
	f.mergeDue.Wake()
	return func() {
		cancel()
		tasks.Wait()
	}
}

// rest waits for d or for early, and reports whether ctx is still alive.
func rest(ctx context.Context, d time.Duration, early <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-early:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
