package scheduler

import (
	"net/netip"
	"time"

	"crawler/storage"
)

// addresses holds the requests at each IP address to a limit. The hostQueue's lock guards it.
type addresses struct {
	work, crowded *storage.Signal
	limit         int // Policy.PerAddress
	byIP          map[netip.Addr]*address
	freed         []*address // have room, and hosts that wait for it
}

// address is an IP address that is in use, which may serve many hosts.
type address struct {
	ip      netip.Addr
	open    int
	waiting []*host
	listed  bool // in addresses.freed

	peak      int // the most requests open and hosts waiting since Demands last told of it
	loan      int
	loanUntil time.Time
	owing     bool // the last Demand for it was not zero, so another must follow
}

// room is how many requests may be open at an address.
func (all *addresses) room(a *address, now time.Time) int {
	if now.Before(a.loanUntil) {
		return all.limit + a.loan
	}
	return all.limit
}

func (all *addresses) full(a *address, now time.Time) bool {
	return all.limit >= 0 && a.open >= all.room(a, now)
}

func (all *addresses) at(ip netip.Addr) *address {
	a := all.byIP[ip]
	if a == nil {
		a = &address{ip: ip}
		all.byIP[ip] = a
	}
	return a
}

// holds lists a host as waiting, if its address has no room.
func (all *addresses) holds(h *host, now time.Time) bool {
	if !h.address.IsValid() {
		return false
	}
	a := all.at(h.address)
	if !all.full(a, now) {
		return false
	}
	a.waiting = append(a.waiting, h)
	if !a.owing {
		all.crowded.Wake()
	}
	a.peak = max(a.peak, a.open+len(a.waiting))
	return true
}

func (all *addresses) occupy(t *Task, ip netip.Addr) {
	t.Address = ip
	if ip.IsValid() {
		a := all.at(ip)
		a.open++
		a.peak = max(a.peak, a.open)
	}
}

func (all *addresses) vacate(t *Task) {
	if a := all.byIP[t.Address]; a != nil {
		t.Address = netip.Addr{}
		a.open--
		all.review(a)
	}
}

// review has Next look at an address that may have room again, and forgets one that is out of use.
func (all *addresses) review(a *address) {
	switch {
	case a.listed:
	case len(a.waiting) > 0:
		a.listed, all.freed = true, append(all.freed, a)
		all.work.Wake()
	case a.open == 0 && a.loan == 0 && !a.owing:
		delete(all.byIP, a.ip)
	}
}

// next returns a host whose address has room again.
func (all *addresses) next(now time.Time) *host {
	for len(all.freed) > 0 {
		a := all.freed[0]
		if !all.full(a, now) {
			if h := unparkFirst(&a.waiting); h != nil {
				return h
			}
		}
		a.listed, all.freed = false, all.freed[1:]
		if len(a.waiting) == 0 {
			all.review(a)
		}
	}
	return nil
}

// claim moves a task to another address, and reports whether that has room.
func (all *addresses) claim(t *Task, ip netip.Addr, now time.Time) bool {
	all.vacate(t)
	if ip.IsValid() {
		if a := all.at(ip); all.full(a, now) {
			all.review(a)
			return false
		}
	}
	all.occupy(t, ip)
	return true
}

func (all *addresses) setLimit(limit int) {
	all.limit = limit
	for _, a := range all.byIP {
		all.review(a)
	}
}

// Demand is this node's need for requests at an address, beyond Policy.PerAddress.
type Demand struct {
	Address netip.Addr
	Holds   int // that it has open, or may open under its loan
	Wants   int
}

// Demands lists the addresses that have or need a loan, and ends the part of each loan that was not needed.
func (f *Frontier) Demands(now time.Time) (demands []Demand) {
	f.queue.atAddresses(func(all *addresses) { demands = all.demands(now) })
	return demands
}

func (all *addresses) demands(now time.Time) (demands []Demand) {
	for _, a := range all.byIP {
		own := all.limit
		wants := max(0, a.peak-own)
		a.peak, a.loan = a.open+len(a.waiting), min(wants, all.room(a, now)-own)
		if own >= 0 && (wants > 0 || a.owing) {
			demands = append(demands, Demand{a.ip, max(a.loan, a.open-own), wants})
		}
		a.owing = own >= 0 && wants > 0
		all.review(a)
	}
	return demands
}

// Loan lets this node open more requests at an address than Policy.PerAddress, for a time.
func (f *Frontier) Loan(ip netip.Addr, requests int, until time.Time) {
	f.queue.atAddresses(func(all *addresses) {
		a := all.at(ip)
		a.loan, a.loanUntil = requests, until
		all.review(a)
	})
}
