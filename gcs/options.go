package gcs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"crawler/gcs/transport"
)

// Application is the deterministic state machine that the group replicates.
// Its methods are called one at a time, in the same sequence on every member,
// and again from the last snapshot when a node restarts. They must not block.
// The first calls come before Create, Join or Resume returns.
type Application interface {
	// Deliver hands over a multicast message, which must not be modified.
	Deliver(from NodeID, message []byte)
	// ViewChanged announces the next view.
	ViewChanged(View)
	// Snapshot encodes the state that the calls so far have produced.
	Snapshot() []byte
	// Restore replaces the state by a snapshot that was taken in the given
	// view. It stands in for all the calls before that snapshot.
	Restore(state []byte, view View) error
}

// Checker is an Application that can tell a message which it does not know, as one from a
// later release. An error halts the node before the message is delivered.
type Checker interface {
	Check(message []byte) error
}

// These are defined in package transport, which clients can import without raft.
type (
	NodeID   = transport.NodeID
	Network  = transport.Network
	Versions = transport.Versions
)

// NewToken returns a secret for a new group.
func NewToken() string { return transport.NewToken() }

// Options configure one run of a node.
type Options struct {
	// Dir is the node's folder, in which the group keeps FileName.
	Dir string
	// Token is the group's secret; see NewToken.
	Token string
	// Name must be free in the group. Empty means the stored name, or for a new
	// node the host name, made unique.
	Name string
	// Listener is the node's port. The group closes it, also if it fails to start.
	Listener net.Listener
	// Advertise is the address that other members dial. Empty means the
	// listener's, or if that is a wildcard, the one by which peers are reached.
	Advertise string
	// Version is shown in views.
	Version string
	// Protocol names the application. Nodes and folders of another are refused.
	Protocol string
	// Versions are those of the group that the application knows.
	Versions Versions
	Network  Network
	Logger   *slog.Logger
	// NoSync turns off fsync and the disk reserve. It is for tests.
	NoSync bool
	// Skew is added to the wall clock. It is for tests.
	Skew func() time.Duration

	// Admit decides on the Request of a node that joins through this member. Its
	// error goes to the joiner. It may wait until its context ends.
	Admit func(ctx context.Context, request []byte) error
	// Request is what this node shows to Admit if it joins.
	Request []byte
}

const maxNameLength = 100

func (o *Options) complete() error {
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	switch {
	case o.Dir == "" || o.Listener == nil:
		return errors.New("a node needs a folder and a listener")
	case len(o.Name) > maxNameLength || !utf8.ValidString(o.Name) || strings.ContainsFunc(o.Name, unprintable):
		return fmt.Errorf("a node's name must be printable text of at most %d bytes", maxNameLength)
	}
	return nil
}
