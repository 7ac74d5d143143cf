package gcs

import (
	"context"
	"slices"
	"time"
)

const (
	writeRetryInterval = 500 * time.Millisecond
	// A write that takes longer than this makes the node unfit.
	writePatience = 5 * time.Second
)

// job is a change and what the node does once it and all earlier ones are durable.
type job struct {
	change change
	then   func() error
}

// diskQueue keeps the disk out of the node's loop, so that heartbeats and lease
// renewals go on while a write is slow or failing. The loop owns its fields.
type diskQueue struct {
	waiting, writing []job
	since            time.Time // when the present batch was begun
	failure          error     // of its last attempt

	batches chan []change
	results chan error
}

func newDiskQueue() *diskQueue {
	return &diskQueue{batches: make(chan []change, 1), results: make(chan error)}
}

// serve writes batches, each until it succeeds, and reports every attempt.
func (q *diskQueue) serve(ctx context.Context, write func(...change) error) {
	for {
		batch, ok := receive(ctx, q.batches)
		if !ok {
			return
		}
		for written := false; !written; {
			var err error
			if len(batch) > 0 {
				err = write(batch...)
			}
			written = err == nil
			if !send(ctx, q.results, err) || !written && !sleep(ctx, writeRetryInterval) {
				return
			}
		}
	}
}

func (q *diskQueue) add(c change, then func() error) { q.waiting = append(q.waiting, job{c, then}) }

func (q *diskQueue) idle() bool { return len(q.waiting)+len(q.writing) == 0 }

// flush begins to write the waiting jobs, unless a batch is under way.
func (q *diskQueue) flush() {
	if len(q.writing) > 0 || len(q.waiting) == 0 {
		return
	}
	q.writing, q.waiting, q.since = q.waiting, nil, time.Now()
	batch := make([]change, len(q.writing))
	for i, j := range q.writing {
		batch[i] = j.change
	}
	q.batches <- slices.DeleteFunc(batch, change.empty)
}

// finish takes the result of an attempt, and returns the jobs that it completed.
func (q *diskQueue) finish(result error) (done []job) {
	q.failure = result
	if result == nil {
		done, q.writing = q.writing, nil
	}
	return done
}

// trouble says what is wrong with the disk, if anything.
func (q *diskQueue) trouble() string {
	switch {
	case q.failure != nil:
		return q.failure.Error()
	case len(q.writing) > 0 && time.Since(q.since) > writePatience:
		return "the disk does not respond"
	}
	return ""
}
