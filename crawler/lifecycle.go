package crawler

import (
	"context"
	"errors"
	"sync"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/host/sleep"
	"crawler/gcs"
)

// A clean stop takes at most 10 s: downloads get 6, and the rest is for the group and the disk.
const (
	handoverLimit = 7500 * time.Millisecond
	departLimit   = 1200 * time.Millisecond
	answerGrace   = 300 * time.Millisecond
)

// errKilled ends a node at once.
var errKilled = errors.New("the node was killed")

// lifecycle takes a node through its life: start, live, then depart or leave, and close.
type lifecycle struct {
	*seat
	startup *startup
	engine  *engine

	ctx   context.Context // ends the engine's loops
	end   context.CancelCauseFunc
	loops sync.WaitGroup

	stop     func() // begins a clean stop, by closing stopping
	stopping chan struct{}
	left     chan struct{}
	done     chan struct{} // after which err and outcome are set
	err      error
	outcome  *api.Status
}

// start takes the seat, and sets the engine going.
func start(ctx context.Context, s *seat) (*lifecycle, error) {
	l := &lifecycle{seat: s, startup: &startup{seat: s, ready: make(chan struct{})},
		stopping: make(chan struct{}), left: make(chan struct{}), done: make(chan struct{})}
	l.stop = sync.OnceFunc(func() { close(l.stopping) })
	l.ctx, l.end = context.WithCancelCause(context.Background())
	err := s.enter(ctx, l.startup)
	if err == nil {
		l.engine, err = newEngine(s, l.startup.revision.Load)
	}
	if err == nil {
		l.engine.controls.StopNode, l.engine.controls.Left = l.stop, l.left
		err = l.engine.serve(l.ctx, l.startup.ready)
	}
	if err != nil {
		_ = l.close(false)
		return nil, err
	}
	for _, loop := range l.engine.loops {
		l.loops.Go(func() { loop(l.ctx) })
	}
	l.loops.Go(func() { l.endOn(l.engine.monitor.Run(l.ctx)) })
	l.loops.Go(func() { l.endOn(l.startup.begin(l.ctx, l.engine)) })
	go l.run()
	return l, nil
}

func (l *lifecycle) endOn(err error) {
	if err != nil {
		l.end(err)
	}
}

// run waits for a reason to end, and ends the node.
func (l *lifecycle) run() {
	defer close(l.done)
	clean, err := l.live()
	l.err = errors.Join(err, l.close(clean))
}

// live returns when the node is out of its group. Clean says that all that it wrote is on its backups.
func (l *lifecycle) live() (clean bool, err error) {
	self := l.group.Self()
	ready, completions := l.startup.ready, uint64(0)
	for {
		state, outdated := l.ledger.Watch()
		standing := state.Members[self.ID]
		finished := l.options.UntilDone && ready == nil && (state.DoneAndCopied() || state.Completions > completions)
		var retry <-chan time.Time
		switch {
		case !state.Knows(self):
		case finished:
			status, _ := l.engine.controls.Status(l.ctx, api.StatusRequest{})
			l.outcome = &status
			return l.depart(), nil
		case standing.Stopping:
			return l.depart(), nil
		case standing.Leaving && state.Table.Held(self.ID) == 0:
			if l.leave() {
				return false, nil
			}
			retry = time.After(time.Second)
		}
		select {
		case <-outdated:
		case <-retry:
		case <-ready:
			ready, completions = nil, l.ledger.State().Completions
		case <-l.stopping:
			return l.depart(), nil
		case <-l.group.Done():
			return false, explain(l.group.Err(), l.options.Data, self.Name)
		case <-l.ctx.Done():
			return false, context.Cause(l.ctx)
		}
	}
}

func (l *lifecycle) leave() bool {
	ctx, cancel := context.WithTimeout(l.ctx, handoverLimit)
	defer cancel()
	if err := l.group.Leave(ctx); err != nil {
		l.log.Warn("cannot leave yet", "cause", err)
		return false
	}
	close(l.left)
	l.log.Info("this node has left its group, and its folder may be deleted", "folder", l.options.Data)
	return true
}

// depart is a clean stop. Without a majority, the node still seals its slots and waits for its backups.
func (l *lifecycle) depart() (clean bool) {
	self := l.group.Self()
	run := ledger.Run{ID: self.ID, Boot: self.Boot}
	ctx, cancel := context.WithTimeout(l.ctx, handoverLimit)
	defer cancel()
	agreeing, stopAgreeing := l.whileQuorum(ctx)
	defer stopAgreeing()

	quiet := l.engine.owner.Stop()
	agreed := l.propose(agreeing, ledger.Command{Stop: []ledger.Run{run}}) == nil
	select {
	case <-quiet:
		clean = true
	case <-agreeing.Done():
		l.engine.owner.AwaitSeals(ctx)
	}
	if agreed && clean && l.propose(agreeing, ledger.Command{Quiet: &run}) == nil {
		_, _ = l.ledger.Await(agreeing, func(s *ledger.State) bool { return s.Members[self.ID].Out })
	}
	if err := l.store.Sync(); err != nil {
		l.log.Warn("the last pages could not be written, and will be fetched again", "cause", err)
	}
	leaving, cancel := context.WithTimeout(l.ctx, departLimit)
	defer cancel()
	_ = l.group.Stop(leaving) // at worst the others take this for a crash
	return clean
}

// whileQuorum returns a context that ends once the node has been without a majority for longer than an election takes.
func (l *lifecycle) whileQuorum(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	l.loops.Go(func() {
		for seen := time.Now().Add(-time.Second); sleep.For(ctx, 50*time.Millisecond); {
			if l.group.HasQuorum() {
				seen = time.Now()
			} else if time.Since(seen) > 1500*time.Millisecond {
				cancel(gcs.ErrNoQuorum)
			}
		}
	})
	return ctx, func() { cancel(nil) }
}

// close ends the parts, also those of a node that only half started.
func (l *lifecycle) close(clean bool) (err error) {
	grace, killed := answerGrace, l.ctx.Err() != nil
	if killed {
		grace = 0
	}
	l.end(nil)
	if l.group != nil {
		_ = l.group.Close() // its error is known by now
	}
	if l.engine != nil {
		l.engine.close(grace, &l.loops)
		l.engine.search.Close(!killed)
		err = l.engine.links.Close(!killed)
	}
	if l.dashboardPort != nil {
		_ = l.dashboardPort.Close() // it may never have been served
	}
	if l.store != nil {
		if !killed {
			l.tidyStore(clean)
		}
		err = errors.Join(err, l.store.Close())
	}
	select {
	case <-l.left:
		err = errors.Join(err, l.claim.DropData())
	default:
	}
	l.claim.Release()
	return err
}
