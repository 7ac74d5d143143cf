package gcs

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"crawler/gcs/transport"
)

// What a connection is for.
const (
	serviceLink  = "link"  // packets, one way
	serviceProbe = "probe" // a status
	serviceImage = "image" // the raft state
	serviceJoin  = "join"
	serviceEcho  = "echo" // nothing: shows that a joiner can be dialled
)

// greeting opens a connection in both directions. A client that is not a node
// sends only the header.
type greeting struct {
	transport.Header
	Protocol    string
	Group       string
	Incarnation incarnation
	Node        NodeID
	Address     string
	Recovering  bool      `json:",omitzero"`
	History     history   `json:",omitzero"`
	Time        time.Time `json:",omitzero"` // the group's
	To          NodeID    `json:",omitzero"` // zero for whoever is there
}

func (d *dialer) greeting(f *facts, conn net.Conn) *greeting {
	hello := f.greeting()
	hello.Wire, hello.Versions, hello.Protocol = transport.WireVersion, d.options.Versions, d.options.Protocol
	hello.Address, hello.Time = d.book.ownAddressOver(conn), d.clock.now()
	return hello
}

func (f *facts) greeting() *greeting {
	return &greeting{Group: f.group, Incarnation: f.incarnation, Node: f.self.ID, Recovering: f.recovering, History: f.history}
}

// check returns the reason to turn a caller away. It is worded for the caller.
func (d *dialer) check(f *facts, hello *greeting) error {
	switch {
	case hello.Wire != transport.WireVersion:
		return fmt.Errorf("%w: the group speaks wire version %d and this program %d; run the same version everywhere",
			ErrProtocol, transport.WireVersion, hello.Wire)
	case !hello.Versions.Overlap(d.options.Versions):
		return fmt.Errorf("%w: that node runs release %s, with which this program cannot work; upgrade the older of the two", ErrVersion, d.options.Version)
	case hello.Node == 0 && strings.HasPrefix(hello.Service, transport.ServicePrefix):
		return nil
	case hello.Protocol != d.options.Protocol:
		return fmt.Errorf("%w: the group speaks %q and this node %q; run the same version everywhere",
			ErrProtocol, d.options.Protocol, hello.Protocol)
	case hello.Node == 0 || hello.To != 0 && hello.To != f.self.ID:
		return errors.New("another node has that address now")
	case hello.Service == serviceEcho:
		return nil
	case hello.Versions.Check(f.view.Version) != nil:
		return hello.Versions.Check(f.view.Version)
	case hello.Service == serviceJoin:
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
	case conflict(hello, f.greeting()):
		return errors.New("the two nodes have different histories, as one's folder is an old copy")
	}
	return nil
}

// learn acts on the greeting of the peer at an address. It may halt this node.
func (d *dialer) learn(peer *greeting, address string) {
	// The facts must be newer than the greeting. Else what this node did during the call would look like a history that it lacks.
	f := d.loop.facts()
	if peer.Group != f.group || f.group == "" || peer.Node == 0 || peer.Node == f.self.ID {
		return
	}
	if peer.History.Version > d.options.Versions.Max {
		d.loop.halt(d.options.Versions.Check(peer.History.Version))
		return
	}
	if peer.Wire != transport.WireVersion || peer.Protocol != d.options.Protocol || !peer.Versions.Overlap(d.options.Versions) {
		d.book.note(peer, address, false)
		return
	}
	own := f.greeting()
	inConflict := conflict(own, peer)
	dismissed := peer.Refusal != nil && (errors.Is(peer.Refusal, ErrRemoved) || errors.Is(peer.Refusal, ErrSuperseded))
	switch {
	case dismissed && (!own.History.Leased || !isOldCopy(peer, own)): // an old copy cannot end a member that is at work
		d.loop.halt(peer.Refusal)
		return
	case inConflict && !peer.History.Leased && slices.Contains(f.dismissed, peer.Node): // it was removed, so what only it knows has been given up
		return
	case inConflict && mustHalt(own, peer):
		d.loop.halt(d.options.oldCopy("the member at " + address))
		return
	case inConflict:
		d.warnOfConflict.Do(func() {
			d.options.Logger.Warn("ignoring a node whose folder is from another history of this group, as after a restore", "address", address)
		})
		return
	}
	d.book.note(peer, address, true)
	switch age := peer.Incarnation.compare(f.incarnation); {
	case age > 0:
		offer(d.newer, address)
	case age == 0 && !peer.Recovering:
		heard := time.Now()
		offer(d.loop.inbox, func(n *node) { n.answered(peer, heard) })
	}
}
