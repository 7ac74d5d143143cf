// Package memnet is an in-memory network for tests, with delays, partitions and
// resets. Its connections behave like TCP: bytes arrive in order or the
// connection fails. All its waiting is on channels and timers, so it works inside
// a testing/synctest bubble.
package memnet

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"time"
)

var (
	errRefused = errors.New("connection refused")
	errReset   = errors.New("connection reset by peer")
	errInUse   = errors.New("address already in use")
	errForeign = errors.New("cannot assign requested address")
)

const firstFreePort = 32768

// Network is a set of hosts, each named by an IP address.
type Network struct {
	mu                 sync.Mutex // guards everything in the package
	random             *rand.Rand
	hosts              map[netip.Addr]*Host
	listeners          map[netip.AddrPort]*listener
	conns              map[*conn]struct{}
	cuts               map[[2]netip.Addr]bool
	healed             signal
	minDelay, maxDelay time.Duration
}

// New returns a network with no delay. The seed determines the delays it draws.
func New(seed uint64) *Network {
	return &Network{
		random: rand.New(rand.NewPCG(seed, 0)),
		hosts:  map[netip.Addr]*Host{}, listeners: map[netip.AddrPort]*listener{},
		conns: map[*conn]struct{}{}, cuts: map[[2]netip.Addr]bool{},
	}
}

// Host returns the host with an IP address, creating it on first use.
func (n *Network) Host(ip string) *Host {
	n.mu.Lock()
	defer n.mu.Unlock()
	address := netip.MustParseAddr(ip)
	if n.hosts[address] == nil {
		n.hosts[address] = &Host{network: n, ip: address}
	}
	return n.hosts[address]
}

// Cut stops all traffic from one host to another until Heal. Dials in either
// direction hang. What is written meanwhile arrives late, as it would by TCP.
func (n *Network) Cut(from, to string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cuts[[2]netip.Addr{netip.MustParseAddr(from), netip.MustParseAddr(to)}] = true
}

// Heal undoes all cuts.
func (n *Network) Heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.cuts)
	n.healed.raise()
	for c := range n.conns {
		c.wake()
	}
}

// SetDelay makes each write take a random time in the range to reach another host.
func (n *Network) SetDelay(least, most time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.minDelay, n.maxDelay = least, max(least, most)
}

// Break resets all connections of a host. Bytes on their way are lost.
func (n *Network) Break(host string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	ip := netip.MustParseAddr(host)
	for c := range n.conns {
		if c.local.Addr() == ip || c.remote.Addr() == ip {
			c.in.reset()
			c.out.reset()
		}
	}
}

func (n *Network) isCut(from, to netip.Addr) bool { return n.cuts[[2]netip.Addr{from, to}] }

func (n *Network) delay(from, to netip.Addr) time.Duration {
	if from == to {
		return 0
	}
	return n.minDelay + time.Duration(n.random.Int64N(int64(n.maxDelay-n.minDelay)+1))
}

// Host listens and dials under one IP address.
type Host struct {
	network  *Network
	ip       netip.Addr
	lastPort uint16
	sent     int64
}

// Sent returns how many bytes the host has written.
func (h *Host) Sent() int64 {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	return h.sent
}

// resolve takes an empty, unspecified or loopback host to mean this one.
func (h *Host) resolve(address string) (netip.AddrPort, error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return netip.AddrPort{}, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	ip := h.ip
	if err == nil && host != "" && host != "localhost" {
		ip, err = netip.ParseAddr(host)
		if ip.IsUnspecified() || ip.IsLoopback() && h.network.hosts[ip] == nil {
			ip = h.ip
		}
	}
	return netip.AddrPortFrom(ip, uint16(port)), err
}

func (h *Host) freePort() netip.AddrPort {
	for {
		h.lastPort = max(h.lastPort+1, firstFreePort)
		if address := netip.AddrPortFrom(h.ip, h.lastPort); h.network.listeners[address] == nil {
			return address
		}
	}
}

// Listen opens a port, or any free one for port 0.
func (h *Host) Listen(address string) (net.Listener, error) {
	n := h.network
	n.mu.Lock()
	defer n.mu.Unlock()
	local, err := h.resolve(address)
	switch {
	case err != nil:
	case local.Addr() != h.ip:
		err = errForeign
	case local.Port() == 0:
		local = h.freePort()
	case n.listeners[local] != nil:
		err = errInUse
	}
	if err != nil {
		return nil, opError("listen", local, err)
	}
	n.listeners[local] = &listener{host: h, address: local}
	return n.listeners[local], nil
}

// Dial connects after one round trip.
func (h *Host) Dial(ctx context.Context, address string) (net.Conn, error) {
	n := h.network
	n.mu.Lock()
	defer n.mu.Unlock()
	remote, err := h.resolve(address)
	if err != nil {
		return nil, opError("dial", remote, err)
	}
	there := remote.Addr()
	arrival := time.Now().Add(n.delay(h.ip, there) + n.delay(there, h.ip))
	for ctx.Err() == nil {
		if time.Now().Before(arrival) {
			n.wait(&n.healed, ctx.Done(), arrival)
		} else if n.isCut(h.ip, there) || n.isCut(there, h.ip) {
			n.wait(&n.healed, ctx.Done(), time.Time{})
		} else if l := n.listeners[remote]; l != nil {
			return l.connect(h), nil
		} else {
			return nil, opError("dial", remote, errRefused)
		}
	}
	return nil, opError("dial", remote, ctx.Err())
}

func opError(op string, address netip.AddrPort, err error) error {
	return &net.OpError{Op: op, Net: "tcp", Addr: net.TCPAddrFromAddrPort(address), Err: err}
}

// signal wakes all who wait for something to change.
type signal struct{ waiting chan struct{} }

func (s *signal) raise() {
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}

// wait releases the lock until the signal is raised, cancel is closed, or the
// time has come, unless that is zero.
func (n *Network) wait(s *signal, cancel <-chan struct{}, until time.Time) {
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	raised := s.waiting
	n.mu.Unlock()
	defer n.mu.Lock()
	var timeout <-chan time.Time
	if !until.IsZero() {
		timer := time.NewTimer(time.Until(until))
		defer timer.Stop()
		timeout = timer.C
	}
	select {
	case <-raised:
	case <-cancel:
	case <-timeout:
	}
}
