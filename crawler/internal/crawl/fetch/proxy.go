package fetch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"

	"golang.org/x/net/proxy"

	"crawler/crawler/config"
	"crawler/scheduler/weburl"
)

var (
	errProxyLogin = errors.New("the proxy wants a valid login: give it as http://user:password@host:port")
	errProxyDown  = errors.New("the proxy cannot be used")
)

// proxyDown marks a failure that came before the proxy was told of any host.
func proxyDown(err error) error { return fmt.Errorf("%w: %w", errProxyDown, err) }

type proxyServer struct {
	scheme string
	host   string // with IPv6 in brackets
	port   int
	login  *proxy.Auth // nil for none
}

// parseProxy returns nil for no proxy.
func parseProxy(address string) (*proxyServer, error) {
	u, port, err := config.ParseProxy(address)
	if u == nil {
		return nil, err
	}
	p := &proxyServer{scheme: u.Scheme, host: strings.TrimSuffix(u.Host, ":"+u.Port()), port: port}
	if u.User != nil {
		password, _ := u.User.Password()
		p.login = &proxy.Auth{User: u.User.Username(), Password: password}
	}
	return p, nil
}

// appendLogin appends the header line that logs in to an HTTP proxy, if any.
func (p *proxyServer) appendLogin(head []byte) []byte {
	if p.login == nil {
		return head
	}
	return appendField(head, "Proxy-Authorization", basic(p.login.User+":"+p.login.Password))
}

// reachProxy opens a socket to the proxy. The user chose it, so it may well be private.
func (c *Client) reachProxy(ctx context.Context) (attempt, *Error) {
	addresses, err := c.resolve(ctx, c.proxy.host)
	won := attempt{err: err}
	if err == nil || len(addresses) > 0 {
		won = c.race(ctx, c.proxy.host, inDialOrder(addresses, netip.Addr{}), c.proxy.port)
	}
	if won.err != nil {
		return attempt{}, classify(proxyDown(won.err), causeProxy)
	}
	return attempt{socket: won.socket}, nil
}

// proxyWantsLogin tells the proxy's own 407 from one that it has passed on, by
// asking it for a name that cannot exist.
func (c *Client) proxyWantsLogin(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout/2)
	defer cancel()
	r, failure := c.send(ctx, Request{URL: "http://login-check.invalid/", MaxBody: 1, aside: true}, nil)
	if failure != nil {
		return failure.ProxyDown
	}
	r.Release()
	return r.Status == http.StatusProxyAuthRequired
}

// passProxy makes conn, which leads to the proxy, lead to the origin of u.
func (c *Client) passProxy(ctx context.Context, conn *conn, u weburl.URL) error {
	p, target := c.proxy, hostPort(u.Host(), u.Port())
	switch p.scheme {
	case "socks5", "socks5h":
		socks, err := proxy.SOCKS5("tcp", hostPort(p.host, p.port), p.login, dialled{conn.stream})
		if err == nil {
			_, err = socks.Dial("tcp", target)
		}
		// The library's errors differ only in their text.
		if err != nil && (strings.Contains(err.Error(), "authentication") || strings.Contains(err.Error(), "protocol version")) {
			return proxyDown(err)
		}
		return err
	case "https":
		if _, err := conn.handshake(c.tlsConfig(ctx, conn, p.host, false)); err != nil {
			return proxyDown(err)
		}
	}
	if u.Scheme() == "http" {
		conn.proxy = p
		return nil
	}
	head := p.appendLogin(appendField([]byte("CONNECT "+target+" HTTP/1.1\r\n"), "Host", target))
	if _, err := conn.stream.Write(append(head, "\r\n"...)); err != nil {
		return err
	}
	// The client speaks first in TLS, so the reader cannot take too much.
	input := bufio.NewReader(io.LimitReader(conn.stream, int64(c.options.MaxHeader)))
	answer, err := http.ReadResponse(input, nil) //nolint:bodyclose // what follows is the tunnel
	switch {
	case err != nil:
		return fmt.Errorf("the proxy gave no valid answer: %.200w", err)
	case answer.StatusCode == http.StatusProxyAuthRequired:
		return errProxyLogin
	case answer.StatusCode/100 != 2:
		return fmt.Errorf("the proxy answered %d when asked for %s", answer.StatusCode, target)
	}
	return nil
}

// dialled hands the SOCKS library a connection that is open already.
type dialled struct{ conn net.Conn }

func (d dialled) Dial(_, _ string) (net.Conn, error) { return d.conn, nil }
