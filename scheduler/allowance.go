package scheduler

import (
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// allowance is a slot's share of the group's page limit.
type allowance struct {
	round    uint64
	pages    int64 // that the slot may hold
	reserved int64 // for open tasks
	last     bool  // the group has none left to give
	wanted   bool  // a host is parked for want of it
	stalled  bool  // a host has failed or must rest long, so others may have better use for it
	spent    bool  // a host was sent back to disk for want of it
}

func (f *Frontier) used(s *slot) int64 { return f.store.Summary(s.id).Pages + s.allowance.reserved }

// mayStore reports whether a host's slot may take another page. If not, the host is put aside.
func (f *Frontier) mayStore(h *host) bool {
	s, a := h.slot, &h.slot.allowance
	current := a.round == f.policy.QuotaRound
	switch {
	case f.policy.QuotaRound == 0 || current && f.used(s) < a.pages:
		return true
	case !current || !a.last || s.open > 0: // an open task may yet give its page back
		if !a.wanted {
			a.wanted = true
			f.NeedsQuota.Raise(storage.SlotSet{})
		}
		f.park(h)
	default:
		a.spent = true
		f.forget(h)
	}
	return false
}

// feed lets the hosts that were short of allowance try again.
func (f *Frontier) feed(s *slot) {
	if s.allowance.spent {
		f.leaveOnDisk(s, s.openedAt)
	}
	s.allowance.wanted, s.allowance.spent = false, false
	f.unpark(s)
}

// QuotaRequest asks for a slot's allowance to be set to what it has used, or for more.
type QuotaRequest struct {
	Slot  weburl.Slot
	Epoch storage.Epoch
	Used  int64
	More  bool
}

// Allow sets each open slot's allowance from granted, where a negative number
// means that the slot has not yet reported in this round. It returns the slots'
// wishes, which must be applied before the next call: one that gives pages back
// has stopped using them.
func (f *Frontier) Allow(round uint64, granted []int64, last bool) (wishes []QuotaRequest) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if round == 0 || f.policy == nil || round != f.policy.QuotaRound {
		return nil
	}
	for _, s := range f.slots {
		if s == nil || s.phase != working {
			continue
		}
		a, used := &s.allowance, f.used(s)
		changed := a.round != round || a.pages != granted[s.id] || a.last != last
		a.round, a.pages, a.last = round, granted[s.id], last
		if changed || a.spent && used < a.pages {
			f.feed(s)
		}
		switch {
		case a.pages < 0 || a.pages > used && (last && a.stalled || f.store.Summary(s.id).Queued == 0):
			a.pages, a.stalled = used, false
			wishes = append(wishes, QuotaRequest{s.id, s.epoch, used, false})
		case a.wanted && !last && used >= a.pages:
			wishes = append(wishes, QuotaRequest{s.id, s.epoch, used, true})
		}
	}
	return wishes
}
