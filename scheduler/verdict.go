package scheduler

import (
	"fmt"
	"math"

	"crawler/scheduler/scope"
	"crawler/scheduler/trap"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// skippedByRules tells a skip that other rules or another link could undo from one that takes a request.
func skippedByRules(e *storage.Entry) bool {
	switch e.Cause {
	case CauseRobots, CauseUnwantedType, CauseDeleted, CauseNoHTTPS:
		return false
	}
	return true
}

func (b *batch) judge(e storage.Entry) {
	if v := b.verdict(&e); v.Cause != "" {
		news := e.Cause != v.Cause
		e.State, e.Cause, e.Detail = storage.Skipped, v.Cause, v.Detail
		b.set(e)
		if news {
			b.f.tell(&e, 0)
		}
	} else {
		b.queue(e)
	}
}

func (b *batch) verdict(e *storage.Entry) scope.Verdict {
	p := b.f.policy
	if v := p.Judge(&e.Link); v.Cause != "" {
		return v
	}
	if e.Cause == CauseHostLimit && p.MaxPagesPerHost > 0 && b.f.store.HostCounts(b.slot.id, e.URL.Host()).Pages >= p.MaxPagesPerHost {
		return scope.Verdict{Cause: e.Cause, Detail: e.Detail}
	}
	if !p.Traps || e.Flags&storage.AsSeed != 0 {
		return scope.Verdict{}
	}
	if host := e.URL.Host(); !b.knowsHost(host) {
		if detail := trap.Wildcard(e.Trail); detail != "" {
			return scope.Verdict{Cause: scope.Trap, Detail: detail}
		}
		if !b.roomForHost(host) {
			return scope.Verdict{Cause: scope.Trap, Detail: fmt.Sprintf("the domain has more hosts than --max-subdomains %d", p.MaxSubdomains)}
		}
	}
	return b.f.spent(b.slot, e)
}

// spent skips a suspect URL whose family has had too many barren pages.
func (f *Frontier) spent(s *slot, e *storage.Entry) scope.Verdict {
	if trap.Tallied(e.Trail) && f.policy.Traps && e.Page == 0 && e.Flags&storage.AsSeed == 0 {
		if detail := trap.Spent(e.Trail, f.store.Tally(s.id, e.URL.Host(), e.Trail.Mark)); detail != "" {
			return scope.Verdict{Cause: scope.Trap, Detail: detail}
		}
	}
	return scope.Verdict{}
}

// knowsHost reports whether a host has been let in before.
func (b *batch) knowsHost(name string) bool {
	if b.slot.hosts[name] != nil || b.newHosts[name] {
		return true
	}
	c := b.f.store.HostCounts(b.slot.id, name)
	return c.Pages+c.Queued+c.Failed > 0
}

// roomForHost holds a domain to --max-subdomains. Hosts fall evenly into slots, so each
// slot can hold a domain to its share with no word from the others. The share
// has room for chance, so that a domain under the limit loses no host.
func (b *batch) roomForHost(name string) bool {
	if room, decided := b.newHosts[name]; decided {
		return room
	}
	domain := weburl.Domain(name)
	if domain == name || b.f.policy.MaxSubdomains == 0 {
		return true
	}
	if b.newHosts == nil {
		b.newHosts, b.under = map[string]bool{}, map[string]int{}
	}
	mean := float64(b.f.policy.MaxSubdomains) / weburl.Slots
	share := int(mean+5*math.Sqrt(mean)) + 3
	room := b.under[domain]+b.f.store.Subdomains(b.slot.id, domain, share) < share
	b.newHosts[name] = room
	if room {
		b.under[domain]++
	}
	return room
}
