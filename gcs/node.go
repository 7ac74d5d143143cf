package gcs

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"crawler/gcs/transport"

	"go.etcd.io/raft/v3"
)

// node is the state that belongs to the loop: one goroutine that never waits
// for the disk or the network.
type node struct {
	options *Options
	loop    *loop
	dialer  *dialer
	quorum  *quorum
	health  *health
	clock   *Clock

	identity identity
	id, boot uint64 // as in identity
	store    *store // written through disk while the loop runs
	machine

	raft         *raft.RawNode
	log          *raftLog
	disk         *diskQueue
	links        map[route]*link
	leader       NodeID
	raftTerm     uint64
	coordinating *coordinator // nil unless this node leads

	requests requests
	renewals renewals
	waiters  []waiter
	awaited  []NodeID // must answer before this node takes part in raft
	excused  []NodeID

	ticks      int
	awake      time.Time // when the loop last came round
	leased     bool      // at some time in this run
	departing  bool      // Stop or Leave is under way
	recovering bool      // Reset is under way
	installing bool      // a new incarnation is being written
	changed    bool      // the facts are out of date
}

type waiter struct {
	ctx       context.Context
	condition func(*node) bool
	done      chan struct{}
}

func newNode(g *Group, id identity, app Application) *node {
	return &node{
		options: &g.options, loop: g.loop, dialer: g.dialer, quorum: g.quorum, health: &g.health, clock: &g.clock,
		identity: id, id: id.Node, boot: id.Boot, machine: machine{app: app},
		disk: newDiskQueue(), links: map[route]*link{}, awake: time.Now(),
	}
}

func (n *node) run() {
	// Nodes that start together should not time out together.
	timer := time.NewTimer(rand.N(tickInterval))
	defer timer.Stop()
	for n.loop.ctx.Err() == nil {
		n.process()
		select {
		case <-timer.C:
			timer.Reset(tickInterval)
			n.tick()
		case work := <-n.loop.inbox:
			work(n)
			for range len(n.loop.inbox) {
				(<-n.loop.inbox)(n)
			}
		case result := <-n.disk.results:
			n.written(result)
		case <-n.loop.ctx.Done():
		}
	}
}

// close frees the folder once the loop has ended. If the membership has ended too, it records that first.
func (n *node) close(cause error) {
	defer n.store.db.Close()
	if errors.Is(cause, ErrLeft) || errors.Is(cause, ErrRemoved) || errors.Is(cause, ErrSuperseded) {
		n.identity.Ended = transport.Refuse(cause)
		if err := n.store.write(change{identity: &n.identity}); err != nil {
			n.options.Logger.Warn("cannot record the end of the membership", "error", err)
		}
	}
}

// frozen reports whether the node has withdrawn from its incarnation's raft.
func (n *node) frozen() bool { return n.recovering || n.installing }

func (n *node) inRaft() bool { return !n.frozen() && len(n.awaited) == 0 }

// process does all that follows from the last event.
func (n *node) process() {
	n.allowForStall()
	for again := n.inRaft(); again; again = n.raft.HasReady() {
		for n.raft.HasReady() {
			n.handle(n.raft.Ready())
		}
		n.renewIfDue()
		n.proposeRequests()
		if n.coordinating != nil {
			n.coordinating.act()
		}
	}
	n.disk.flush()
	n.publish()
	n.applyGrants()
	n.waiters = slices.DeleteFunc(n.waiters, func(w waiter) bool {
		if w.ctx.Err() == nil && !w.condition(n) {
			return false
		}
		if w.ctx.Err() == nil {
			close(w.done)
		}
		return true
	})
}

// allowForStall notices that this process was frozen or starved, so that it does
// not blame its peers or its disk for the silence.
func (n *node) allowForStall() {
	now := time.Now()
	stall := now.Sub(n.awake)
	n.awake = now
	if stall < freshness/2 {
		return
	}
	n.disk.since = now
	if n.coordinating != nil {
		n.coordinating.stalled(stall)
	}
}

func (n *node) tick() {
	n.ticks++
	if n.disk.trouble() != n.loop.facts().diskTrouble {
		n.changed = true
	}
	n.clock.tick()
	if n.clock.unsaved() {
		n.saveClock()
	}
	if !n.inRaft() {
		return
	}
	n.raft.Tick()
	n.renewals.age++
	if n.renewals.age >= renewalTicks || !n.loop.lease.held() {
		n.renewals.due = true
	}
	if n.coordinating != nil {
		n.quorum.hearLeader()
		n.coordinating.tick()
	}
	if n.ticks%linkTicks == 0 {
		n.maintainLinks()
	}
}

func (n *node) written(result error) {
	if result != nil && n.disk.failure == nil {
		n.options.Logger.Error("cannot write the group's log; trying again until it works", "error", result)
	}
	for _, j := range n.disk.finish(result) {
		if err := j.then(); err != nil {
			n.loop.halt(err)
			return
		}
	}
}

// ownSeat returns this node's seat if the roster knows of this run.
func (n *node) ownSeat() *seat {
	if s := n.find(n.id); s != nil && s.Boot == n.boot {
		return s
	}
	return nil
}
