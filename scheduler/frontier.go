package scheduler

import (
	"cmp"
	"net/netip"
	"sync/atomic"
	"time"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Options size a frontier.
type Options struct {
	// MaxHosts is how many hosts are held in memory. The rest wait on disk. Zero means 32,768.
	MaxHosts int
	// MaxRules is how many bytes their parsed robots.txt files may take. Zero means 64 MiB.
	MaxRules int
	// Workers is how many tasks the caller runs at once. Slow hosts are kept from taking them all.
	Workers int
	// Observe, if set, is told what becomes of each URL. It is called from many goroutines, and must not call the frontier.
	Observe func(Event)
	// Clock is shared with the slots' other owners. Nil means the wall clock.
	Clock Clock
}

// Frontier is the queues of the slots that this node owns. It is safe for concurrent use.
type Frontier struct {
	// Work is raised when Next may have a task that it did not have before.
	Work *storage.Signal
	// Stale is raised with slots that have pages which must give out their links again.
	Stale *storage.Signal
	// Unrendered is raised with slots that have pages which wait for the browser.
	Unrendered *storage.Signal
	// NeedsQuota is raised when Allow may return requests.
	NeedsQuota *storage.Signal
	// Drained is raised when a draining slot has no task left.
	Drained *storage.Signal
	// Crowded is raised when Demands has an address that it did not have before.
	Crowded *storage.Signal

	store   *storage.Store
	observe func(Event)
	clock   Clock

	policy    atomic.Pointer[Policy]
	open      atomic.Int64 // tasks
	slots     [weburl.Slots]atomic.Pointer[slot]
	queue     hostQueue
	residents residents
	rules     rulesCache
}

// New returns a frontier with no slots.
func New(store *storage.Store, o Options) *Frontier {
	work, crowded := storage.NewSignal(), storage.NewSignal()
	return &Frontier{
		Work: work, Stale: storage.NewSignal(), Unrendered: storage.NewSignal(), NeedsQuota: storage.NewSignal(), Drained: storage.NewSignal(), Crowded: crowded,
		store: store, observe: o.Observe, clock: cmp.Or[Clock](o.Clock, wallClock{}),
		queue:     hostQueue{work: work, slow: newSlowLane(o.Workers), addresses: addresses{work: work, crowded: crowded, byIP: map[netip.Addr]*address{}}},
		residents: residents{most: int64(cmp.Or(o.MaxHosts, 32<<10))},
		rules:     rulesCache{room: cmp.Or(o.MaxRules, 64<<20)},
	}
}

// SetPolicy puts a policy in force. It must be called before a slot is opened, and by one goroutine at a time.
func (f *Frontier) SetPolicy(p *Policy) {
	f.queue.atAddresses(func(all *addresses) { all.setLimit(p.PerAddress) })
	f.policy.Store(p)
	for id := range weburl.AllSlots().All() {
		f.whileOpen(id, AnyEpoch, func(*slot) {}) // a slot takes up the policy when it is locked
	}
	f.Crowded.Wake()
	f.Work.Wake()
}

// Policy is the policy in force, or nil.
func (f *Frontier) Policy() *Policy { return f.policy.Load() }

// Open counts the tasks that are out. A task counts until its result is recorded.
func (f *Frontier) Open() int { return int(f.open.Load()) }

// AnyEpoch stands for the epoch in which a slot is open now.
const AnyEpoch storage.Epoch = 0

// whileOpen calls do with a slot locked, if it is open in that epoch and not sealed, and reports whether it is.
func (f *Frontier) whileOpen(id weburl.Slot, epoch storage.Epoch, do func(*slot)) bool {
	s := f.slots[id].Load()
	if s == nil || epoch != s.epoch && epoch != AnyEpoch {
		return false
	}
	defer s.lock().Unlock()
	if s.phase == sealed {
		return false
	}
	do(s)
	return true
}

// OpenSlot starts work on a slot that this node has come to own. Any earlier epoch must have had its CloseSlot.
func (f *Frontier) OpenSlot(id weburl.Slot, epoch storage.Epoch, now time.Time) {
	summary := f.store.Summary(id)
	s := &slot{f: f, id: id, epoch: epoch, stored: f.store.Lookup(id), openedAt: now, inherited: epoch > 1,
		policy: f.Policy(), clock: stamper{Clock: f.clock}, hosts: map[string]*host{}, relinkUpTo: summary.Head}
	if summary.LastEpoch()+1 == epoch {
		s.sealedAt = summary.SealedAt
	}
	if summary.Head > 0 { // a backup may have more of the log, if this copy has lost its end
		s.leadSeq, s.leadSince = summary.Head, now.Add(-2*maxLead)
	}
	defer s.lock().Unlock()
	f.slots[id].Store(s)
	if summary.Queued > 0 {
		s.leaveOnDisk(now)
	}
	if summary.Unrendered > 0 {
		f.Unrendered.Raise(weburl.Only(id))
	}
	f.Stale.Raise(weburl.Only(id))
	f.NeedsQuota.Wake()
}

// CloseSlot ends work on a slot at once. What its open tasks report is dropped.
func (f *Frontier) CloseSlot(id weburl.Slot) {
	f.whileOpen(id, AnyEpoch, func(s *slot) {
		s.stopTasks()
		s.phase = sealed
	})
	f.slots[id].Store(nil)
}

// Seal stops new tasks for a slot. Once the last has ended it writes the seal,
// which must be committed before the slot changes hands.
func (f *Frontier) Seal(id weburl.Slot, now time.Time) (done bool) {
	s := f.slots[id].Load()
	if s == nil {
		return false
	}
	defer s.lock().Unlock()
	s.stopTasks()
	if s.open == 0 && s.phase != sealed {
		s.seal(now)
	}
	return s.phase == sealed
}

// Epoch is the epoch in which a slot is open and not sealed, or 0.
func (f *Frontier) Epoch(id weburl.Slot) storage.Epoch {
	epoch, _, _ := f.RelinkUpTo(id)
	return epoch
}

// RelinkUpTo returns a slot's Epoch, the policy, and the last record whose links may have been judged by an older one.
func (f *Frontier) RelinkUpTo(id weburl.Slot) (epoch storage.Epoch, upTo storage.Seq, p *Policy) {
	f.whileOpen(id, AnyEpoch, func(s *slot) { epoch, upTo, p = s.epoch, s.relinkUpTo, s.policy })
	return epoch, upTo, p
}

// Writer lets the store add records of its own to a slot, for as long as that is open in this epoch.
func (f *Frontier) Writer(id weburl.Slot, epoch storage.Epoch) storage.Writer {
	return f.store.Writer(id, epoch, func(do func()) bool {
		return epoch != AnyEpoch && f.whileOpen(id, epoch, func(*slot) { do() })
	})
}

// Committed tells the frontier that the commit points of these slots have moved.
func (f *Frontier) Committed(slots weburl.SlotSet) {
	for id := range slots.All() {
		f.whileOpen(id, AnyEpoch, (*slot).unpark)
	}
}

// Fetching reports whether a slot is open in this epoch and has a request open or still to make.
func (f *Frontier) Fetching(id weburl.Slot, epoch storage.Epoch) (fetching, open bool) {
	f.whileOpen(id, epoch, func(s *slot) {
		outOfPages := s.quota.exhausted && len(s.hosts) == 0 && !s.scan.running && s.scan.again.IsZero()
		open = s.phase == working
		fetching = open && (s.open > 0 || !outOfPages && f.store.Summary(id).Queued > 0)
	})
	return fetching, open
}
