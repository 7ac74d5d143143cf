package gcs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Reset re-forms a group that has lost its majority. The next incarnation holds
// this node and the members it can reach, and continues the most advanced of
// their logs. All others lose their seats and halt with ErrSuperseded when they
// meet it. Until they do, a majority of them that is alive goes on by itself.
func (g *Group) Reset(ctx context.Context) error { return g.recovery.reset(ctx) }

// recovery starts a new incarnation of the group, or follows one that another member has started.
type recovery struct {
	loop   *loop
	dialer *dialer
	quorum *quorum
	prober *prober
}

func (r recovery) reset(ctx context.Context) error {
	ctx, cancel := r.loop.bind(ctx)
	defer cancel()

	// Leases that the lost majority granted run out during this wait.
	patience, stop := context.WithDeadline(ctx, leaseHorizon())
	defer stop()
	// A leader that has just lost its majority takes a while to notice.
	noticed := time.Now().Add(2*electionTicks*tickInterval + tickInterval)
	if r.loop.await(patience, func(n *node) bool { return r.quorum.present() && r.quorum.heardLeaderWithin(time.Since(noticed)) }) == nil {
		return ErrHasQuorum
	}
	var busy bool
	if err := r.loop.do(ctx, func(n *node) { busy, n.recovering, n.changed = n.frozen(), true, true }); err != nil {
		return err
	}
	if busy {
		return errors.New("the group is being recovered already")
	}
	err := r.reform(ctx)
	_ = r.loop.do(r.loop.ctx, func(n *node) { n.recovering, n.changed = false, true }) // fails only if the node has halted
	if err != nil {
		return err
	}
	return r.loop.await(ctx, func(n *node) bool { return r.quorum.present() && !n.installing })
}

// reform runs while the node is frozen, so its log stands still.
func (r recovery) reform(ctx context.Context) error {
	var best probeResult
	var im image
	err := r.loop.await(ctx, func(n *node) bool {
		if n.disk.idle() {
			best.status, im = n.status(), n.image()
		}
		return n.disk.idle()
	})
	if err != nil {
		return err
	}
	f := r.loop.facts()
	var survivors []NodeID
	for _, s := range r.survey(ctx, f) {
		switch {
		case s.peer.Incarnation != f.incarnation:
			return nil // another member was quicker, and this node will follow it
		case s.Quorum:
			return fmt.Errorf("%w, as the member at %s reports", ErrHasQuorum, s.address)
		case s.peer.Recovering:
			return fmt.Errorf("the member at %s is recovering the group already", s.address)
		case cmp.Or(cmp.Compare(s.LastTerm, best.LastTerm), cmp.Compare(s.LastIndex, best.LastIndex)) > 0:
			best = s
		}
		survivors = append(survivors, s.peer.Node)
	}
	if best.address != "" {
		im, _, err = r.dialer.fetchImage(ctx, best.address)
		if err != nil {
			return fmt.Errorf("fetching the group's log from %s: %w", best.address, err)
		}
	}
	if ctx.Err() != nil { // the probes were cut short
		return r.loop.whyEnded(ctx)
	}
	founder := r.dialer.self()
	founder.State, founder.Reason = Up, ""
	next := incarnation{f.incarnation.Number + 1, randomID()}
	im = im.commitWith(command{Kind: cmdReform, Incarnation: next, Member: founder, Survivors: survivors})
	return r.loop.do(ctx, func(n *node) {
		switch {
		case n.installing || n.Incarnation != f.incarnation: // another member was quicker
		case best.address == "":
			n.install(im, n.advance)
		default:
			n.install(im, n.replay)
		}
	})
}

// survey finds the survivors. Of two that recover at once, the one with the lower
// ID waits until the other has given way or finished.
func (r recovery) survey(ctx context.Context, f *facts) []probeResult {
	for {
		found := r.prober.probeAll(ctx, r.dialer.book.everywhere(f.seats))
		rival := func(s probeResult) bool { return s.peer.Recovering && s.peer.Node > f.self.ID }
		if !slices.ContainsFunc(found, rival) || !sleep(ctx, tickInterval) {
			return found
		}
	}
}

// install moves the node to the image of a later incarnation, on disk first.
func (n *node) install(im image, load func(image) error) {
	n.installing, n.changed = true, true
	n.giveUpLease()
	n.quorum.leaderHeard.Store(nil)
	for _, l := range n.links {
		l.close()
	}
	clear(n.links)
	n.disk.add(im.asChange(), func() error {
		if err := load(im); err != nil {
			return err
		}
		n.installing, n.recovering, n.awaited = false, false, nil
		n.finishRequests()
		return n.startRaft(im)
	})
}

// follow asks each later incarnation that turns up for its state. If
// this node has no seat in it, the refusal halts the node.
func (r recovery) follow() {
	for {
		address, ok := receive(r.loop.ctx, r.dialer.newer)
		if !ok {
			return
		}
		im, peer, err := r.dialer.fetchImage(r.loop.ctx, address)
		if err == nil {
			err = r.loop.do(r.loop.ctx, func(n *node) {
				if !n.installing && peer.Incarnation.compare(n.Incarnation) > 0 {
					n.install(imageAt(im.snapshot), n.replay)
				}
			})
		}
		if err != nil && !errors.Is(err, ErrClosed) {
			r.dialer.options.Logger.Debug("cannot follow the group's recovery", "address", address, "error", err)
		}
	}
}
