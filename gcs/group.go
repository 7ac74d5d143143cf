package gcs

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"crawler/gcs/transport"
)

// Group is one node's membership of a group. It is safe for concurrent use.
// Methods that take a context must not be called from the Application.
type Group struct {
	options  Options
	log      *slog.Logger
	endpoint *transport.Endpoint
	book     *addressBook
	services *services
	lease    *lease
	health   health
	clock    Clock

	facts       atomic.Pointer[facts]
	leaderHeard atomic.Pointer[time.Time]
	leaving     atomic.Bool
	warnOfClash sync.Once

	inbox   chan func(*node) // work for the node's loop
	newer   chan string      // the address of a later incarnation
	started chan struct{}    // closed once the loop runs

	store  *store
	papers papers

	ctx     context.Context // its cause is why the node halted
	cancel  context.CancelCauseFunc
	halting sync.Once
	workers sync.WaitGroup
	done    chan struct{}
}

// newGroup opens the port. The node answers nothing but echoes until start.
func newGroup(o Options, hints []string) (*Group, error) {
	endpoint, err := transport.NewEndpoint(o.Network, o.Token)
	err = errors.Join(err, o.complete())
	if err != nil {
		if o.Listener != nil {
			o.Listener.Close()
		}
		return nil, err
	}
	g := &Group{
		options: o, log: o.Logger, endpoint: endpoint,
		book:     newAddressBook(o.Listener.Addr(), o.Advertise, hints),
		services: newServices(), lease: newLease(),
		inbox: make(chan func(*node), 1024), newer: make(chan string, 1),
		started: make(chan struct{}), done: make(chan struct{}),
	}
	g.ctx, g.cancel = context.WithCancelCause(context.Background())
	g.facts.Store(&facts{})
	g.clock.skew = o.Skew
	g.clock.start(savedClock{})
	g.workers.Go(g.acceptConnections)
	return g, nil
}

// ID returns the group's identifier, which is the same in all incarnations.
func (g *Group) ID() string { return g.facts.Load().group }

// Self describes this run of this node. Its State is the view's, which may still
// be about an earlier run.
func (g *Group) Self() Member {
	self := g.facts.Load().self
	self.Address, _ = g.book.ownAddress()
	return self
}

// View returns the latest view that the application has been given.
func (g *Group) View() View { return g.facts.Load().view.clone() }

// HasQuorum reports whether this node was lately in touch with a leader, which
// in turn needs a majority.
func (g *Group) HasQuorum() bool { return g.heardLeaderWithin(quorumPatience) && g.ctx.Err() == nil }

func (g *Group) heardLeaderWithin(d time.Duration) bool {
	heard := g.leaderHeard.Load()
	return heard != nil && time.Since(*heard) < d
}

// Done is closed when the node has halted or been closed, and its folder is free.
func (g *Group) Done() <-chan struct{} { return g.done }

// Err says why the node halted by itself: ErrRemoved, ErrSuperseded, ErrOldCopy, ErrVersion, or a state
// it could not apply. It is nil while the node runs and after Close, Stop or Leave.
func (g *Group) Err() error {
	if err := context.Cause(g.ctx); !errors.Is(err, ErrClosed) && !errors.Is(err, ErrLeft) {
		return err
	}
	return nil
}

// Close ends the node without a word to the group, as a crash would.
func (g *Group) Close() error {
	g.halt(ErrClosed)
	<-g.done
	return nil
}

// halt ends the lease at once and everything else in the background.
func (g *Group) halt(cause error) {
	g.halting.Do(func() {
		if errors.Is(cause, ErrRemoved) && g.leaving.Load() {
			cause = ErrLeft
		}
		g.lease.close()
		g.cancel(cause)
		go g.shutDown(cause)
	})
}

func (g *Group) shutDown(cause error) {
	defer close(g.done)
	g.options.Listener.Close()
	g.workers.Wait()
	if g.store == nil {
		return
	}
	defer g.store.close()
	if errors.Is(cause, ErrLeft) || errors.Is(cause, ErrRemoved) || errors.Is(cause, ErrSuperseded) {
		g.papers.Ended = transport.Refuse(cause)
		if err := g.store.write(change{papers: &g.papers}); err != nil {
			g.log.Warn("cannot record the end of the membership", "error", err)
		}
	}
}

// bind returns a context that also ends when the node halts.
func (g *Group) bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(g.ctx, cancel)
	return ctx, func() { stop(); cancel() }
}

// do runs a function in the loop. Only a halt keeps it from waiting for the result.
func (g *Group) do(ctx context.Context, f func(*node)) error {
	done := make(chan struct{})
	select {
	case g.inbox <- func(n *node) { f(n); close(done) }:
	case <-ctx.Done():
		return g.whyEnded(ctx)
	case <-g.ctx.Done():
	}
	if _, ok := receive(g.ctx, done); !ok {
		return context.Cause(g.ctx)
	}
	return nil
}

// await returns once a condition, which the loop evaluates after every event, holds.
func (g *Group) await(ctx context.Context, condition func(*node) bool) error {
	w := waiter{ctx, condition, make(chan struct{})}
	if err := g.do(ctx, func(n *node) { n.waiters = append(n.waiters, w) }); err != nil {
		return err
	}
	return g.wait(ctx, w.done)
}

func (g *Group) wait(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
	case <-g.ctx.Done():
	}
	return g.whyEnded(ctx)
}

func (g *Group) whyEnded(ctx context.Context) error {
	if g.ctx.Err() != nil {
		return context.Cause(g.ctx)
	}
	return ctx.Err()
}
