package storage

import (
	"sync"

	"crawler/scheduler/weburl"
	"crawler/storage/journal"
)

// Marks are how far a slot's log has come, with Head >= Synced >= Committed.
//
// The owner decides on Head. Only synced records go to backups. Committed is what every in-sync
// copy has synced: nothing past it is acknowledged, sent to another slot or shown to a user.
type Marks struct{ Head, Synced, Committed Seq }

// marks keeps the Marks of all slots, and syncs the journal. They are kept apart
// from the copies, so that a sync never waits for a slot that is reading the disk.
type marks struct {
	journal        *journal.Journal
	faults         *faults
	syncDue, hurry *Signal
	syncing        sync.Mutex // is held during a sync, and taken before mu

	mu               sync.Mutex
	slots            [weburl.Slots]slotMarks
	dirty            weburl.SlotSet // have unsynced records
	unsynced         int            // bytes
	progressed       chan struct{}  // closed and replaced when a mark moves or a flush ends
	onSync, onCommit []*Signal
}

type slotMarks struct {
	Marks
	truncations int
}

func newMarks(j *journal.Journal, f *faults) *marks {
	return &marks{journal: j, faults: f, syncDue: NewSignal(), hurry: NewSignal(), progressed: make(chan struct{})}
}

// Marks returns a slot's marks.
func (s *Store) Marks(slot weburl.Slot) Marks { return s.marks.of(slot).Marks }

// Truncations counts the times that a copy was truncated. A read that spans one of them is incomplete.
func (s *Store) Truncations(slot weburl.Slot) int { return s.marks.of(slot).truncations }

// Sync puts all records on disk. The store does that by itself within syncGap.
func (s *Store) Sync() error { return s.marks.sync() }

// CommitPoint is a slot's new commit point.
type CommitPoint struct {
	Slot weburl.Slot
	Seq  Seq
}

// Commit records that every in-sync copy has synced the slots up to these points.
func (s *Store) Commit(points []CommitPoint) { s.marks.commit(points) }

// OnSync raises signal with the slots whose Synced mark moves.
func (s *Store) OnSync(signal *Signal) { s.marks.subscribe(&s.marks.onSync, signal) }

// OnCommit raises signal with the slots whose Committed mark moves.
func (s *Store) OnCommit(signal *Signal) { s.marks.subscribe(&s.marks.onCommit, signal) }

// Progressed returns a channel that is closed when any mark next moves.
func (s *Store) Progressed() <-chan struct{} {
	progressed, _ := s.marks.progress()
	return progressed
}

func (m *marks) of(slot weburl.Slot) slotMarks {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.slots[slot]
}

func (m *marks) progress() (progressed <-chan struct{}, unsynced int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.progressed, m.unsynced
}

func (m *marks) subscribe(signals *[]*Signal, signal *Signal) {
	m.mu.Lock()
	defer m.mu.Unlock()
	*signals = append(*signals, signal)
}

// wrote notes that a record waits for the disk, and where it leaves the head.
func (m *marks) wrote(slot weburl.Slot, head Seq, size int, truncates bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	at := &m.slots[slot]
	at.Marks = Marks{head, min(at.Synced, head), min(at.Committed, head)}
	if truncates {
		at.truncations++
	}
	if m.unsynced == 0 {
		m.syncDue.Wake()
	}
	m.unsynced += size
	m.dirty.Add(slot)
}

func (m *marks) sync() error {
	m.syncing.Lock()
	defer m.syncing.Unlock()
	m.mu.Lock()
	dirty, size, before := m.dirty, m.unsynced, m.slots
	m.dirty = weburl.SlotSet{}
	m.mu.Unlock()

	err := m.faults.broken()
	if err == nil {
		err = m.journal.Commit()
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil {
		m.dirty.Merge(dirty)
		return err
	}
	for slot := range dirty.All() {
		if at := &m.slots[slot]; at.truncations == before[slot].truncations {
			at.Synced = before[slot].Head
		}
	}
	m.unsynced -= size
	if m.unsynced > 0 {
		m.syncDue.Wake()
	}
	m.announce(m.onSync, dirty)
	return nil
}

func (m *marks) commit(points []CommitPoint) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var moved weburl.SlotSet
	for _, p := range points {
		if at := &m.slots[p.Slot]; min(p.Seq, at.Head) > at.Committed {
			at.Committed = min(p.Seq, at.Head)
			moved.Add(p.Slot)
		}
	}
	if !moved.Empty() {
		m.announce(m.onCommit, moved)
	}
}

// flushed wakes the writers that wait for room in the index.
func (m *marks) flushed() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.announce(nil, weburl.SlotSet{})
}

// announce is called with m.mu held.
func (m *marks) announce(signals []*Signal, slots weburl.SlotSet) {
	for _, signal := range signals {
		signal.Raise(slots)
	}
	close(m.progressed)
	m.progressed = make(chan struct{})
}
