package gcs

import (
	"cmp"
	"reflect"
	"slices"
	"time"
)

// renewal asks the leader for a lease and tells it how the member is doing.
type renewal struct {
	Term, Boot, Seq uint64
	Applied         uint64
	Address         string
	Version         string `json:",omitzero"`
	Versions        Versions
	Offset          time.Duration // from its wall clock to the group's time
	Runs            runs          `json:",omitzero"` // until the roster has this one
	Name            string        `json:",omitzero"`
	Urgent          bool          `json:",omitzero"` // do not wait for the next round
	Departing       bool          `json:",omitzero"` // the lease has been given up
	Unfit           string        `json:",omitzero"`
	Unreachable     []NodeID      `json:",omitzero"`
}

// repeats reports whether a renewal says the same as an earlier one.
func (r renewal) repeats(earlier renewal) bool {
	r.Seq = earlier.Seq
	return reflect.DeepEqual(r, earlier)
}

// grant answers a renewal. It is good once the log is applied up to Index.
type grant struct {
	Boot, Seq, Index uint64
	Heard, Sent      time.Time // the renewal and the grant, in the group's time
	UsualOffset      time.Duration
}

// renewals is the member's side of the lease protocol.
type renewals struct {
	due     bool
	age     int // ticks since the last one
	lastSeq uint64
	open    []openRenewal
}

type openRenewal struct {
	seq   uint64
	until time.Time // counted from the sending, so delays can only shorten a lease
	index uint64    // zero until granted
}

func (n *node) renewIfDue() {
	r := &n.renewals
	// A member that the leader cannot reach keeps quiet, so that it is put out.
	if !r.due || n.leader == 0 || n.leader != n.id && !n.quorum.heardLeaderWithin(freshness) {
		return
	}
	r.due, r.age = false, 0
	r.lastSeq++
	if !n.departing {
		r.open = append(r.open, openRenewal{seq: r.lastSeq, until: time.Now().Add(leaseTime)})
	}
	address, _ := n.dialer.book.ownAddress()
	unfit, unreachable := n.health.report()
	var earlier runs
	if n.ownSeat() == nil {
		earlier = n.identity.Runs
	}
	n.send(n.leader, packet{renewal: &renewal{
		Term: n.raftTerm, Boot: n.boot, Seq: r.lastSeq, Applied: n.index, Runs: earlier, Offset: n.clock.offset(),
		Address: address, Version: n.options.Version, Versions: n.options.Versions, Name: n.options.Name,
		Urgent: n.loop.lease.remaining() < leaseTime*3/4, Departing: n.departing,
		Unfit: cmp.Or(unfit, n.disk.trouble()), Unreachable: unreachable,
	}})
}

func (n *node) granted(g grant) {
	for i, r := range n.renewals.open {
		if r.seq == g.Seq && g.Boot == n.boot {
			n.renewals.open[i].index = g.Index
			n.clock.follow(g, r.until.Add(-leaseTime))
		}
	}
}

// applyGrants turns grants into the lease as soon as the log allows.
func (n *node) applyGrants() {
	self := n.ownSeat()
	up := self != nil && self.State == Up
	if !up {
		n.loop.lease.end()
	}
	now := time.Now()
	n.renewals.open = slices.DeleteFunc(n.renewals.open, func(r openRenewal) bool {
		ripe := r.index != 0 && r.index <= n.index
		if ripe && up {
			n.loop.lease.extend(r.until)
			n.changed = n.changed || !n.leased || n.excused != nil
			n.leased, n.excused = true, nil
		}
		return ripe || now.After(r.until)
	})
}

// giveUpLease also voids the grants that are on their way.
func (n *node) giveUpLease() {
	n.renewals.open, n.renewals.due = nil, true
	n.loop.lease.end()
}
