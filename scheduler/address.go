package scheduler

import (
	"net/netip"
	"time"

	"crawler/storage"
)

// address is an IP address that is in use, which may serve many hosts.
type address struct {
	ip      netip.Addr
	open    int
	waiting []*host
	listed  bool // in Frontier.freed

	peak      int // the most requests open and hosts waiting since Demands last told of it
	loan      int
	loanUntil time.Time
	owing     bool // its keeper was last told that this node holds or wants something
}

// room is how many requests may be open at an address.
func (f *Frontier) room(a *address, now time.Time) int {
	if now.Before(a.loanUntil) {
		return f.policy.PerAddress + a.loan
	}
	return f.policy.PerAddress
}

func (f *Frontier) full(a *address, now time.Time) bool {
	return f.policy.PerAddress >= 0 && a.open >= f.room(a, now)
}

func (f *Frontier) addressOf(ip netip.Addr) *address {
	a := f.addresses[ip]
	if a == nil {
		a = &address{ip: ip}
		f.addresses[ip] = a
	}
	return a
}

// waitForAddress parks a host whose address has no room.
func (f *Frontier) waitForAddress(h *host, now time.Time) bool {
	if !h.address.IsValid() {
		return false
	}
	a := f.addressOf(h.address)
	if !f.full(a, now) {
		return false
	}
	h.place, a.waiting = parked, append(a.waiting, h)
	if !a.owing {
		f.Crowded.Raise(storage.SlotSet{})
	}
	a.peak = max(a.peak, a.open+len(a.waiting))
	return true
}

func (f *Frontier) occupy(t *Task, ip netip.Addr) {
	t.Address = ip
	if ip.IsValid() {
		a := f.addressOf(ip)
		a.open++
		a.peak = max(a.peak, a.open)
	}
}

func (f *Frontier) vacate(t *Task) {
	if a := f.addresses[t.Address]; a != nil {
		t.Address = netip.Addr{}
		a.open--
		f.review(a)
	}
}

// review has Next look at an address that may have room again, and forgets one that is out of use.
func (f *Frontier) review(a *address) {
	switch {
	case a.listed:
	case len(a.waiting) > 0:
		a.listed, f.freed = true, append(f.freed, a)
		f.Work.Raise(storage.SlotSet{})
	case a.open == 0 && a.loan == 0 && !a.owing:
		delete(f.addresses, a.ip)
	}
}

// fromAddress returns a host whose address has room again.
func (f *Frontier) fromAddress(now time.Time) *host {
	for len(f.freed) > 0 {
		a := f.freed[0]
		if !f.full(a, now) {
			if h := unparkFirst(&a.waiting); h != nil {
				return h
			}
		}
		a.listed, f.freed = false, f.freed[1:]
		if len(a.waiting) == 0 {
			f.review(a)
		}
	}
	return nil
}

// Claim gives a task room at the address that its host has turned out to have.
// If there is none, the task is over, and its URL is handed out again later.
func (f *Frontier) Claim(t *Task, ip netip.Addr, now time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.vacate(t)
	t.host.address = ip
	if !ip.IsValid() || !f.full(f.addressOf(ip), now) {
		f.occupy(t, ip)
		return true
	}
	if len(t.host.open) == 1 {
		t.host.ReadyAt = now // it has made no request
	}
	f.giveBack(t)
	f.review(f.addresses[ip])
	return false
}

// Demand is this node's need for requests at an address, beyond Policy.PerAddress.
type Demand struct {
	Address netip.Addr
	Holds   int // that it has open, or may open under its loan
	Wants   int
}

// Demands lists the addresses that have or need a loan, and ends the part of each loan that was not needed.
func (f *Frontier) Demands(now time.Time) (demands []Demand) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, a := range f.addresses {
		own := f.policy.PerAddress
		wants := max(0, a.peak-own)
		a.peak, a.loan = a.open+len(a.waiting), min(wants, f.room(a, now)-own)
		if own >= 0 && (wants > 0 || a.owing) {
			demands = append(demands, Demand{a.ip, max(a.loan, a.open-own), wants})
		}
		a.owing = own >= 0 && wants > 0
		f.review(a)
	}
	return demands
}

// Loan lets this node open more requests at an address than Policy.PerAddress, for a time.
func (f *Frontier) Loan(ip netip.Addr, requests int, until time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := f.addressOf(ip)
	a.loan, a.loanUntil = requests, until
	f.review(a)
}
