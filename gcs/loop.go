package gcs

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
)

// loop is how other goroutines reach the one that runs the node. They send it
// work, read the facts that it publishes, and end when it halts.
type loop struct {
	inbox     chan func(*node)
	published atomic.Pointer[facts]
	lease     *lease

	ctx     context.Context // its cause is why the node halted
	cancel  context.CancelCauseFunc
	leaving atomic.Bool // so losing the seat is what the user asked for
	workers sync.WaitGroup
}

func newLoop() *loop {
	l := &loop{inbox: make(chan func(*node), 1024), lease: newLease()}
	l.ctx, l.cancel = context.WithCancelCause(context.Background())
	l.published.Store(&facts{})
	return l
}

func (l *loop) facts() *facts { return l.published.Load() }

// halt ends the lease at once and everything else in the background. The first cause counts.
func (l *loop) halt(cause error) {
	if errors.Is(cause, ErrRemoved) && l.leaving.Load() {
		cause = ErrLeft
	}
	l.lease.close()
	l.cancel(cause)
}

// bind returns a context that also ends when the node halts.
func (l *loop) bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(l.ctx, cancel)
	return ctx, func() { stop(); cancel() }
}

// do runs a function in the loop. Once the function is queued, do waits for it unless the node halts.
func (l *loop) do(ctx context.Context, f func(*node)) error {
	done := make(chan struct{})
	select {
	case l.inbox <- func(n *node) { f(n); close(done) }:
	case <-ctx.Done():
		return l.whyEnded(ctx)
	case <-l.ctx.Done():
	}
	return l.wait(l.ctx, done)
}

// await returns once a condition, which the loop evaluates after every event, holds.
func (l *loop) await(ctx context.Context, condition func(*node) bool) error {
	w := waiter{ctx, condition, make(chan struct{})}
	if err := l.do(ctx, func(n *node) { n.waiters = append(n.waiters, w) }); err != nil {
		return err
	}
	return l.wait(ctx, w.done)
}

// request returns once a command has been applied here.
func (l *loop) request(ctx context.Context, c command) error {
	r := &request{ctx: ctx, command: c, done: make(chan struct{})}
	if err := l.do(ctx, func(n *node) { n.requests.add(r) }); err != nil {
		return err
	}
	return l.wait(ctx, r.done)
}

func (l *loop) wait(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
	case <-l.ctx.Done():
	}
	return l.whyEnded(ctx)
}

func (l *loop) whyEnded(ctx context.Context) error {
	if l.ctx.Err() != nil {
		return context.Cause(l.ctx)
	}
	return ctx.Err()
}
