// Package transport opens connections to the nodes of a group. It is all that a client
// needs of package gcs, and links neither raft nor a database.
//
// Every connection is mutual TLS with a key derived from the group's token, so both ends
// are known to have the token. It begins with a greeting in each direction, and is handed
// to the caller only if the two ends know a version in common.
package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"crawler/gcs/internal/frame"
)

const (
	// WireVersion is the version of the greetings and frames.
	WireVersion = 1
	// ServicePrefix sets the application's services apart from the group's own.
	ServicePrefix = "app/"
	// DialTimeout bounds dialling, the TLS handshake and the greetings together.
	DialTimeout = 2500 * time.Millisecond
)

// NodeID names a node for as long as it has its seat. IDs are random, nonzero,
// never reused and below 2^53, so they survive JSON.
type NodeID = uint64

// Network carries the connections between nodes. Nil means TCP.
type Network interface {
	Listen(address string) (net.Listener, error)
	Dial(ctx context.Context, address string) (net.Conn, error)
}

// Header is the part of a greeting that clients and nodes have in common.
type Header struct {
	Wire     int
	Versions Versions `json:",omitzero"`
	Service  string   `json:",omitzero"` // that the caller wants
	Refusal  *Refusal `json:",omitzero"` // in the answer
}

// Greeting is a *Header, or a pointer to a struct that embeds one.
type Greeting interface{ header() *Header }

func (h *Header) header() *Header { return h }

// Dial opens a stream to a service of the node at an address, for a client that
// has the token but is not a member.
func Dial(ctx context.Context, network Network, address, token, service string, versions Versions) (net.Conn, error) {
	endpoint, err := NewEndpoint(network, token)
	if err != nil {
		return nil, err
	}
	hello := &Header{Wire: WireVersion, Versions: versions, Service: ServicePrefix + service}
	conn, err := endpoint.Connect(ctx, address, func(net.Conn) Greeting { return hello }, new(Header))
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// Endpoint makes and accepts the connections of one holder of a token.
type Endpoint struct {
	dial   func(ctx context.Context, address string) (net.Conn, error)
	config *tls.Config
}

// NewEndpoint derives the key from a token.
func NewEndpoint(network Network, token string) (*Endpoint, error) {
	config, err := tlsFromToken(token)
	if err != nil {
		return nil, err
	}
	if network != nil {
		return &Endpoint{network.Dial, config}, nil
	}
	return &Endpoint{dialTCP, config}, nil
}

func dialTCP(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// Accept secures an incoming connection. The handshake happens with the first read.
func (e *Endpoint) Accept(raw net.Conn) *tls.Conn { return tls.Server(raw, e.config) }

// Connect dials an address, sends the greeting that hello makes for the connection, and
// decodes the answer into reply. If the node refuses, reply is filled in all the same.
func (e *Endpoint) Connect(ctx context.Context, address string, hello func(net.Conn) Greeting, reply Greeting) (*tls.Conn, error) {
	attempt, cancel := context.WithTimeout(ctx, DialTimeout)
	defer cancel()
	raw, err := e.dial(attempt, address)
	if err != nil {
		return nil, explain(ctx, address, err)
	}
	conn, sent := tls.Client(raw, e.config), hello(raw)
	keep := context.AfterFunc(attempt, func() { raw.Close() })
	err = frame.WriteJSON(conn, sent)
	if err == nil {
		err = frame.ReadJSON(conn, reply)
	}
	if !keep() {
		err = attempt.Err()
	}
	ours, theirs := sent.header(), reply.header()
	switch {
	case err == nil && !ours.Versions.Overlap(theirs.Versions):
		err = ours.Versions.mismatch(address, theirs.Versions)
	case theirs.Refusal != nil:
		err = theirs.Refusal
	case err != nil:
		err = explain(ctx, address, err)
	default:
		return conn, nil
	}
	raw.Close()
	return nil, err
}

// explain says what to do about a connection that failed.
func explain(ctx context.Context, address string, err error) error {
	switch {
	case errors.Is(err, ErrWrongToken):
		return fmt.Errorf("%s: %w; use the token of that node", address, ErrWrongToken)
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	}
	for errors.Unwrap(err) != nil { // the outer layers only repeat the address
		err = errors.Unwrap(err)
	}
	return fmt.Errorf("%w at %s (%w); check the address and that the node is running", ErrNobodyThere, address, err)
}
