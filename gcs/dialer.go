package gcs

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync"

	"crawler/gcs/transport"
)

// dialer calls other nodes. It also makes and judges the greetings of all
// connections, and so learns where the others are and what became of the group.
type dialer struct {
	options  *Options
	loop     *loop
	endpoint *transport.Endpoint
	book     *addressBook
	clock    *Clock

	newer          chan string // the address of a later incarnation
	warnOfConflict sync.Once
}

// self is this node, with the address that it gives the others.
func (d *dialer) self() Member {
	self := d.loop.facts().self
	self.Address, _ = d.book.ownAddress()
	return self
}

func (d *dialer) dialMember(ctx context.Context, to NodeID, service string) (conn *tls.Conn, err error) {
	if d.loop.ctx.Err() != nil {
		return nil, ErrClosed
	}
	member, _ := findMember(d.loop.facts().seats, to)
	err = fmt.Errorf("node %d is not a member", to)
	for _, address := range d.book.addressesOf(to, member.Address) {
		conn, _, err = d.dialAddress(ctx, address, to, service)
		if err == nil {
			break
		}
	}
	return conn, err
}

// dialAddress also returns the peer's greeting if that was a refusal.
func (d *dialer) dialAddress(ctx context.Context, address string, to NodeID, service string) (*tls.Conn, greeting, error) {
	var reply greeting
	conn, err := d.endpoint.Connect(ctx, address, func(conn net.Conn) transport.Greeting {
		hello := d.greeting(d.loop.facts(), conn)
		hello.To, hello.Service = to, service
		return hello
	}, &reply)
	d.learn(&reply, address)
	return conn, reply, err
}

// hold ties a connection to a context. The returned function closes it at once,
// without TLS's closing message, which could block.
func hold(ctx context.Context, conn *tls.Conn) (release func()) {
	keep := context.AfterFunc(ctx, func() { conn.NetConn().Close() })
	return func() {
		keep()
		conn.NetConn().Close()
	}
}
