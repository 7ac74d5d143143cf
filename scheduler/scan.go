package scheduler

import (
	"sync"
	"sync/atomic"
	"time"

	"crawler/scheduler/weburl"
)

// longRest is a wait for which a host gives up its room in memory, when room is short.
const longRest = 10 * time.Second

// residents bounds the hosts in memory. Slots that add one at the same moment may pass the bound by one each.
//
// The invariant: a working slot with a host that has work and is not in memory is in onDisk, unless it is out of quota.
type residents struct {
	most     int64
	count    atomic.Int64
	nextScan atomic.Uint32 // the slot whose turn it is to bring in a host

	mu     sync.Mutex
	onDisk weburl.SlotSet
}

func (r *residents) full() bool { return r.count.Load() >= r.most }

func (r *residents) mark(id weburl.Slot, onDisk bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if onDisk {
		r.onDisk.Add(id)
	} else {
		r.onDisk.Remove(id)
	}
}

// waiting returns the slots that have hosts on disk.
func (r *residents) waiting() weburl.SlotSet {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.onDisk
}

// fromDisk brings a waiting host into memory, taking the slots in turn, and returns it as
// hostQueue.take would. With none, it says when to look again.
func (f *Frontier) fromDisk(now time.Time) (h *host, retry time.Time) {
	onDisk, first := f.residents.waiting(), weburl.Slot(f.residents.nextScan.Load())
	if f.residents.full() || onDisk.Empty() {
		return nil, time.Time{}
	}
	for i := range weburl.Slot(weburl.Slots) {
		id := (first + i) % weburl.Slots
		if !onDisk.Has(id) {
			continue
		}
		f.whileOpen(id, AnyEpoch, func(s *slot) {
			h = s.scanOn(now)
			retry = sooner(retry, s.scan.again)
		})
		if h != nil {
			f.residents.nextScan.Store(uint32(id + 1))
			return h, time.Time{}
		}
	}
	return nil, retry
}

// scan is a pass over the hosts that have URLs queued in a slot, to find those not in memory.
type scan struct {
	running bool
	after   string
	again   time.Time // when the next pass is due, or zero
}

// leaveOnDisk notes that the slot has a host with work that is not in memory.
func (s *slot) leaveOnDisk(due time.Time) {
	if s.phase == working {
		s.scan.again = sooner(s.scan.again, due)
		s.f.residents.mark(s.id, true)
		s.f.Work.Wake()
	}
}

// scanOn brings the slot's next waiting host into memory, if a pass is under way or due.
func (s *slot) scanOn(now time.Time) *host {
	if !s.scan.again.IsZero() && !s.scan.running && !s.scan.again.After(now) {
		s.scan = scan{running: true}
	}
	for s.scan.running {
		s.scan.after = s.stored.NextQueuedHost(s.scan.after)
		s.scan.running = s.scan.after != ""
		if s.scan.running && s.hosts[s.scan.after] == nil {
			return s.remember(s.scan.after, taken)
		}
	}
	if s.scan.again.IsZero() {
		s.f.residents.mark(s.id, false)
	}
	return nil
}

// sooner takes the zero time for never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
