package memnet

import (
	"net"
	"net/netip"
	"time"
)

type listener struct {
	host    *Host
	address netip.AddrPort
	backlog []*conn
	changed signal
	closed  bool
}

// connect queues one end of a new connection and returns the other.
func (l *listener) connect(from *Host) *conn {
	there, back, source := &pipe{}, &pipe{}, from.freePort()
	client := &conn{host: from, local: source, remote: l.address, in: back, out: there}
	server := &conn{host: l.host, local: l.address, remote: source, in: there, out: back}
	from.network.conns[client], from.network.conns[server] = struct{}{}, struct{}{}
	l.backlog = append(l.backlog, server)
	l.changed.raise()
	return client
}

func (l *listener) Accept() (net.Conn, error) {
	n := l.host.network
	n.mu.Lock()
	defer n.mu.Unlock()
	for len(l.backlog) == 0 {
		if l.closed {
			return nil, opError("accept", l.address, net.ErrClosed)
		}
		n.wait(&l.changed, nil, time.Time{})
	}
	c := l.backlog[0]
	l.backlog = l.backlog[1:]
	return c, nil
}

func (l *listener) Close() error {
	n := l.host.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if l.closed {
		return opError("close", l.address, net.ErrClosed)
	}
	for _, c := range l.backlog {
		c.closeLocked()
	}
	l.closed, l.backlog = true, nil
	delete(n.listeners, l.address)
	l.changed.raise()
	return nil
}

func (l *listener) Addr() net.Addr { return net.TCPAddrFromAddrPort(l.address) }
