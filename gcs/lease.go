package gcs

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Lease returns a context that ends when the present lease does. Renewals extend
// a lease without replacing it. With no lease, the context has ended already.
func (g *Group) Lease() context.Context { return g.loop.lease.context() }

// Leased reports whether this node holds a lease at this instant. It reads the
// clock, so it is right even in a process that has just been thawed.
func (g *Group) Leased() bool { return g.loop.lease.held() }

// Changed signals that the lease was gained or lost. It is for one receiver.
func (g *Group) Changed() <-chan struct{} { return g.loop.lease.changed }

// lease expires by its own timer, whatever the node's loop is doing.
type lease struct {
	until   atomic.Pointer[time.Time] // nil without a lease
	changed chan struct{}

	mu     sync.Mutex
	ctx    context.Context
	cancel context.CancelFunc
	timer  *time.Timer
	closed bool
}

func newLease() *lease {
	l := &lease{changed: make(chan struct{}, 1)}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.cancel()
	return l
}

func (l *lease) held() bool { return l.remaining() > 0 }

func (l *lease) remaining() time.Duration {
	if until := l.until.Load(); until != nil {
		return timeLeft(*until)
	}
	return 0
}

// timeLeft asks both clocks, as the monotonic one stands still while a machine
// is suspended.
func timeLeft(until time.Time) time.Duration {
	now := time.Now()
	return min(until.Sub(now), until.Round(0).Sub(now))
}

func (l *lease) context() context.Context {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.remaining() <= 0 {
		l.endLocked()
	}
	return l.ctx
}

func (l *lease) extend(until time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	remaining := l.remaining()
	if remaining <= 0 {
		l.endLocked()
	}
	if l.closed || timeLeft(until) <= max(remaining, 0) {
		return
	}
	if l.until.Swap(&until) == nil {
		l.ctx, l.cancel = context.WithCancel(context.Background())
		offer(l.changed, struct{}{})
	} else {
		l.timer.Stop()
	}
	l.timer = time.AfterFunc(time.Until(until), func() { l.context() })
}

func (l *lease) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.endLocked()
}

// close ends the lease for good.
func (l *lease) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.endLocked()
}

func (l *lease) endLocked() {
	if l.until.Swap(nil) != nil {
		l.timer.Stop()
		l.cancel()
		offer(l.changed, struct{}{})
	}
}
