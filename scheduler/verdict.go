package scheduler

import (
	"fmt"
	"math"

	"crawler/scheduler/scope"
	"crawler/scheduler/trap"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// skippedByRules reports whether other rules, or another link, could undo a skip with no request.
func skippedByRules(e *storage.Entry) bool {
	switch e.Cause {
	case CauseRobots, CauseUnwantedType, CauseDeleted, CauseNoHTTPS:
		return false
	}
	return true
}

func (d *draft) judge(e storage.Entry) {
	if v := d.verdict(&e); v.Cause != "" {
		news := e.Cause != v.Cause
		e.State, e.Cause, e.Detail = storage.Skipped, v.Cause, v.Detail
		d.set(e)
		if news {
			d.slot.f.tell(&e, 0)
		}
	} else {
		d.queue(e)
	}
}

func (d *draft) verdict(e *storage.Entry) scope.Verdict {
	p := d.slot.policy
	if v := p.Judge(&e.Link); v.Cause != "" {
		return v
	}
	if e.Cause == CauseChecked && p.Checks(&e.Link) {
		return scope.Verdict{Cause: e.Cause, Detail: e.Detail}
	}
	if e.Cause == CauseHostLimit && e.Flags&storage.Needed == 0 && p.MaxPagesPerHost > 0 && d.slot.stored.HostCounts(e.URL.Host()).Pages >= p.MaxPagesPerHost {
		return scope.Verdict{Cause: e.Cause, Detail: e.Detail}
	}
	if !p.Traps || e.Flags&storage.AsSeed != 0 {
		return scope.Verdict{}
	}
	if host := e.URL.Host(); !d.knowsHost(host) {
		if detail := trap.Wildcard(e.Trail); detail != "" {
			return scope.Verdict{Cause: scope.Trap, Detail: detail}
		}
		if !d.roomForHost(host) {
			return scope.Verdict{Cause: scope.Trap, Detail: fmt.Sprintf("the domain has more hosts than --max-subdomains %d", p.MaxSubdomains)}
		}
	}
	return d.slot.barren(e)
}

// barren skips a suspect URL whose family has had too many barren pages.
func (s *slot) barren(e *storage.Entry) scope.Verdict {
	if trap.Tallied(e.Trail) && s.policy.Traps && e.Page == 0 && e.Flags&storage.AsSeed == 0 {
		if detail := trap.Spent(e.Trail, s.stored.Tally(e.URL.Host(), e.Trail.Mark)); detail != "" {
			return scope.Verdict{Cause: scope.Trap, Detail: detail}
		}
	}
	return scope.Verdict{}
}

// knowsHost reports whether a host has been let in before.
func (d *draft) knowsHost(name string) bool {
	if d.slot.hosts[name] != nil || d.newHosts[name] {
		return true
	}
	c := d.slot.stored.HostCounts(name)
	return c.Pages+c.Queued+c.Failed > 0
}

// roomForHost holds a domain to --max-subdomains. Hosts fall evenly into slots, so each
// slot can hold a domain to its share with no word from the others. The share
// has room for chance, so that a domain under the limit loses no host.
func (d *draft) roomForHost(name string) bool {
	if room, decided := d.newHosts[name]; decided {
		return room
	}
	domain := weburl.Domain(name)
	if domain == name || d.slot.policy.MaxSubdomains == 0 {
		return true
	}
	if d.newHosts == nil {
		d.newHosts, d.under = map[string]bool{}, map[string]int{}
	}
	mean := float64(d.slot.policy.MaxSubdomains) / weburl.Slots
	share := int(mean+5*math.Sqrt(mean)) + 3
	room := d.under[domain]+d.slot.stored.Subdomains(domain, share) < share
	d.newHosts[name] = room
	if room {
		d.under[domain]++
	}
	return room
}
