package gcs

import (
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"
)

// addressBook knows where nodes were last found. The roster's addresses are not
// enough, since it takes a majority to change them.
type addressBook struct {
	mu       sync.Mutex
	own      string
	guessing bool // own is loopback for want of anything better
	hints    []string
	contacts map[NodeID]contact
	gossip   map[NodeID]string
}

type contact struct {
	address    string
	at         time.Time
	compatible bool
	awaited    []NodeID // by that node
}

func newAddressBook(listener net.Addr, advertise string, hints []string) *addressBook {
	b := &addressBook{hints: hints, contacts: map[NodeID]contact{}, gossip: map[NodeID]string{}}
	host, port, _ := net.SplitHostPort(listener.String())
	if h, p, err := net.SplitHostPort(advertise); err == nil {
		host, port = h, p
	} else if advertise != "" {
		host = strings.Trim(advertise, "[]")
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host, b.guessing = "127.0.0.1", true
	}
	b.own = net.JoinHostPort(host, port)
	return b
}

func (b *addressBook) ownAddress() (address string, guessed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.own, b.guessing
}

// ownAddressOver returns this node's address. A node that listens on all
// interfaces keeps the first one by which it talks to another machine.
func (b *addressBook) ownAddressOver(conn net.Conn) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if local := conn.LocalAddr().String(); b.guessing && !isLoopback(local) {
		host, _, _ := net.SplitHostPort(local)
		_, port, _ := net.SplitHostPort(b.own)
		b.own, b.guessing = net.JoinHostPort(host, port), false
	}
	return b.own
}

func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

func (b *addressBook) note(peer *greeting, address string, compatible bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.contacts[peer.Node] = contact{address, time.Now(), compatible, peer.History.Awaited}
}

func (b *addressBook) lastContact(id NodeID) contact {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.contacts[id]
}

// addressesOf lists where to look for a node, the likeliest place first.
func (b *addressBook) addressesOf(id NodeID, recorded string) []string {
	addresses := slices.Compact([]string{b.lastContact(id).address, recorded})
	return slices.DeleteFunc(addresses, func(a string) bool { return a == "" })
}

// share returns the best known address of each member, to tell a peer.
func (b *addressBook) share(seats []Member) map[NodeID]string {
	known := map[NodeID]string{}
	for _, m := range seats {
		known[m.ID] = b.addressesOf(m.ID, m.Address)[0]
	}
	return known
}

func (b *addressBook) hear(gossip map[NodeID]string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.Copy(b.gossip, gossip)
}

// everywhere lists, in order, all addresses at which a peer might be.
func (b *addressBook) everywhere(seats []Member) []string {
	var all []string
	for _, m := range seats {
		all = append(all, b.addressesOf(m.ID, m.Address)...)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	all = slices.AppendSeq(append(all, b.hints...), maps.Values(b.gossip))
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(a string) bool { return a == b.own })
}

// forget drops what is known about former members.
func (b *addressBook) forget(ids []NodeID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, id := range ids {
		delete(b.contacts, id)
		delete(b.gossip, id)
	}
}
