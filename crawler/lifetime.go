package crawler

import (
	"context"
	"errors"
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

// Close stops the node cleanly: it passes on its slots and its vote, and keeps its data and its seat.
func (n *Node) Close() error {
	n.stop()
	return n.Err()
}

// Kill ends the node as a crash would.
func (n *Node) Kill() {
	n.end(errKilled)
	<-n.done
}

// Done is closed when the node has ended and its folder is free.
func (n *Node) Done() <-chan struct{} { return n.done }

// Err waits for the node to end. It is nil after a clean stop, a leave, or the end of a crawl under UntilDone.
func (n *Node) Err() error {
	<-n.done
	return n.err
}

// Outcome waits for the node to end. If that was because of UntilDone, it is the final status.
func (n *Node) Outcome() *api.Status {
	<-n.done
	return n.outcome
}

// CrawlDone reports whether the group's crawl is done, without asking any other member.
func (n *Node) CrawlDone() bool {
	state := n.ledger.State()
	return state.Done && !state.Paused && state.Knows(n.group.Self())
}

// run waits for a reason to end, and ends the node.
func (n *Node) run() {
	defer close(n.done)
	clean, err := n.live()
	n.err = errors.Join(err, n.close(clean))
}

// live returns when the node is out of its group. Clean says that all that it wrote is on its backups.
func (n *Node) live() (clean bool, err error) {
	self := n.group.Self()
	ready, settlements := n.ready, uint64(0)
	for {
		state, outdated := n.ledger.Watch()
		standing := state.Members[self.ID]
		finished := n.options.UntilDone && ready == nil && (state.DoneAndCopied() || state.Completions > settlements)
		var retry <-chan time.Time
		switch {
		case !state.Knows(self):
		case finished:
			status, _ := n.Status(n.ctx, api.StatusRequest{})
			n.outcome = &status
			return n.depart(), nil
		case standing.Stopping:
			return n.depart(), nil
		case standing.Leaving && state.Table.Held(self.ID) == 0:
			if n.leave() {
				return false, nil
			}
			retry = time.After(time.Second)
		}
		select {
		case <-outdated:
		case <-retry:
		case <-ready:
			ready, settlements = nil, n.ledger.State().Completions
		case <-n.stopping:
			return n.depart(), nil
		case <-n.group.Done():
			return false, explain(n.group.Err(), n.options.Data, self.Name)
		case <-n.ctx.Done():
			return false, context.Cause(n.ctx)
		}
	}
}

func (n *Node) leave() bool {
	ctx, cancel := context.WithTimeout(n.ctx, handoverLimit)
	defer cancel()
	if err := n.group.Leave(ctx); err != nil {
		n.log.Warn("cannot leave yet", "cause", err)
		return false
	}
	close(n.left)
	n.log.Info("this node has left its group, and its folder may be deleted", "folder", n.options.Data)
	return true
}

// depart is a clean stop. Without a majority, the node still seals its slots and waits for its backups.
func (n *Node) depart() (clean bool) {
	self := n.group.Self()
	run := ledger.Run{ID: self.ID, Boot: self.Boot}
	ctx, cancel := context.WithTimeout(n.ctx, handoverLimit)
	defer cancel()
	agreeing, stopAgreeing := n.whileQuorum(ctx)
	defer stopAgreeing()

	quiet := n.owner.Stop()
	agreed := n.propose(agreeing, ledger.Command{Stop: []ledger.Run{run}}) == nil
	select {
	case <-quiet:
		clean = true
	case <-agreeing.Done():
		n.owner.AwaitSeals(ctx)
	}
	if agreed && clean && n.propose(agreeing, ledger.Command{Quiet: &run}) == nil {
		_, _ = n.ledger.Await(agreeing, func(s *ledger.State) bool { return s.Members[self.ID].Out })
	}
	if err := n.store.Sync(); err != nil {
		n.log.Warn("the last pages could not be written, and will be fetched again", "cause", err)
	}
	leaving, cancel := context.WithTimeout(n.ctx, departLimit)
	defer cancel()
	_ = n.group.Stop(leaving) // at worst the others take this for a crash
	return clean
}

// whileQuorum returns a context that ends once the node has been without a majority for longer than an election takes.
func (n *Node) whileQuorum(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	n.parts.Go(func() {
		for seen := time.Now().Add(-time.Second); sleep.For(ctx, 50*time.Millisecond); {
			if n.group.HasQuorum() {
				seen = time.Now()
			} else if time.Since(seen) > 1500*time.Millisecond {
				cancel(gcs.ErrNoQuorum)
			}
		}
	})
	return ctx, func() { cancel(nil) }
}

// tidyStore erases deleted pages, and after a clean stop also spares the next start its replay.
func (n *Node) tidyStore(clean bool) {
	tidy := n.store.Erase
	if clean {
		tidy = n.store.Checkpoint
	}
	if err := tidy(); err != nil {
		n.log.Warn("cannot tidy the store, so deleted pages may stay on disk until the next start", "cause", err)
	}
}

// close ends the parts, also those of a node that only half started.
func (n *Node) close(clean bool) (err error) {
	grace, killed := answerGrace, n.ctx.Err() != nil
	if killed {
		grace = 0
	}
	n.end(nil)
	if n.group != nil {
		_ = n.group.Close() // its error is known by now
	}
	for _, server := range n.servers {
		server.Close(grace)
	}
	if n.dashboardPort != nil {
		_ = n.dashboardPort.Close() // it may never have been served
	}
	n.parts.Wait()
	if n.replicator != nil {
		n.replicator.Close()
		n.peers.Close()
	}
	if n.lists.Store != nil {
		n.lists.Close()
	}
	if n.store != nil {
		if !killed {
			n.tidyStore(clean)
		}
		err = n.store.Close()
	}
	select {
	case <-n.left:
		err = errors.Join(err, n.claim.DropData())
	default:
	}
	n.claim.Release()
	return err
}
