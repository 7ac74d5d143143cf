package gcs

import (
	"fmt"
	"slices"

	"go.etcd.io/raft/v3/confchange"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
	"google.golang.org/protobuf/proto"
)

// machine turns the log into a roster and calls to the application. It has no
// clock and does no I/O, so a folder can be replayed without running raft.
type machine struct {
	roster
	app         Application
	conf        *pb.ConfState
	index, term uint64 // of the last applied entry
}

// applied says what an entry turned out to be.
type applied struct {
	command    command
	confChange *pb.ConfChangeV2
}

func (m *machine) snapshot() *pb.Snapshot {
	return &pb.Snapshot{
		Data:     joinHeader(m.roster, m.app.Snapshot()),
		Metadata: &pb.SnapshotMetadata{ConfState: proto.CloneOf(m.conf), Index: new(m.index), Term: new(m.term)},
	}
}

func (m *machine) restore(s *pb.Snapshot) error {
	var r roster
	state, err := splitHeader(s.GetData(), &r)
	if err != nil {
		return fmt.Errorf("reading the group's snapshot: %w", unknown(err))
	}
	meta := s.GetMetadata()
	m.roster, m.index, m.term = r, meta.GetIndex(), meta.GetTerm()
	m.conf = pb.EnsureConfState(proto.CloneOf(meta.GetConfState()))
	if err := m.app.Restore(state, m.view()); err != nil {
		return fmt.Errorf("reading the group's snapshot: %w", unknown(err))
	}
	return nil
}

// unknown explains a failure to understand what has passed its checksum.
func unknown(err error) error {
	return fmt.Errorf("%w: this program does not know what another member wrote (%w); upgrade it", ErrVersion, err)
}

// replay brings the machine to the image's commit point.
func (m *machine) replay(im image) error {
	if err := m.restore(im.snapshot); err != nil {
		return err
	}
	return m.advance(im)
}

// advance is replay for a machine that is at the image's snapshot already.
func (m *machine) advance(im image) error {
	for _, e := range im.entries {
		if e.GetIndex() > im.hard.GetCommit() {
			break
		}
		if _, err := m.apply(e); err != nil {
			return err
		}
	}
	return nil
}

func (m *machine) apply(e *pb.Entry) (result applied, err error) {
	m.index, m.term = e.GetIndex(), e.GetTerm()
	before := m.view()
	switch {
	case e.GetType() == pb.EntryConfChangeV2:
		result.confChange = &pb.ConfChangeV2{}
		err = proto.Unmarshal(e.GetData(), result.confChange)
		if err == nil {
			err = m.reconfigure(result.confChange)
		}
	case len(e.GetData()) > 0:
		result.command, err = decodeCommand(e.GetData())
		if err == nil {
			err = m.execute(result.command)
		}
	}
	if err != nil {
		return result, fmt.Errorf("applying entry %d of the group's log: %w", m.index, unknown(err))
	}
	if !m.view().equal(before) {
		m.ViewID++
		m.app.ViewChanged(m.view())
	}
	return result, nil
}

func (m *machine) execute(c command) error {
	if c.From != 0 {
		if sender := m.find(c.From); sender == nil || !sender.accept(c) {
			return nil
		}
	}
	switch c.Kind {
	case cmdMessage:
		if checker, checks := m.app.(Checker); checks {
			if err := checker.Check(c.payload); err != nil {
				return err
			}
		}
		m.app.Deliver(c.From, c.payload)
	case cmdAdmit:
		m.admit(c.Member, c.ExactName)
	case cmdUnseat:
		// A member that is up may hold a lease, and the leader runs the group.
		if s := m.find(c.Member.ID); s != nil && s.State != Up && s.ID != m.Leader {
			m.unseat(s.ID)
		}
	case cmdLead:
		m.lead(c.Member, m.index)
	case cmdUpdate:
		m.update(c.Member)
	case cmdReform:
		m.reform(c.Incarnation, c.Member, c.Survivors)
		conf := &pb.ConfState{Voters: []NodeID{c.Member.ID}}
		for _, s := range m.Seats {
			if s.ID != c.Member.ID {
				conf.Learners = append(conf.Learners, s.ID)
			}
		}
		m.setConf(pb.EnsureConfState(conf))
	default:
		return fmt.Errorf("the command %q", c.Kind)
	}
	m.raiseVersion()
	return nil
}

// reconfigure computes the configuration that raft will derive from a change.
func (m *machine) reconfigure(change *pb.ConfChangeV2) (err error) {
	c := confchange.Changer{Tracker: tracker.MakeProgressTracker(1, 0), LastIndex: m.index}
	c.Tracker.Config, c.Tracker.Progress, err = confchange.Restore(c, m.conf)
	if err != nil {
		return err
	}
	if change.LeaveJoint() {
		c.Tracker.Config, _, err = c.LeaveJoint()
	} else if autoLeave, joint := change.EnterJoint(); joint {
		c.Tracker.Config, _, err = c.EnterJoint(autoLeave, change.Changes...)
	} else {
		c.Tracker.Config, _, err = c.Simple(change.Changes...)
	}
	if err == nil {
		m.setConf(c.Tracker.ConfState())
	}
	return err
}

func (m *machine) setConf(conf *pb.ConfState) {
	m.conf, m.ConfIndex = conf, m.index
	for _, s := range m.Seats {
		s.Voter = slices.Contains(conf.Voters, s.ID)
	}
}

func (m *machine) joint() bool { return len(m.conf.VotersOutgoing) > 0 }

// votes reports whether a node counts towards a majority, old or new.
func (m *machine) votes(id NodeID) bool {
	return slices.Contains(m.conf.Voters, id) || slices.Contains(m.conf.VotersOutgoing, id)
}

func (m *machine) soleVoter(id NodeID) bool {
	return !m.joint() && slices.Equal(m.conf.Voters, []NodeID{id})
}

// dismissed lists the former members whose vote is no longer needed.
func (m *machine) dismissed() []NodeID {
	return slices.DeleteFunc(slices.Clone(m.Removed), m.votes)
}

// noApplication stands in where only the roster is of interest.
type noApplication struct{}

func (noApplication) Deliver(NodeID, []byte)     {}
func (noApplication) ViewChanged(View)           {}
func (noApplication) Snapshot() []byte           { return nil }
func (noApplication) Restore([]byte, View) error { return nil }
