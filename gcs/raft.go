package gcs

import (
	"errors"
	"log/slog"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

const (
	// The log is replaced by a snapshot once it has outgrown both this size and
	// the last snapshot. Each entry counts for entryOverhead more than its data.
	compactionSize = 512 << 10
	entryOverhead  = 256

	// With so many writes waiting, the node stops accepting entries.
	maxDiskBacklog = 1024
)

// raftLog is the durable part of the log, as raft reads it.
type raftLog struct {
	*raft.MemoryStorage
	state *machine

	snapshotIndex uint64 // of the newest snapshot that is on disk or on its way there
	snapshotSize  int
	growth        int // applied since then
}

// InitialState reports the configuration that the replay arrived at.
func (l *raftLog) InitialState() (*pb.HardState, *pb.ConfState, error) {
	hard, _, err := l.MemoryStorage.InitialState()
	return hard, l.state.conf, err
}

// Snapshot takes a fresh one, because a node rejects any that does not list it.
func (l *raftLog) Snapshot() (*pb.Snapshot, error) { return l.state.snapshot(), nil }

func (l *raftLog) noteSnapshot(s *pb.Snapshot) {
	l.snapshotIndex, l.snapshotSize, l.growth = s.GetMetadata().GetIndex(), len(s.GetData()), 0
}

// reset empties the log. The snapshot's data is on disk and is not needed here.
func (l *raftLog) reset(s *pb.Snapshot) error {
	return l.ApplySnapshot(&pb.Snapshot{Metadata: s.GetMetadata()})
}

// startRaft runs raft on an image that the machine has replayed.
func (n *node) startRaft(im image) (err error) {
	n.log = &raftLog{MemoryStorage: raft.NewMemoryStorage(), state: &n.machine}
	n.log.noteSnapshot(im.snapshot)
	for _, e := range im.entries {
		n.log.growth += len(e.GetData()) + entryOverhead
	}
	if err := errors.Join(n.log.reset(im.snapshot), n.log.Append(im.entries), n.log.SetHardState(im.hard)); err != nil {
		return err
	}
	n.raft, err = raft.NewRawNode(&raft.Config{
		ID: n.id, Storage: n.log, Applied: n.index,
		ElectionTick: electionTicks, HeartbeatTick: heartbeatTicks,
		MaxSizePerMsg: 1 << 20, MaxInflightMsgs: 64, MaxInflightBytes: 8 << 20,
		AsyncStorageWrites: true, PreVote: true, CheckQuorum: true, StepDownOnRemoval: true,
		Logger: &raft.DefaultLogger{Logger: slog.NewLogLogger(n.options.Logger.Handler(), slog.LevelDebug)},
	})
	if err != nil {
		return err
	}
	n.leader, n.raftTerm, n.coordinating, n.changed = 0, im.hard.GetTerm(), nil, true
	n.publish()
	if n.soleVoter(n.id) {
		return n.raft.Campaign()
	}
	return nil
}

func (n *node) step(m *pb.Message) {
	kind := m.GetType()
	if kind == pb.MsgHeartbeat || kind == pb.MsgApp || kind == pb.MsgSnap {
		if m.GetTerm() >= n.raftTerm {
			n.quorum.hearLeader()
			// Sent together with the answer, a renewal wakes the leader no further time.
			n.renewals.due = n.renewals.due || kind == pb.MsgHeartbeat && n.renewals.age > 0
		}
		if last, _ := n.log.LastIndex(); kind == pb.MsgHeartbeat && m.GetCommit() > last {
			n.loop.halt(n.options.oldCopy("the coordinator's count of the entries that it once had"))
			return
		}
		if kind != pb.MsgHeartbeat && len(n.disk.waiting) > maxDiskBacklog {
			return
		}
	}
	_ = n.raft.Step(m) // what raft turns down is as good as lost on the way
}

func (n *node) handle(ready raft.Ready) {
	if status := n.raft.BasicStatus(); status.Lead != n.leader || status.GetTerm() != n.raftTerm {
		n.leader, n.raftTerm, n.coordinating = status.Lead, status.GetTerm(), nil
		n.renewals.due = true
		n.requests.retryAll()
		if n.leader == n.id {
			n.quorum.hearLeader()
			n.coordinating = newCoordinator(n)
		}
	}
	for _, m := range ready.Messages {
		switch m.GetType() {
		case pb.MsgStorageAppend:
			n.persist(m)
		case pb.MsgStorageApply:
			// Entries wait for the commit index to be durable, so that a restart
			// never takes back what the application has seen.
			n.disk.add(change{}, func() error { return n.applyEntries(m) })
		default:
			n.forward(m)
		}
	}
	for _, read := range ready.ReadStates {
		if n.coordinating != nil {
			n.coordinating.confirmed(read)
		}
	}
}

func (n *node) forward(messages ...*pb.Message) {
	for _, m := range messages {
		n.send(m.GetTo(), packet{raft: m})
		if m.GetType() == pb.MsgSnap {
			// If it gets lost, the append that follows it is rejected and it is sent again.
			n.raft.ReportSnapshot(m.GetTo(), raft.SnapshotFinish)
		}
	}
}

// respond delivers the messages that were waiting for the disk.
func (n *node) respond(to *pb.Message) {
	for _, m := range to.GetResponses() {
		if m.GetTo() == n.id {
			_ = n.raft.Step(m) // fails only for a node that has lost its seat
		} else if !n.frozen() {
			n.forward(m)
		}
	}
}

func (n *node) persist(m *pb.Message) {
	c := change{entries: m.GetEntries()}
	if m.GetTerm() != 0 {
		c.hard = &pb.HardState{Term: m.Term, Vote: m.Vote, Commit: m.Commit}
	}
	if !raft.IsEmptySnap(m.GetSnapshot()) {
		c.snapshot, c.clearLog = m.GetSnapshot(), true
		n.log.noteSnapshot(c.snapshot)
	}
	n.disk.add(c, func() error {
		if c.snapshot != nil {
			if err := errors.Join(n.log.reset(c.snapshot), n.restore(c.snapshot)); err != nil {
				return err
			}
			n.rosterChanged()
			n.finishRequests()
		}
		if err := n.log.Append(c.entries); err != nil {
			return err
		}
		n.respond(m)
		return nil
	})
}

func (n *node) applyEntries(m *pb.Message) error {
	for _, e := range m.GetEntries() {
		result, err := n.apply(e)
		if err != nil {
			return err
		}
		n.log.growth += len(e.GetData()) + entryOverhead
		// Raft takes its configuration from a snapshot as soon as that arrives.
		if result.confChange != nil && n.index > n.log.snapshotIndex {
			n.raft.ApplyConfChange(result.confChange)
		}
		if result.command.Kind != cmdMessage {
			n.rosterChanged()
		}
		if n.coordinating != nil && n.term == n.raftTerm {
			n.coordinating.applied(result)
		}
	}
	n.changed = true // greetings say how far the log is applied
	n.respond(m)
	n.finishRequests()
	n.compact()
	return nil
}

func (n *node) rosterChanged() { n.changed, n.renewals.due = true, true }

// compact replaces the log on disk by a snapshot. Memory keeps the entries since
// the snapshot before, for members that are only a little behind.
func (n *node) compact() {
	previous := n.log.snapshotIndex
	if n.log.growth < max(compactionSize, n.log.snapshotSize) || n.index <= previous || n.frozen() {
		return
	}
	s := n.snapshot()
	n.log.noteSnapshot(s)
	n.disk.add(change{snapshot: s}, func() error {
		if err := n.log.Compact(previous); !errors.Is(err, raft.ErrCompacted) {
			return err
		}
		return nil
	})
}
