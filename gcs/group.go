package gcs

import (
	"context"
	"errors"
	"net"

	"crawler/gcs/transport"
)

// Group is one node's membership of a group. It is safe for concurrent use.
// Methods that take a context must not be called from the Application.
type Group struct {
	options  Options
	loop     *loop // the way to the node, which runs raft
	dialer   *dialer
	server   *server
	quorum   *quorum
	prober   *prober
	recovery recovery
	health   health
	clock    Clock

	node *node // once it has opened its file; the loop alone uses it until that has ended
	done chan struct{}
}

// newGroup wires the parts and opens the port. The node answers nothing but echoes until it is started.
func newGroup(o Options, hints []string) (*Group, error) {
	endpoint, err := transport.NewEndpoint(o.Network, o.Token)
	err = errors.Join(err, o.complete())
	if err != nil {
		if o.Listener != nil {
			o.Listener.Close()
		}
		return nil, err
	}
	g := &Group{options: o, loop: newLoop(), done: make(chan struct{})}
	g.clock.skew = o.Skew
	g.clock.start(savedClock{})
	book := newAddressBook(o.Listener.Addr(), o.Advertise, hints)
	g.dialer = &dialer{options: &g.options, loop: g.loop, endpoint: endpoint, book: book, clock: &g.clock, newer: make(chan string, 1)}
	g.quorum = &quorum{loop: g.loop, book: book}
	g.prober = &prober{g.loop, g.dialer, g.quorum}
	g.recovery = recovery{g.loop, g.dialer, g.quorum, g.prober}
	g.server = &server{options: &g.options, loop: g.loop, dialer: g.dialer, services: newServices(), started: make(chan struct{}),
		admission: admission{o.Admit, g.loop, g.dialer, g.quorum}}
	g.loop.workers.Go(g.server.accept)
	context.AfterFunc(g.loop.ctx, g.shutDown)
	return g, nil
}

// ID returns the group's identifier, which is the same in all incarnations.
func (g *Group) ID() string { return g.loop.facts().group }

// Self describes this run of this node. Its State is the view's, which may still
// be about an earlier run.
func (g *Group) Self() Member { return g.dialer.self() }

// View returns the latest view that the application has been given.
func (g *Group) View() View { return g.loop.facts().view.clone() }

// HasQuorum reports whether this node was lately in touch with a leader, which
// in turn needs a majority.
func (g *Group) HasQuorum() bool { return g.quorum.present() }

// InTouch reports whether this node has reason to think that a member is running.
func (g *Group) InTouch(id NodeID) bool { return g.quorum.inTouch(id) }

// Awaited lists the members that the group waits for because its only voter has restarted.
func (g *Group) Awaited() []Member { return g.quorum.awaited() }

// Excuse lets the group go on without an answer from a member that is Awaited. Whatever
// only that member has seen is given up. It is an error if others are still awaited.
func (g *Group) Excuse(ctx context.Context, id NodeID) error { return g.quorum.excuse(ctx, id) }

// Dial opens a stream to a service of a member, having checked that it is that
// very node, in this group and incarnation. The stream is the caller's to close,
// also after the group has been closed.
func (g *Group) Dial(ctx context.Context, to NodeID, service string) (net.Conn, error) {
	ctx, cancel := g.loop.bind(ctx)
	defer cancel()
	conn, err := g.dialer.dialMember(ctx, to, transport.ServicePrefix+service)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// Trouble says why this node has no lease, or is empty if it has one.
func (g *Group) Trouble() string {
	f := g.loop.facts()
	switch {
	case g.Leased():
		return ""
	case g.loop.ctx.Err() != nil:
		return context.Cause(g.loop.ctx).Error()
	case f.diskTrouble != "":
		return f.diskTrouble
	case f.recovering:
		return "the group is being recovered"
	case !g.HasQuorum():
		return "no majority: " + g.quorum.waitingFor()
	case f.self.State == Down && f.self.Reason != reasonSilent:
		return "put out of the view: " + f.self.Reason
	}
	return "waiting for a lease from the coordinator"
}

// Done is closed when the node has halted or been closed, and its folder is free.
func (g *Group) Done() <-chan struct{} { return g.done }

// Err says why the node halted by itself: ErrRemoved, ErrSuperseded, ErrOldCopy, ErrVersion, or a state
// it could not apply. It is nil while the node runs and after Close, Stop or Leave.
func (g *Group) Err() error {
	if err := context.Cause(g.loop.ctx); !errors.Is(err, ErrClosed) && !errors.Is(err, ErrLeft) {
		return err
	}
	return nil
}

// Close ends the node without telling the group, as a crash would.
func (g *Group) Close() error {
	g.loop.halt(ErrClosed)
	<-g.done
	return nil
}

// shutDown follows a halt.
func (g *Group) shutDown() {
	defer close(g.done)
	g.options.Listener.Close()
	g.loop.workers.Wait()
	if g.node != nil {
		g.node.close(context.Cause(g.loop.ctx))
	}
}
