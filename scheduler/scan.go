package scheduler

import (
	"time"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

// longRest is a wait for which a host gives up its room in memory, when room is short.
const longRest = 10 * time.Second

// scan is a pass over the hosts that have URLs queued in a slot, to find those not in memory.
type scan struct {
	running bool
	after   string
	again   time.Time // when the next pass is due, or zero
}

// leaveOnDisk notes that a slot has a host with work that is not in memory.
func (f *Frontier) leaveOnDisk(s *slot, due time.Time) {
	if s.phase != working {
		return
	}
	if s.scan.again.IsZero() || due.Before(s.scan.again) {
		s.scan.again = due
	}
	f.onDisk.Add(s.id)
	f.Work.Raise(storage.SlotSet{})
}

// fromDisk brings a waiting host into memory, taking the slots in turn. With
// none, it says when to look again.
func (f *Frontier) fromDisk(now time.Time) (h *host, retry time.Time) {
	if f.hosts >= f.maxHosts || f.onDisk.Empty() {
		return nil, time.Time{}
	}
	for range weburl.Slots {
		id := f.nextScan
		f.nextScan = (id + 1) % weburl.Slots
		if !f.onDisk.Has(id) {
			continue
		}
		s := f.slots[id]
		if !s.scan.running && !s.scan.again.After(now) {
			s.scan = scan{running: true}
		}
		for s.scan.running {
			s.scan.after = f.store.NextQueuedHost(id, s.scan.after)
			s.scan.running = s.scan.after != ""
			if s.scan.running && s.hosts[s.scan.after] == nil {
				return f.remember(s, s.scan.after), time.Time{}
			}
		}
		if s.scan.again.IsZero() {
			f.onDisk.Remove(id)
		} else {
			retry = sooner(retry, s.scan.again)
		}
	}
	return nil, retry
}

// sooner takes the zero time for never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
