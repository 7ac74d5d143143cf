package gcs

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"crawler/gcs/transport"
)

// Dial opens a stream to a service of a member, having checked that it is that
// very node, in this group and incarnation. The stream is the caller's to close,
// also after the group has been closed.
func (g *Group) Dial(ctx context.Context, to NodeID, service string) (net.Conn, error) {
	ctx, cancel := g.bind(ctx)
	defer cancel()
	conn, err := g.dialMember(ctx, to, transport.ServicePrefix+service)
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
	var reply greeting
	conn, err := g.endpoint.Connect(ctx, address, func(conn net.Conn) transport.Greeting {
		hello := g.greeting(f, conn)
		hello.To, hello.Service = to, service
		return &hello
	}, &reply)
	g.met(f, &reply, address)
	return conn, reply, err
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
