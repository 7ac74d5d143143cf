package storage

import (
	"context"

	"crawler/scheduler/weburl"
)

// maxUnsynced bounds the memory of records that wait for the disk.
const maxUnsynced = 32 << 20

// Sync puts all records on disk. The store does that by itself within commitGap.
func (s *Store) Sync() error {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	type mark struct {
		slot weburl.Slot
		head Seq
		cuts int
	}
	var marks []mark
	s.mu.Lock()
	dirty, size, err := s.dirty, s.unsynced, s.broken()
	for slot := range dirty.All() {
		marks = append(marks, mark{slot, s.copies[slot].Head, s.copies[slot].cuts})
	}
	s.dirty = SlotSet{}
	s.mu.Unlock()

	if err == nil {
		err = s.journal.Commit()
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.dirty.Merge(dirty)
		return err
	}
	for _, m := range marks {
		if c := &s.copies[m.slot]; c.cuts == m.cuts {
			c.synced = m.head
		}
	}
	s.unsynced -= size
	if s.unsynced > 0 {
		s.syncDue.Raise(SlotSet{})
	}
	if s.foldIsDue() {
		s.foldDue.Raise(SlotSet{})
	}
	s.announce(s.onSync, dirty)
	return nil
}

// CommitPoint is a slot's new commit point.
type CommitPoint struct {
	Slot weburl.Slot
	Seq  Seq
}

// Commit records that every in-sync copy has synced the slots up to these points.
func (s *Store) Commit(points []CommitPoint) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var moved SlotSet
	for _, p := range points {
		if c := &s.copies[p.Slot]; min(p.Seq, c.Head) > c.committed {
			c.committed = min(p.Seq, c.Head)
			moved.Add(p.Slot)
		}
	}
	if !moved.Empty() {
		s.announce(s.onCommit, moved)
	}
}

// OnSync raises signal with the slots whose Synced mark moves.
func (s *Store) OnSync(signal *Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onSync = append(s.onSync, signal)
}

// OnCommit raises signal with the slots whose Committed mark moves.
func (s *Store) OnCommit(signal *Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onCommit = append(s.onCommit, signal)
}

func (s *Store) announce(signals []*Signal, slots SlotSet) {
	for _, signal := range signals {
		signal.Raise(slots)
	}
	close(s.progressed)
	s.progressed = make(chan struct{})
}

// Progressed returns a channel that is closed when any mark next moves.
func (s *Store) Progressed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.progressed
}

// AwaitRoom holds a writer back while the disk is too far behind.
func (s *Store) AwaitRoom(ctx context.Context) error {
	for {
		s.mu.Lock()
		room, progressed := s.unsynced < maxUnsynced && s.index.Unflushed() < 2*s.options.FlushAt, s.progressed
		s.mu.Unlock()
		if room {
			return nil
		}
		s.hurry.Raise(SlotSet{})
		s.foldDue.Raise(SlotSet{}) // truncating fills the index with no record that a sync would notice
		select {
		case <-progressed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
