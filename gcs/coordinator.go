package gcs

import (
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
)

// coordinator is the leader's part, for one term. It grants leases and keeps the
// roster true.
//
// It never takes a member out of the view while a lease may be running. It knows
// the leases that it granted itself. Those of earlier leaders were confirmed by a
// majority before this one was elected, so they end within leaseTime of that.
type coordinator struct {
	n       *node
	watches map[NodeID]*watch
	ready   bool // everything from earlier terms has been applied
	due     bool // something has happened that act should look at

	batch      []pendingGrant // wait for the next round
	ticks      int
	startRound bool
	lastRound  uint64
	rounds     map[uint64][]pendingGrant // wait for a majority to confirm the leadership
	quietUntil time.Time                 // no leases before this

	reconfiguring bool
	nextHandover  time.Time
}

// watch is what the coordinator knows about one member.
type watch struct {
	report     renewal
	heard      time.Time
	firstHeard time.Time // in this run
	accusing   time.Time // since when its reports have named the same unreachable peers
	answered   bool      // the report has had its grant
	expires    time.Time // no lease of the member outlasts this
	changing   bool      // a command about the member is in the log, unapplied
	ban        ban
}

func (w *watch) fresh() bool { return time.Since(w.heard) < freshness }

type pendingGrant struct {
	to    NodeID
	grant grant
}

func newCoordinator(n *node) *coordinator {
	c := &coordinator{n: n, watches: map[NodeID]*watch{}, rounds: map[uint64][]pendingGrant{}}
	for _, s := range n.Seats {
		c.watch(s.ID)
	}
	n.clock.setByMedian()
	c.propose(command{Kind: cmdLead, Member: Member{ID: n.id, Boot: n.boot}})
	return c
}

func (c *coordinator) watch(id NodeID) *watch {
	if c.watches[id] == nil {
		c.watches[id] = &watch{expires: leaseHorizon()}
	}
	return c.watches[id]
}

// leaseHorizon is when a lease that was asked for by now must have run out.
func leaseHorizon() time.Time { return time.Now().Add(leaseTime + driftMargin) }

// propose reports whether the command is in the log. It is not during a handover.
func (c *coordinator) propose(cmd command) bool { return c.n.raft.Propose(cmd.encode()) == nil }

func (c *coordinator) hear(from NodeID, r renewal) {
	s := c.n.find(from)
	// A new run is judged by the whole log, which may show that its folder is an old copy.
	if r.Term != c.n.raftTerm || s == nil || r.Boot != s.Boot && (!c.ready || r.Runs.lack(s.Boot)) {
		return
	}
	w := c.watch(from)
	if r.Boot < w.report.Boot || r.Boot == w.report.Boot && r.Seq <= w.report.Seq {
		return
	}
	if r.Boot != w.report.Boot {
		w.firstHeard = time.Now()
		w.ban = ban{}
	}
	if !slices.Equal(r.Unreachable, w.report.Unreachable) {
		w.accusing = time.Now()
	}
	// A renewal with no news waits for the next tick, as its grant does anyway.
	c.due = c.due || r.Urgent || !w.fresh() || !r.repeats(w.report)
	w.report, w.heard, w.answered = r, time.Now(), false
}

// tick lets rounds coincide with the heartbeats that raft sends anyway.
func (c *coordinator) tick() {
	c.ticks++
	c.due, c.startRound = true, c.ticks%heartbeatTicks == 0
}

// stalled gives the members time to be heard again.
func (c *coordinator) stalled(stall time.Duration) {
	for _, w := range c.watches {
		w.expires = leaseHorizon()
	}
	if stall > leaseTime && len(c.n.Seats) > 1 {
		// They may have recovered the group meanwhile, and would say so at once.
		c.quietUntil = time.Now().Add(freshness / 2)
	}
}

// applied is told of each entry of this term.
func (c *coordinator) applied(result applied) {
	id := result.command.Member.ID
	switch result.command.Kind {
	case cmdMessage:
		return
	case cmdLead:
		c.ready = true
	case cmdUpdate:
		w := c.watch(id)
		w.changing = false
		if w.report.Runs.lack(result.command.Member.Boot) { // two copies of a folder were started at once
			w.report, w.heard = renewal{}, time.Time{}
		}
	case cmdAdmit:
		c.watch(id).expires = leaseHorizon()
	}
	if result.confChange != nil {
		c.reconfiguring = false
	}
	maps.DeleteFunc(c.watches, func(id NodeID, _ *watch) bool { return c.n.find(id) == nil })
	c.due = true
}

func (c *coordinator) act() {
	if !c.due {
		return
	}
	c.due = false
	if c.ready {
		c.weighComplaints()
		for _, s := range c.n.Seats {
			c.review(s.Member, c.watch(s.ID))
		}
		c.confirmLeadership()
	}
	if !c.handOver() && c.ready {
		c.reconfigure()
	}
}

// review brings one member's record up to date, or else renews its lease.
func (c *coordinator) review(m Member, w *watch) {
	if w.changing {
		return
	}
	if m.State == joining && !w.fresh() && c.n.awake.Sub(w.expires) > admissionTime {
		w.changing = c.propose(command{Kind: cmdUnseat, Member: Member{ID: m.ID}})
		return
	}
	next, deservesLease := c.judge(m, w)
	if next != m {
		w.changing = c.propose(command{Kind: cmdUpdate, Member: next})
		return
	}
	if deservesLease && !w.answered && time.Now().After(c.quietUntil) {
		w.answered, w.expires = true, later(w.expires, w.heard.Add(leaseTime+driftMargin))
		c.batch = append(c.batch, pendingGrant{m.ID, grant{Boot: m.Boot, Seq: w.report.Seq, Heard: c.n.clock.at(w.heard)}})
		c.startRound = c.startRound || w.report.Urgent
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// confirmLeadership has a majority vouch for this leader before any grant of the
// batch goes out. That takes a round of heartbeats and no disk write.
func (c *coordinator) confirmLeadership() {
	if c.startRound && len(c.batch) > 0 {
		c.lastRound++
		c.rounds[c.lastRound], c.batch = c.batch, nil
		c.n.raft.ReadIndex(binary.BigEndian.AppendUint64(nil, c.lastRound))
	}
	c.startRound = false
}

func (c *coordinator) confirmed(read raft.ReadState) {
	round := binary.BigEndian.Uint64(read.RequestCtx)
	usual := c.usualOffset()
	for _, p := range c.rounds[round] {
		p.grant.Index, p.grant.Sent, p.grant.UsualOffset = read.Index, c.n.clock.now(), usual
		c.n.send(p.to, packet{grant: &p.grant})
	}
	delete(c.rounds, round)
}

// usualOffset is how far the group's time is ahead of most members' wall clocks.
func (c *coordinator) usualOffset() time.Duration {
	offsets := []time.Duration{c.n.clock.offset()}
	for id, w := range c.watches {
		if id != c.n.id && w.fresh() {
			offsets = append(offsets, w.report.Offset)
		}
	}
	return median(offsets)
}
