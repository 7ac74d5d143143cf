package gcs

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
)

const wireVersion = 1

// What a connection is for.
const (
	serviceLink   = "link"  // packets, one way
	serviceProbe  = "probe" // a status
	serviceImage  = "image" // the raft state
	serviceJoin   = "join"
	serviceEcho   = "echo" // nothing: shows that a joiner can be dialled
	servicePrefix = "app/"
)

// greeting opens a connection in both directions. A client that is not a node
// sends only Wire and Service.
type greeting struct {
	Wire        int
	Protocol    string
	Group       string
	Incarnation incarnation
	Node        NodeID
	Address     string
	Recovering  bool `json:",omitzero"`

	Service string   `json:",omitzero"`
	To      NodeID   `json:",omitzero"` // zero for whoever is there
	Refusal *refusal `json:",omitzero"`
}

func (g *Group) greeting(f *facts, conn net.Conn) greeting {
	return greeting{
		Wire: wireVersion, Protocol: g.options.Protocol, Group: f.group, Incarnation: f.incarnation,
		Node: f.self.ID, Address: g.book.ownAddressOver(conn), Recovering: f.recovering,
	}
}

// vet returns the reason to turn a caller away. It is worded for the caller.
func (g *Group) vet(f *facts, hello greeting) error {
	switch {
	case hello.Wire != wireVersion:
		return fmt.Errorf("%w: the group speaks wire version %d and this program %d; run the same version everywhere",
			ErrProtocol, wireVersion, hello.Wire)
	case hello.Node == 0 && strings.HasPrefix(hello.Service, servicePrefix):
		return nil
	case hello.Protocol != g.options.Protocol:
		return fmt.Errorf("%w: the group speaks %q and this node %q; run the same version everywhere",
			ErrProtocol, g.options.Protocol, hello.Protocol)
	case hello.Node == 0 || hello.To != 0 && hello.To != f.self.ID:
		return errors.New("another node has that address now")
	case hello.Service == serviceEcho || hello.Service == serviceJoin:
		return nil
	case hello.Group != f.group:
		return errors.New("the node at that address belongs to another group")
	}
	_, seated := findMember(f.seats, hello.Node)
	switch age := hello.Incarnation.compare(f.incarnation); {
	case age < 0 && !seated:
		return ErrSuperseded
	case age < 0 && hello.Service != serviceImage:
		return errOutdated
	case age > 0:
		return errors.New("the node has yet to follow the group's recovery")
	case slices.Contains(f.dismissed, hello.Node):
		return ErrRemoved
	}
	return nil
}

// met draws the conclusions from a greeting of the peer that has the address.
func (g *Group) met(f *facts, peer greeting, address string) {
	if peer.Group != f.group || f.group == "" || peer.Node == 0 || peer.Node == f.self.ID {
		return
	}
	compatible := peer.Wire == wireVersion && peer.Protocol == g.options.Protocol
	g.book.note(peer.Node, address, compatible)
	if !compatible {
		return
	}
	if peer.Refusal != nil && (errors.Is(peer.Refusal, ErrRemoved) || errors.Is(peer.Refusal, ErrSuperseded)) {
		g.halt(peer.Refusal.Unwrap())
		return
	}
	switch age := peer.Incarnation.compare(f.incarnation); {
	case age > 0:
		offer(g.newer, address)
	case age == 0 && !peer.Recovering:
		offer(g.inbox, func(n *node) { n.answered(peer.Node) })
	}
}
