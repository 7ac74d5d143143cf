package fetch

import (
	"container/list"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"crawler/scheduler/weburl"
)

// maxShares is among how many of a host's addresses the time to connect is divided.
const maxShares = 3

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

// connect opens a connection to the origin of u, ready for a request.
func (c *Client) connect(ctx context.Context, u weburl.URL, insecure bool) (*conn, *Error) {
	host, port, cause := u.Host(), u.Port(), causeNetwork
	addresses, err := c.allowedAddresses(ctx, host, port)
	if err != nil {
		return nil, classify(err, causeDNS)
	}
	if c.proxy != nil {
		// The user chose the proxy, so it may well be private.
		host, port, cause = c.proxy.host, c.proxy.port, causeProxy
		if addresses, err = c.resolve(ctx, host); err != nil {
			return nil, classify(proxyDown(err), cause)
		}
	}
	socket, address, err := c.dialAny(ctx, host, addresses, port)
	if err != nil {
		if c.proxy != nil {
			err = proxyDown(err)
		}
		return nil, classify(err, cause)
	}
	wire := &wire{Conn: socket, silence: c.options.Timeout}
	conn := &conn{route: route{strings.Clone(u.Origin()), insecure}, wire: wire, stream: wire}
	if c.proxy == nil {
		conn.address = address
	}

	wire.watch(time.Now().Add(c.options.Timeout))
	defer wire.unwatch()
	defer context.AfterFunc(ctx, conn.close)()
	if c.proxy != nil {
		err = c.passProxy(conn, u)
	}
	if err == nil && u.Scheme() == "https" {
		cause = causeTLS
		err = c.secure(conn, u)
	}
	if err != nil {
		conn.close()
		return nil, classify(wire.explain(err), cause)
	}
	return conn, nil
}

// dialAny connects to the first of the addresses that answers. With none it
// leaves the name to Options.Dial.
func (c *Client) dialAny(ctx context.Context, host string, addresses []netip.Addr, port int) (net.Conn, netip.Addr, error) {
	if len(addresses) == 0 {
		socket, err := c.dial(ctx, hostPort(host, port), c.options.Timeout)
		return socket, netip.Addr{}, err
	}
	var failure error
	deadline := time.Now().Add(c.options.Timeout)
	for i, address := range addresses {
		share := time.Until(deadline) / time.Duration(min(len(addresses)-i, max(maxShares-i, 1)))
		socket, err := c.dial(ctx, netip.AddrPortFrom(address, uint16(port)).String(), share)
		if err == nil {
			return socket, address, nil
		}
		// "No route" for a family that this machine lacks is the least telling error.
		if failure == nil || classify(failure, causeNetwork).Cause == causeNetwork {
			failure = err
		}
		if ctx.Err() != nil || !time.Now().Before(deadline) {
			break
		}
	}
	return nil, netip.Addr{}, failure
}

func (c *Client) dial(ctx context.Context, address string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if c.options.Dial != nil {
		return c.options.Dial(ctx, address)
	}
	// No connection is quiet long enough for TCP keep-alives to earn their system calls.
	return (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp", address)
}

// secure starts TLS on conn, and HTTP/2 if the server picks it.
func (c *Client) secure(conn *conn, u weburl.URL) error {
	secured, err := c.handshake(conn, u.Host(), conn.route.insecure, "h2", "http/1.1")
	if err == nil && secured.ConnectionState().NegotiatedProtocol == "h2" {
		conn.http2, err = startHTTP2(c.http2, secured, hostPort(u.Host(), u.Port()))
	}
	return err
}

func (c *Client) handshake(conn *conn, host string, insecure bool, protocols ...string) (*tls.Conn, error) {
	config := c.tls.Clone()
	config.ServerName = strings.Clone(strings.Trim(host, "[]"))
	config.NextProtos = protocols
	if insecure {
		config.InsecureSkipVerify, config.ClientSessionCache = true, nil
		config.VerifyConnection = func(state tls.ConnectionState) error {
			o := x509.VerifyOptions{DNSName: config.ServerName, Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
			for _, certificate := range state.PeerCertificates[1:] {
				o.Intermediates.AddCert(certificate)
			}
			_, err := state.PeerCertificates[0].Verify(o)
			conn.unverified = err != nil
			return nil
		}
	}
	secured := tls.Client(conn.stream, config)
	conn.stream = secured
	return secured, secured.Handshake()
}

// hostPort takes a host as URLs have it, with IPv6 in brackets.
func hostPort(host string, port int) string { return host + ":" + strconv.Itoa(port) }
