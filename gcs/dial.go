package gcs

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
)

// Dial opens a stream to a service of the node at an address, for a client that
// has the token but is not a member. The two must know a version in common.
func Dial(ctx context.Context, network Network, address, token, service string, versions Versions) (net.Conn, error) {
	config, err := tlsFromToken(token)
	if err != nil {
		return nil, err
	}
	conn, _, err := connect(ctx, network, config, address, func(net.Conn) greeting {
		return greeting{Wire: wireVersion, Versions: versions, Service: servicePrefix + service}
	})
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// Dial opens a stream to a service of a member, having checked that it is that
// very node, in this group and incarnation. The stream is the caller's to close,
// also after the group has been closed.
func (g *Group) Dial(ctx context.Context, to NodeID, service string) (net.Conn, error) {
	ctx, cancel := g.bind(ctx)
	defer cancel()
	conn, err := g.dialMember(ctx, to, servicePrefix+service)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

func (g *Group) dialMember(ctx context.Context, to NodeID, service string) (conn *tls.Conn, err error) {
	if g.ctx.Err() != nil {
		return nil, ErrClosed
	}
	member, _ := findMember(g.facts.Load().seats, to)
	err = fmt.Errorf("node %d is not a member", to)
	for _, address := range g.book.addressesOf(to, member.Address) {
		conn, _, err = g.dialAddress(ctx, address, to, service)
		if err == nil {
			break
		}
	}
	return conn, err
}

// dialAddress also returns the peer's greeting if that was a refusal.
func (g *Group) dialAddress(ctx context.Context, address string, to NodeID, service string) (*tls.Conn, greeting, error) {
	f := g.facts.Load()
	conn, reply, err := connect(ctx, g.options.Network, g.tls, address, func(conn net.Conn) greeting {
		hello := g.greeting(f, conn)
		hello.To, hello.Service = to, service
		return hello
	})
	g.met(f, &reply, address)
	return conn, reply, err
}

// connect dials, shakes hands and exchanges greetings.
func connect(ctx context.Context, network Network, config *tls.Config, address string, hello func(net.Conn) greeting) (*tls.Conn, greeting, error) {
	attempt, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	var reply greeting
	raw, err := dialRaw(attempt, network, address)
	if err == nil {
		conn := tls.Client(raw, config)
		keep := closeOn(attempt, raw)
		sent := hello(raw)
		err = writeJSON(conn, sent)
		if err == nil {
			err = readJSON(conn, &reply)
		}
		if !keep() {
			err = attempt.Err()
		}
		if err == nil && !sent.Versions.overlap(reply.Versions) {
			raw.Close()
			return nil, reply, sent.Versions.mismatch(address, reply.Versions)
		}
		if err == nil && reply.Refusal == nil {
			return conn, reply, nil
		}
		raw.Close()
	}
	switch {
	case reply.Refusal != nil:
		err = reply.Refusal
	case errors.Is(err, ErrWrongToken):
		err = fmt.Errorf("%s: %w; use the token of that node", address, ErrWrongToken)
	case errors.Is(ctx.Err(), context.Canceled):
		err = ctx.Err()
	default:
		err = fmt.Errorf("%w at %s (%w); check the address and that the node is running", ErrNobodyThere, address, rootCause(err))
	}
	return nil, reply, err
}

func dialRaw(ctx context.Context, network Network, address string) (net.Conn, error) {
	if network != nil {
		return network.Dial(ctx, address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// rootCause strips the layers that only repeat the address.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// closeOn closes a connection when the context ends. The returned function calls
// that off, and reports whether it was in time.
func closeOn(ctx context.Context, conn net.Conn) (keep func() bool) {
	return context.AfterFunc(ctx, func() { conn.Close() })
}

// hold ties a connection to a context. The returned function closes it at once,
// without the TLS farewell that could block.
func hold(ctx context.Context, conn *tls.Conn) (release func()) {
	keep := closeOn(ctx, conn.NetConn())
	return func() {
		keep()
		conn.NetConn().Close()
	}
}
