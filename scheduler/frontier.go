package scheduler

import (
	"cmp"
	"container/list"
	"net/netip"
	"sync"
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
	// Observe, if set, is told what becomes of each URL. It must not call the frontier.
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
	// NeedsQuota is raised when Allow may have wishes.
	NeedsQuota *storage.Signal
	// Drained is raised when a draining slot has no task left.
	Drained *storage.Signal
	// Crowded is raised when Demands has an address that it did not have before.
	Crowded *storage.Signal

	store    *storage.Store
	maxHosts int
	observe  func(Event)
	clock    stamper

	mu        sync.Mutex
	policy    *Policy
	slots     [weburl.Slots]*slot
	hosts     int       // in memory
	resting   hostHeap  // hosts whose turn it is, by when they may be asked
	lined     list.List // hosts that wait for a turn
	reread    []*host   // have just read their rules from the store, and go before all others
	onDisk    storage.SlotSet
	nextScan  weburl.Slot
	addresses map[netip.Addr]*address
	freed     []*address // have room, and hosts that wait for it
	slow      slowLane
	shelf     shelf
	open      int
	batch     batch
}

// New returns a frontier with no slots.
func New(store *storage.Store, o Options) *Frontier {
	return &Frontier{
		Work: storage.NewSignal(), Stale: storage.NewSignal(), NeedsQuota: storage.NewSignal(), Drained: storage.NewSignal(), Crowded: storage.NewSignal(),
		store: store, observe: o.Observe, maxHosts: cmp.Or(o.MaxHosts, 32<<10), addresses: map[netip.Addr]*address{},
		slow: newSlowLane(o.Workers), shelf: shelf{room: cmp.Or(o.MaxRules, 64<<20)},
		clock: stamper{Clock: cmp.Or[Clock](o.Clock, wallClock{})},
	}
}

// SetPolicy puts a policy in force. It must be called before a slot is opened.
func (f *Frontier) SetPolicy(p *Policy, now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	old := f.policy
	f.policy = p
	for _, s := range f.slots {
		if s == nil {
			continue
		}
		if p.RulesVersion != old.RulesVersion {
			s.relinkUpTo = f.store.Marks(s.id).Head
		}
		if p.QuotaRound != old.QuotaRound {
			f.feed(s)
		}
		for _, h := range s.hosts {
			if p.Agent != old.Agent || p.IgnoreRobots != old.IgnoreRobots {
				f.dropOrigins(h, len(h.origins))
			}
			if p.Delay != old.Delay {
				f.changeDelay(h, old.Delay)
			}
			if h.place == resting { // what it waits for may no longer hold
				f.rest(h, now)
			}
		}
	}
	for _, a := range f.addresses {
		f.review(a)
	}
	f.Crowded.Raise(storage.SlotSet{})
	f.Work.Raise(storage.SlotSet{})
}

// changeDelay moves the end of a host's present rest, if that rest came from the setting.
func (f *Frontier) changeDelay(h *host, old time.Duration) {
	if delay := max(f.policy.Delay, h.Backoff, h.crawlDelay()); h.Failures == 0 && (h.Delay == old || delay > h.Delay) {
		h.ReadyAt, h.Delay = h.ReadyAt.Add(delay-h.Delay), delay
	}
}

// Policy is the policy in force, or nil.
func (f *Frontier) Policy() *Policy {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.policy
}

// Open counts the tasks that are out.
func (f *Frontier) Open() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.open
}
