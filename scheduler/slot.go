package scheduler

import (
	"time"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

// maxLead is how far fetching may run ahead of a slot's commit point, and so
// about what a crash repeats.
const maxLead = 500 * time.Millisecond

// longGap is more time than a handover takes from the seal to the next owner.
const longGap = 5 * time.Second

type phase uint8

const (
	working  phase = iota
	draining       // starts no task, but still records
	sealed         // records nothing more in this epoch
)

// slot is the frontier's part of a slot, for one epoch.
type slot struct {
	id    weburl.Slot
	epoch storage.Epoch
	phase phase
	hosts map[string]*host
	open  int

	openedAt time.Time
	// inherited says that an earlier owner may have made requests.
	inherited bool
	sealedAt  time.Time // the stamp of the epoch just before this one, or zero
	// relinkUpTo is the last record written under rules older than the present ones.
	relinkUpTo storage.Seq

	scan   scan
	parked []*host // wait for the commit point or the allowance

	leadSeq   storage.Seq // an uncommitted record, and when it was written
	leadSince time.Time

	allowance allowance
}

// OpenSlot starts work on a slot that this node has come to own.
func (f *Frontier) OpenSlot(id weburl.Slot, epoch storage.Epoch, now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	summary := f.store.Summary(id)
	s := &slot{id: id, epoch: epoch, hosts: map[string]*host{}, openedAt: now, inherited: epoch > 1, relinkUpTo: summary.Head}
	if summary.LastEpoch()+1 == epoch {
		s.sealedAt = summary.SealedAt
	}
	if summary.Head > 0 { // a backup may have more of the log, if this copy has lost its end
		s.leadSeq, s.leadSince = summary.Head, now.Add(-2*maxLead)
	}
	f.slots[id] = s
	if summary.Queued > 0 {
		f.leaveOnDisk(s, now)
	}
	f.Stale.Raise(storage.Only(id))
	f.NeedsQuota.Raise(storage.SlotSet{})
}

// CloseSlot ends work on a slot at once. What its open tasks report is dropped.
func (f *Frontier) CloseSlot(id weburl.Slot) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if s := f.slots[id]; s != nil {
		f.stopTasks(s)
		s.phase, f.slots[id] = sealed, nil
	}
}

func (f *Frontier) stopTasks(s *slot) {
	s.phase, s.parked = max(s.phase, draining), nil
	f.onDisk.Remove(s.id)
	for _, h := range s.hosts {
		f.forget(h)
	}
}

// Seal stops new tasks for a slot. Once the last has ended it writes the seal,
// which must be committed before the slot changes hands.
func (f *Frontier) Seal(id weburl.Slot, now time.Time) (done bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.slots[id]
	if s == nil {
		return false
	}
	f.stopTasks(s)
	if s.open > 0 {
		return false
	}
	if s.phase != sealed {
		// An owner whose hosts may still be waiting out a takeover, or a gap that only a wall clock vouches for, has no times to pass on.
		if s.inherited && f.clock.Stamp(s.openedAt).Sub(s.sealedAt) > longGap && now.Sub(s.openedAt) < max(f.policy.Delay, maxBackoff) {
			f.record(s, &storage.Change{}, now)
		} else {
			f.record(s, &storage.Change{SealedAt: f.clock.Stamp(now)}, now)
		}
		s.phase = sealed
	}
	return true
}

// writable returns the slot if this node may still record in it.
func (f *Frontier) writable(id weburl.Slot, epoch storage.Epoch) *slot {
	if s := f.slots[id]; s != nil && s.phase != sealed && (epoch == s.epoch || epoch == AnyEpoch) {
		return s
	}
	return nil
}

// AnyEpoch stands for the epoch in which a slot is open now.
const AnyEpoch storage.Epoch = 0

// Epoch is the epoch in which a slot is open and not sealed, or 0.
func (f *Frontier) Epoch(id weburl.Slot) storage.Epoch {
	f.mu.Lock()
	defer f.mu.Unlock()
	if s := f.writable(id, AnyEpoch); s != nil {
		return s.epoch
	}
	return 0
}

// record appends a change, and wakes the hosts for which it queues URLs.
func (f *Frontier) record(s *slot, change *storage.Change, now time.Time) storage.Seq {
	f.clock.stampState(change)
	seq := f.store.Append(s.id, s.epoch, change)
	if s.leadSince.IsZero() {
		s.leadSeq, s.leadSince = seq, now
	}
	for i := range change.Entries {
		if e := &change.Entries[i]; e.State == storage.Queued {
			f.queued(s, e, now)
		} else if e.Flags&storage.Stale != 0 {
			f.Stale.Raise(storage.Only(s.id))
		}
	}
	return seq
}

// tooFarAhead reports whether a slot must wait for its commit point.
func (f *Frontier) tooFarAhead(s *slot, now time.Time) bool {
	if s.leadSince.IsZero() {
		return false
	}
	switch marks := f.store.Marks(s.id); {
	case marks.Committed == marks.Head:
		s.leadSince = time.Time{}
	case marks.Committed >= s.leadSeq:
		s.leadSeq, s.leadSince = marks.Head, now
	default:
		return now.Sub(s.leadSince) > maxLead
	}
	return false
}

func (f *Frontier) park(h *host) {
	h.place = parked
	h.slot.parked = append(h.slot.parked, h)
}

func (f *Frontier) unpark(s *slot) {
	for _, h := range s.parked {
		f.wake(h)
	}
	s.parked = s.parked[:0]
}

// Committed tells the frontier that the commit points of these slots have moved.
func (f *Frontier) Committed(slots storage.SlotSet) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for id := range slots.All() {
		if s := f.slots[id]; s != nil {
			f.unpark(s)
		}
	}
}

// RelinkUpTo returns a slot's Epoch, the policy, and the last record whose links may have been judged by an older one.
func (f *Frontier) RelinkUpTo(id weburl.Slot) (storage.Epoch, storage.Seq, *Policy) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if s := f.writable(id, AnyEpoch); s != nil {
		return s.epoch, s.relinkUpTo, f.policy
	}
	return 0, 0, nil
}

// Fetching reports whether a slot is open in this epoch and has a request open or still to make.
func (f *Frontier) Fetching(id weburl.Slot, epoch storage.Epoch) (fetching, open bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.writable(id, epoch)
	if s == nil || s.phase != working {
		return false, false
	}
	if s.open > 0 {
		return true, true
	}
	outOfPages := s.allowance.spent && len(s.hosts) == 0 && !f.onDisk.Has(id)
	return !outOfPages && f.store.Summary(id).Queued > 0, true
}
