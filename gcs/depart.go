package gcs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// lingerTime is how long the last node to stop waits for the others to fall
// silent. They renew on every tick until they know that they may go.
const lingerTime = 3 * tickInterval

// Stop gives up the lease, passes on the leadership and the vote, leaves the view
// as Stopped and closes the node, which keeps its seat. Without a majority it
// only closes. It closes when the context ends too, and then returns its error.
func (g *Group) Stop(ctx context.Context) error {
	defer g.Close()
	err := g.loop.do(ctx, func(n *node) { n.depart(true) })
	if err == nil {
		err = g.loop.await(ctx, func(n *node) bool {
			return n.relieved() || n.lastToStop() || n.stranded()
		})
	}
	if g.loop.ctx.Err() != nil {
		return nil
	}
	return err
}

// Leave is Stop, but also gives up the seat and marks the folder as left. After
// an error the node goes on as a member, unless Done says otherwise.
func (g *Group) Leave(ctx context.Context) error {
	err := g.leave(ctx)
	if errors.Is(context.Cause(g.loop.ctx), ErrLeft) {
		return g.Close()
	}
	g.loop.leaving.Store(false)
	_ = g.loop.do(g.loop.ctx, func(n *node) { n.depart(false) }) // fails only if the node has halted
	return err
}

func (g *Group) leave(ctx context.Context) error {
	if err := g.quorum.await(ctx); err != nil {
		return err
	}
	self := g.Self().ID
	if !slices.ContainsFunc(g.View().Members, func(m Member) bool { return m.ID != self }) {
		return ErrLastMember
	}
	g.loop.leaving.Store(true)
	if err := g.loop.do(ctx, func(n *node) { n.depart(true) }); err != nil {
		return err
	}
	var obstacle error
	err := g.loop.await(ctx, func(n *node) bool {
		switch {
		case n.relieved():
		case n.lastToStop():
			obstacle = ErrLastMember
		case !g.HasQuorum():
			obstacle = g.quorum.missing()
		default:
			return false
		}
		return true
	})
	if err != nil {
		return err
	}
	if obstacle != nil {
		return obstacle
	}
	// Once this is applied, the node finds itself dismissed and halts.
	if err := g.loop.request(ctx, command{Kind: cmdUnseat, Member: Member{ID: self}}); err != nil {
		return err
	}
	return errors.New("the group changed while this node was leaving; try again")
}

func (n *node) depart(departing bool) {
	n.departing = departing
	if departing {
		n.giveUpLease()
		n.saveClock()
	}
}

func (n *node) stopped() bool {
	self := n.ownSeat()
	return self != nil && self.State == Stopped
}

// relieved reports whether the group can do without this node.
func (n *node) relieved() bool { return n.stopped() && !n.votes(n.id) }

// stranded reports whether this node cannot get its departure agreed.
func (n *node) stranded() bool {
	if !n.inRaft() {
		return true
	}
	if n.soleVoter(n.id) {
		return n.disk.trouble() != ""
	}
	return !n.quorum.present() || n.disk.trouble() != "" && n.leader != n.id
}

// lastToStop reports whether this node is left with the only vote and nobody
// needs it any more.
func (n *node) lastToStop() bool {
	c := n.coordinating
	return c != nil && n.stopped() && n.soleVoter(n.id) && !c.reconfiguring && !c.anyOther(n.id, func(m Member) bool {
		w := c.watch(m.ID)
		return m.State == Up || w.changing || w.report.Departing && time.Since(w.heard) < lingerTime
	})
}

// Remove takes away the seat of a member that is not up. Should it come back, it
// halts with ErrRemoved.
func (g *Group) Remove(ctx context.Context, id NodeID) error {
	_, awaited := findMember(g.Awaited(), id)
	if err := g.Excuse(ctx, id); err != nil {
		return err
	}
	if err := g.quorum.await(ctx); err != nil {
		return err
	}
	if awaited { // it is in the view until any lease that it has must have run out
		limit := leaseHorizon().Add(freshness)
		if err := g.loop.await(ctx, func(*node) bool { return !g.View().Has(id) || time.Now().After(limit) }); err != nil {
			return err
		}
	}
	if err := g.loop.request(ctx, command{Kind: cmdUnseat, Member: Member{ID: id}}); err != nil {
		return err
	}
	if m, seated := g.View().Find(id); seated {
		return fmt.Errorf("%s is running; make it leave, or stop it first", m.Name)
	}
	return nil
}
