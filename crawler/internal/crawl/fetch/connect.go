package fetch

import (
	"container/list"
	"context"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"crawler/scheduler/weburl"
)

// route says which requests a connection may serve.
type route struct {
	origin   string
	insecure bool
}

// conn is a connection to one origin. One request uses it at a time.
type conn struct {
	route      route
	unverified bool // its certificate is accepted only because the route is insecure
	address    netip.Addr
	wire       *wire
	stream     net.Conn         // the wire, or TLS over it
	http2      *http.ClientConn // nil for HTTP/1
	proxy      *proxyServer     // set if requests go to a proxy in the clear
	reused     bool

	idleSince time.Time
	place     *list.Element // in the pool
}

// close may be called at any time, from any goroutine. It skips the farewells
// of TLS and HTTP/2, which could block.
func (c *conn) close() { c.wire.Close() }

// connect opens a connection to the origin of u, ready for a request. It falls back
// on older kinds of TLS as far as it must.
func (c *Client) connect(ctx context.Context, u weburl.URL, insecure bool) (*conn, *Error) {
	q := c.quirks.of(u.Origin())
	conn, failure, inHandshake := c.open(ctx, u, insecure, q)
	for latest := failure; inHandshake && q.hello.mayMend(latest) && ctx.Err() == nil; {
		q.hello++
		conn, latest, inHandshake = c.open(ctx, u, insecure, q)
		if latest == nil || latest.Cause != causeTLS || isCertificate(latest) { // else the first error tells most
			failure = latest
		}
	}
	if failure == nil {
		c.quirks.change(u.Origin(), func(known *quirks) { known.hello = q.hello })
		return conn, nil
	}
	if ctx.Err() == nil {
		c.quirks.Remove(u.Origin()) // they may be what is wrong
	}
	if failure.Cause == causeLocal {
		c.idle.shed()
	}
	failure.HostWide = true
	return nil, failure
}

// open makes one try. InHandshake says that it failed in TLS with the origin.
func (c *Client) open(ctx context.Context, u weburl.URL, insecure bool, q quirks) (_ *conn, _ *Error, inHandshake bool) {
	won, failure := c.reach(ctx, u, q)
	if failure != nil {
		return nil, failure, false
	}
	wire := &wire{Conn: won.socket, silence: c.options.Timeout}
	conn := &conn{route: route{strings.Clone(u.Origin()), insecure}, address: won.address, wire: wire, stream: wire}
	wire.watch(time.Now().Add(c.options.Timeout))
	defer wire.unwatch()
	defer context.AfterFunc(ctx, conn.close)()
	var err error
	cause := causeProxy
	if c.proxy != nil {
		err = c.passProxy(ctx, conn, u)
	}
	if err == nil && u.Scheme() == "https" {
		cause, err = causeTLS, c.secure(ctx, conn, u.Host(), u.Port(), q)
	}
	if err != nil {
		conn.close()
		return nil, classify(wire.explain(err), cause), cause == causeTLS
	}
	return conn, nil, false
}

// reach opens a socket to the host of u, or to the proxy, whose address it does not tell.
func (c *Client) reach(ctx context.Context, u weburl.URL, q quirks) (attempt, *Error) {
	addresses, err := c.allowedAddresses(ctx, u.Host(), u.Port())
	if err != nil {
		return attempt{}, classify(err, causeDNS)
	}
	if c.proxy != nil {
		return c.reachProxy(ctx)
	}
	won := c.race(ctx, u.Host(), inDialOrder(addresses, q.address), u.Port())
	if won.err != nil {
		return attempt{}, classify(won.err, causeNetwork)
	}
	if len(addresses) > 1 && (won.address != addresses[0] || q.address.IsValid()) {
		c.quirks.change(u.Origin(), func(q *quirks) { q.address = won.address })
	}
	return won, nil
}

// hostPort takes a host as URLs have it, with IPv6 in brackets.
func hostPort(host string, port int) string { return host + ":" + strconv.Itoa(port) }
