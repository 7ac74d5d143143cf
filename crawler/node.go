package crawler

import (
	"cmp"
	"context"
	"log/slog"

	"crawler/crawler/api"
	"crawler/crawler/internal/host/folder"
)

// Node is a running member of a group. Its Controls answer for the whole group.
type Node struct {
	api.Controls
	life *lifecycle
}

// Start starts a node. It returns once the node is serving, which for one that
// resumes may be before the others are back.
func Start(ctx context.Context, o Options) (*Node, error) {
	claim, err := folder.Folder(o.Data).ClaimWith(o.Lock)
	if err != nil {
		return nil, err
	}
	if err := o.checkBrowser(); err != nil {
		claim.Release()
		return nil, err
	}
	life, err := start(ctx, &seat{options: o, claim: claim, log: cmp.Or(o.Logger, slog.New(slog.DiscardHandler))})
	if err != nil {
		return nil, err
	}
	return &Node{life.engine.controls, life}, nil
}

// Name is the node's name in its group.
func (n *Node) Name() string { return n.life.group.Self().Name }

// Address is where other nodes reach this one.
func (n *Node) Address() string { return n.life.group.Self().Address }

// Token is the group's secret, which another node needs to be let in.
func (n *Node) Token() string { return n.life.options.Token }

// Dashboard is the link to the node's dashboard, with its key, or "" if it is off.
func (n *Node) Dashboard() string { return n.life.note.Dashboard }

// Ready is closed when the node has reached its group, and has given it the seeds and settings that it was started with.
func (n *Node) Ready() <-chan struct{} { return n.life.startup.ready }

// Close stops the node cleanly: it passes on its slots and its vote, and keeps its data and its seat.
func (n *Node) Close() error {
	n.life.stop()
	return n.Err()
}

// Kill ends the node as a crash would.
func (n *Node) Kill() {
	n.life.end(errKilled)
	<-n.life.done
}

// Done is closed when the node has ended and its folder is free.
func (n *Node) Done() <-chan struct{} { return n.life.done }

// Err waits for the node to end. It is nil after a clean stop, a leave, or the end of a crawl under UntilDone.
func (n *Node) Err() error {
	<-n.life.done
	return n.life.err
}

// Outcome waits for the node to end. If that was because of UntilDone, it is the final status.
func (n *Node) Outcome() *api.Status {
	<-n.life.done
	return n.life.outcome
}

// CrawlDone reports whether the group's crawl is done, without asking any other member.
func (n *Node) CrawlDone() bool {
	state := n.life.ledger.State()
	return state.Done && !state.Paused && state.Knows(n.life.group.Self())
}
