package memnet

import (
	"bytes"
	"io"
	"net"
	"net/netip"
	"os"
	"time"
)

// bufferSize is how many unread bytes make a writer wait.
const bufferSize = 1 << 20

// pipe is one direction of a connection.
type pipe struct {
	segments []segment
	size     int
	endsAt   time.Time // when the writer's Close reaches the reader; zero while open
	broken   bool
	changed  signal
}

type segment struct {
	data    []byte
	arrival time.Time
}

func (p *pipe) reset() {
	p.segments, p.size, p.broken = nil, 0, true
	p.changed.raise()
}

type conn struct {
	host                        *Host
	local, remote               netip.AddrPort
	in, out                     *pipe
	readDeadline, writeDeadline time.Time
	closed                      bool
}

// due reports whether a time is set and has come.
func due(t time.Time) bool { return !t.IsZero() && !time.Now().Before(t) }

// earlier returns the first of two times, where zero is never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (c *conn) failure(op string, deadline time.Time) error {
	switch {
	case c.closed:
		return opError(op, c.remote, net.ErrClosed)
	case c.in.broken:
		return opError(op, c.remote, errReset)
	case due(deadline):
		return opError(op, c.remote, os.ErrDeadlineExceeded)
	}
	return nil
}

func (c *conn) hearsPeer() bool { return !c.host.network.isCut(c.remote.Addr(), c.local.Addr()) }

func (c *conn) Read(buffer []byte) (int, error) {
	n := c.host.network
	n.mu.Lock()
	defer n.mu.Unlock()
	for p := c.in; ; {
		if err := c.failure("read", c.readDeadline); err != nil || len(buffer) == 0 {
			return 0, err
		}
		next := p.endsAt
		if len(p.segments) > 0 {
			next = p.segments[0].arrival
		}
		switch {
		case !c.hearsPeer():
			n.wait(&p.changed, nil, c.readDeadline)
		case !due(next):
			n.wait(&p.changed, nil, earlier(next, c.readDeadline))
		case len(p.segments) == 0:
			return 0, io.EOF
		default:
			return p.take(buffer), nil
		}
	}
}

// take moves bytes that have arrived into the buffer.
func (p *pipe) take(buffer []byte) (total int) {
	for total < len(buffer) && len(p.segments) > 0 && due(p.segments[0].arrival) {
		head := &p.segments[0]
		copied := copy(buffer[total:], head.data)
		total += copied
		head.data = head.data[copied:]
		if len(head.data) == 0 {
			*head, p.segments = segment{}, p.segments[1:]
		}
	}
	p.size -= total
	p.changed.raise()
	return total
}

func (c *conn) Write(data []byte) (written int, err error) {
	n := c.host.network
	n.mu.Lock()
	defer n.mu.Unlock()
	for p := c.out; ; {
		if err := c.failure("write", c.writeDeadline); err != nil || written == len(data) {
			return written, err
		}
		peerCloses := c.in.endsAt
		if !c.hearsPeer() {
			peerCloses = time.Time{}
		}
		if due(peerCloses) {
			return written, opError("write", c.remote, errReset)
		}
		part := data[written:min(len(data), written+bufferSize-p.size)]
		if len(part) == 0 {
			n.wait(&p.changed, nil, earlier(peerCloses, c.writeDeadline))
			continue
		}
		p.segments = append(p.segments, segment{bytes.Clone(part), c.arrival()})
		p.size += len(part)
		c.host.sent += int64(len(part))
		p.changed.raise()
		written += len(part)
		if written == len(data) {
			return written, nil
		}
	}
}

func (c *conn) arrival() time.Time {
	return time.Now().Add(c.host.network.delay(c.local.Addr(), c.remote.Addr()))
}

func (c *conn) Close() error {
	n := c.host.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if c.closed {
		return opError("close", c.remote, net.ErrClosed)
	}
	c.closeLocked()
	return nil
}

func (c *conn) closeLocked() {
	c.closed, c.out.endsAt = true, c.arrival()
	delete(c.host.network.conns, c)
	c.wake()
}

func (c *conn) wake() {
	c.in.changed.raise()
	c.out.changed.raise()
}

func (c *conn) setDeadlines(t time.Time, deadlines ...*time.Time) error {
	c.host.network.mu.Lock()
	defer c.host.network.mu.Unlock()
	for _, d := range deadlines {
		*d = t
	}
	c.wake()
	return nil
}

func (c *conn) SetDeadline(t time.Time) error {
	return c.setDeadlines(t, &c.readDeadline, &c.writeDeadline)
}
func (c *conn) SetReadDeadline(t time.Time) error  { return c.setDeadlines(t, &c.readDeadline) }
func (c *conn) SetWriteDeadline(t time.Time) error { return c.setDeadlines(t, &c.writeDeadline) }
func (c *conn) LocalAddr() net.Addr                { return net.TCPAddrFromAddrPort(c.local) }
func (c *conn) RemoteAddr() net.Addr               { return net.TCPAddrFromAddrPort(c.remote) }
