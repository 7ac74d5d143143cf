package scheduler

import (
	"sync"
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
//
// The invariant: a record of the slot is decided on and appended in one hold of mu, so nothing
// that it was based on changes in between. Every method but lock expects mu to be held.
type slot struct {
	f         *Frontier
	id        weburl.Slot
	epoch     storage.Epoch
	stored    storage.Lookup
	openedAt  time.Time
	inherited bool      // an earlier owner may have made requests
	sealedAt  time.Time // the stamp of the epoch just before this one, or zero

	mu     sync.Mutex
	phase  phase
	policy *Policy
	clock  stamper
	hosts  map[string]*host
	parked []*host // wait for the commit point or the quota
	open   int     // tasks
	scan   scan
	quota  quota

	relinkUpTo storage.Seq // the last record written under rules older than the present ones
	leadSeq    storage.Seq // an uncommitted record, and when it was written
	leadSince  time.Time
}

// lock locks the slot and brings it under the latest policy, so that whoever has seen a policy finds it in force in every slot.
func (s *slot) lock() *sync.Mutex {
	s.mu.Lock()
	if p := s.f.Policy(); p != s.policy {
		s.changePolicy(p)
	}
	return &s.mu
}

func (s *slot) changePolicy(p *Policy) {
	old := s.policy
	s.policy = p
	if p.RulesVersion != old.RulesVersion {
		s.relinkUpTo = s.f.store.Marks(s.id).Head
	}
	if p.QuotaRound != old.QuotaRound {
		s.retryQuota()
	}
	for _, h := range s.hosts {
		if p.Agent != old.Agent || p.IgnoreRobots != old.IgnoreRobots {
			s.dropOrigins(h, len(h.origins))
		}
		// The host's present rest follows the new delay, if it came from the old one or is shorter.
		if delay := s.delayOf(h); p.Delay != old.Delay && h.Failures == 0 && (h.Delay == old.Delay || delay > h.Delay) {
			h.ReadyAt, h.Delay = h.ReadyAt.Add(delay-h.Delay), delay
		}
		s.f.queue.restIf(h, time.Time{}, func(t ticket) bool { return t.state == resting }) // what it waits for may no longer hold
	}
}

func (s *slot) stopTasks() {
	s.phase, s.parked, s.scan = max(s.phase, draining), nil, scan{}
	s.f.residents.mark(s.id, false)
	for _, h := range s.hosts {
		s.forget(h)
	}
}

func (s *slot) seal(now time.Time) {
	// The seal tells the next owner that the hosts' stored times are complete. They are not if this owner
	// began with no seal, or with an old one, and its hosts may still be waiting out their full delay.
	var change storage.Change
	if !s.inherited || s.clock.Stamp(s.openedAt).Sub(s.sealedAt) <= longGap || now.Sub(s.openedAt) >= max(s.policy.Delay, maxBackoff) {
		change.SealedAt = s.clock.Stamp(now)
	}
	s.record(&change, now)
	s.phase = sealed
}

// record appends a change, and wakes the hosts for which it queues URLs.
func (s *slot) record(change *storage.Change, now time.Time) storage.Seq {
	s.clock.stampState(change)
	seq := s.f.store.Log(s.id).Append(s.epoch, change)
	if s.leadSince.IsZero() {
		s.leadSeq, s.leadSince = seq, now
	}
	for i := range change.Entries {
		if e := &change.Entries[i]; e.State == storage.Queued {
			s.queued(e, now)
		} else if e.Flags&storage.Stale != 0 {
			s.f.Stale.Raise(weburl.Only(s.id))
		} else if e.Flags&storage.Unrendered != 0 {
			s.f.Unrendered.Raise(weburl.Only(s.id))
		}
	}
	return seq
}

// tooFarAhead reports whether a slot must wait for its commit point.
func (s *slot) tooFarAhead(now time.Time) bool {
	if s.leadSince.IsZero() {
		return false
	}
	switch marks := s.f.store.Marks(s.id); {
	case marks.Committed == marks.Head:
		s.leadSince = time.Time{}
	case marks.Committed >= s.leadSeq:
		s.leadSeq, s.leadSince = marks.Head, now
	default:
		return now.Sub(s.leadSince) > maxLead
	}
	return false
}

func (s *slot) park(h *host) {
	s.f.queue.set(h, parked)
	s.parked = append(s.parked, h)
}

func (s *slot) unpark() {
	for _, h := range s.parked {
		s.f.queue.rest(h, h.wakeAt())
	}
	s.parked = s.parked[:0]
}
