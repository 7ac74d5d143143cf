package gcs

import (
	"cmp"
	"slices"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
)

const (
	maxVoters = 5
	// handoverPause leaves time for proposals between attempts, which block them.
	handoverPause = 2 * electionTicks * tickInterval
)

// candidate is a member that has not stopped and is not about to.
type candidate struct {
	id                        NodeID
	up, useful, leader, voter bool
}

// chooseVoters returns the largest odd number of candidates of which a majority
// is up, or none if nobody is. Among equals it changes as little as it can.
func chooseVoters(candidates []candidate) (voters []NodeID) {
	first := func(a, b bool) int {
		switch {
		case a == b:
			return 0
		case a:
			return -1
		}
		return 1
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(first(a.up, b.up), first(a.useful, b.useful), first(a.leader, b.leader), first(a.voter, b.voter))
	})
	count := min(len(candidates), maxVoters)
	for count > 0 && (count%2 == 0 || !candidates[count/2].up) {
		count--
	}
	for _, c := range candidates[:count] {
		voters = append(voters, c.id)
	}
	return voters
}

// wantedVoters returns the voters to change to now, which may be the present ones.
func (c *coordinator) wantedVoters() []NodeID {
	n := c.n
	var candidates []candidate
	for _, s := range n.Seats {
		if (s.State == Up || s.State == Down) && !c.watch(s.ID).report.Departing {
			candidates = append(candidates, candidate{s.ID, s.State == Up, c.useful(s.Member), s.ID == n.id, s.Voter})
		}
	}
	voters := chooseVoters(candidates)
	if len(voters) == 0 {
		return []NodeID{n.id}
	}
	// From the change on, nothing commits without a majority of the new voters.
	if able := slices.DeleteFunc(slices.Clone(voters), func(id NodeID) bool { return !c.inStep(id) }); len(able) <= len(voters)/2 {
		return n.conf.Voters
	}
	return voters
}

// inStep reports whether a member is alive and knows the present configuration.
func (c *coordinator) inStep(id NodeID) bool {
	w := c.watches[id]
	return w != nil && w.fresh() && w.report.Applied >= c.n.ConfIndex
}

// reconfigure takes raft's configuration one step towards the roster.
func (c *coordinator) reconfigure() {
	n := c.n
	if c.reconfiguring {
		return
	}
	change := &pb.ConfChangeV2{} // as it stands, this ends a joint configuration
	if !n.joint() {
		change = confChange(n.conf, c.wantedVoters(), n.Seats)
		if len(change.Changes) == 0 {
			return
		}
	} else if !slices.Contains(n.conf.Voters, n.id) {
		return // that is for the next leader to do
	}
	c.reconfiguring = n.raft.ProposeConfChange(change) == nil
}

// confChange returns the change that leaves the given voters, and every other
// seat as a learner.
func confChange(conf *pb.ConfState, voters []NodeID, seats []*seat) *pb.ConfChangeV2 {
	change := &pb.ConfChangeV2{}
	add := func(kind pb.ConfChangeType, id NodeID) {
		change.Changes = append(change.Changes, &pb.ConfChangeSingle{Type: kind.Enum(), NodeId: new(id)})
		// Leaving the joint state by hand lets the leadership move while in it.
		if len(change.Changes) > 1 || kind == pb.ConfChangeAddNode || slices.Contains(conf.Voters, id) {
			change.Transition = pb.ConfChangeTransitionJointExplicit.Enum()
		}
	}
	wanted := slices.Clone(voters)
	for _, id := range voters {
		if !slices.Contains(conf.Voters, id) {
			add(pb.ConfChangeAddNode, id)
		}
	}
	for _, s := range seats {
		if !slices.Contains(voters, s.ID) && !slices.Contains(conf.Learners, s.ID) {
			add(pb.ConfChangeAddLearnerNode, s.ID)
		}
		wanted = append(wanted, s.ID)
	}
	for _, id := range slices.Concat(conf.Voters, conf.Learners) {
		if !slices.Contains(wanted, id) {
			add(pb.ConfChangeRemoveNode, id)
		}
	}
	return change
}

// handOver passes the leadership on if this node should not have it and a voter
// can take it. It reports whether it has begun to.
func (c *coordinator) handOver() bool {
	n := c.n
	own := c.watch(n.id).report
	outvoted := !slices.Contains(n.conf.Voters, n.id)
	unwilling := own.Departing || own.Unfit != "" || n.find(n.id) == nil
	if !outvoted && !unwilling || c.reconfiguring && own.Unfit == "" || time.Now().Before(c.nextHandover) {
		return false
	}
	var heir NodeID
	for _, s := range slices.Backward(n.Seats) {
		if s.ID == n.id || !s.Voter || !c.inStep(s.ID) {
			continue
		}
		if c.useful(s.Member) || heir == 0 && (outvoted || own.Departing && c.staying(s.Member)) {
			heir = s.ID
		}
	}
	if heir != 0 {
		c.nextHandover = time.Now().Add(handoverPause)
		n.raft.TransferLeader(heir)
	}
	return heir != 0
}
