package scheduler

import (
	"net/netip"

	"crawler/storage"
)

// address is an IP address with requests open, which may serve many hosts.
type address struct {
	ip      netip.Addr
	open    int
	waiting []*host
	listed  bool // in Frontier.freed
}

func (f *Frontier) full(a *address) bool {
	return a != nil && f.policy.PerAddress > 0 && a.open >= max(f.policy.PerAddress, f.policy.PerHost)
}

// waitForAddress parks a host whose address has no room.
func (f *Frontier) waitForAddress(h *host) bool {
	a := f.addresses[h.address]
	if !f.full(a) {
		return false
	}
	h.place, a.waiting = parked, append(a.waiting, h)
	return true
}

func (f *Frontier) occupy(t *Task, ip netip.Addr) {
	if t.Address = ip; !ip.IsValid() {
		return
	}
	if f.addresses[ip] == nil {
		f.addresses[ip] = &address{ip: ip}
	}
	f.addresses[ip].open++
}

func (f *Frontier) vacate(t *Task) {
	a := f.addresses[t.Address]
	if t.Address = (netip.Addr{}); a == nil {
		return
	}
	switch a.open--; {
	case len(a.waiting) > 0 && !a.listed:
		a.listed, f.freed = true, append(f.freed, a)
		f.Work.Raise(storage.SlotSet{})
	case a.open == 0 && !a.listed:
		delete(f.addresses, a.ip)
	}
}

// fromAddress returns a host whose address has room again.
func (f *Frontier) fromAddress() *host {
	for len(f.freed) > 0 {
		a := f.freed[0]
		if len(a.waiting) == 0 || f.full(a) {
			if a.listed, f.freed = false, f.freed[1:]; a.open == 0 {
				delete(f.addresses, a.ip)
			}
			continue
		}
		h := a.waiting[0]
		if a.waiting = a.waiting[1:]; h.place == parked {
			h.place = idle
			return h
		}
	}
	return nil
}

// Claim gives a task room at the address that its host has turned out to have.
// If there is none, the task is over, and its URL is handed out again later.
func (f *Frontier) Claim(t *Task, ip netip.Addr) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.vacate(t)
	t.host.address = ip
	if !f.full(f.addresses[ip]) {
		f.occupy(t, ip)
		return true
	}
	f.giveBack(t)
	return false
}
