package scheduler

import (
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// quota is a slot's share of the group's page limit.
type quota struct {
	round     uint64
	pages     int64 // that the slot may hold
	reserved  int64 // for open tasks
	last      bool  // the group has none left to give
	wanted    bool  // a host is parked for want of it
	stalled   bool  // a host has failed or must rest long, so others may have better use for it
	exhausted bool  // a host was sent back to disk for want of it
}

func (s *slot) used() int64 { return s.f.store.Summary(s.id).Pages + s.quota.reserved }

// mayStore reports whether a host's slot may take another page. If not, the host is put aside.
func (s *slot) mayStore(h *host) bool {
	q := &s.quota
	current := q.round == s.policy.QuotaRound
	switch {
	case s.policy.QuotaRound == 0 || current && s.used() < q.pages:
		return true
	case !current || !q.last || s.open > 0: // an open task may yet give its page back
		if !q.wanted {
			q.wanted = true
			s.f.NeedsQuota.Wake()
		}
		s.park(h)
	default:
		q.exhausted = true
		s.forget(h)
	}
	return false
}

// retryQuota lets the hosts that were short of quota try again.
func (s *slot) retryQuota() {
	if s.quota.exhausted {
		s.leaveOnDisk(s.openedAt)
	}
	s.quota.wanted, s.quota.exhausted = false, false
	s.unpark()
}

// QuotaRequest asks for a slot's quota to be set to what it has used, or for more.
type QuotaRequest struct {
	Slot  weburl.Slot
	Epoch storage.Epoch
	Used  int64
	More  bool
}

// Allow sets each open slot's quota from granted, where a negative number
// means that the slot has not yet reported in this round. It returns the slots'
// requests, which must be applied before the next call: one that gives pages back
// has stopped using them.
func (f *Frontier) Allow(round uint64, granted []int64, last bool) (requests []QuotaRequest) {
	for id := range weburl.AllSlots().All() {
		f.whileOpen(id, AnyEpoch, func(s *slot) {
			if round != 0 && round == s.policy.QuotaRound && s.phase == working {
				requests = s.allow(requests, granted[id], last)
			}
		})
	}
	return requests
}

// allow sets the slot's quota, and appends its request if it has one.
func (s *slot) allow(requests []QuotaRequest, pages int64, last bool) []QuotaRequest {
	q, used := &s.quota, s.used()
	changed := q.round != s.policy.QuotaRound || q.pages != pages || q.last != last
	q.round, q.pages, q.last = s.policy.QuotaRound, pages, last
	if changed || q.exhausted && used < q.pages {
		s.retryQuota()
	}
	switch {
	case q.pages < 0 || q.pages > used && (last && q.stalled || s.f.store.Summary(s.id).Queued == 0):
		q.pages, q.stalled = used, false
		return append(requests, QuotaRequest{s.id, s.epoch, used, false})
	case q.wanted && !last && used >= q.pages:
		return append(requests, QuotaRequest{s.id, s.epoch, used, true})
	}
	return requests
}
