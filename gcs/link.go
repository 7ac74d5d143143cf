package gcs

import (
	"bufio"
	"context"
	"crypto/tls"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
)

const (
	linkQueueLength = 256
	minRedial       = 50 * time.Millisecond
	maxRedial       = time.Second

	// TCP backs off for ever longer during a partition. Pings notice that, so
	// that a fresh connection is ready soon after the network is.
	pingInterval = time.Second
	pongTimeout  = 3 * time.Second
	slowestLink  = 128 << 10 // bytes a second
)

// route names a link. Log entries have their own, so that heartbeats, votes and
// leases never queue behind them.
type route struct {
	to      NodeID
	entries bool
}

func routeFor(to NodeID, p packet) route {
	kind := p.raft.GetType()
	return route{to, kind == pb.MsgApp || kind == pb.MsgSnap || kind == pb.MsgProp}
}

// link carries packets to one peer, in order, and drops those it cannot deliver.
type link struct {
	queue     chan packet
	wake      chan struct{} // cuts short the pause before the next dial
	connected atomic.Bool
	close     context.CancelFunc
}

func (d *dialer) openLink(to NodeID) *link {
	ctx, cancel := context.WithCancel(d.loop.ctx)
	l := &link{queue: make(chan packet, linkQueueLength), wake: make(chan struct{}, 1), close: cancel}
	d.loop.workers.Go(func() {
		for pause := minRedial; ; {
			first, ok := receive(ctx, l.queue)
			if !ok {
				return
			}
			if conn, err := d.dialMember(ctx, to, serviceLink); err == nil {
				l.pump(ctx, conn, first)
				pause = minRedial
				continue
			}
			for len(l.queue) > 0 {
				<-l.queue
			}
			select {
			case <-time.After(pause):
			case <-l.wake:
			case <-ctx.Done():
			}
			pause = min(2*pause, maxRedial)
		}
	})
	return l
}

// pump writes packets until the connection fails.
func (l *link) pump(ctx context.Context, conn *tls.Conn, next packet) {
	ctx, fail := context.WithCancel(ctx)
	var reader sync.WaitGroup
	defer reader.Wait()
	defer hold(ctx, conn)()
	defer fail()
	l.connected.Store(true)
	defer l.connected.Store(false)

	var pongDue atomic.Bool
	reader.Go(func() {
		defer fail()
		for pong := make([]byte, 1); ; pongDue.Store(false) {
			if _, err := conn.Read(pong); err != nil || conn.SetReadDeadline(time.Time{}) != nil {
				return
			}
		}
	})

	meter := &meteredWriter{conn: conn}
	out := bufio.NewWriter(meter)
	var pinged time.Time
	for ok := ctx.Err() == nil; ok; next, ok = receive(ctx, l.queue) {
		if time.Since(pinged) >= pingInterval && pongDue.CompareAndSwap(false, true) {
			pinged = time.Now()
			// Errors stick to the connection and the writer, and show below.
			_ = conn.SetReadDeadline(pinged.Add(timeoutFor(meter.written)))
			_ = writePacket(out, packet{})
			meter.written = 0
		}
		if next != (packet{}) && writePacket(out, next) != nil || len(l.queue) == 0 && out.Flush() != nil {
			return
		}
	}
}

// timeoutFor returns how long a peer may take to get through so many bytes.
func timeoutFor(bytes int) time.Duration {
	return pongTimeout + time.Duration(bytes/slowestLink)*time.Second
}

// meteredWriter counts bytes, and gives each write a deadline to suit its size.
type meteredWriter struct {
	conn    *tls.Conn
	written int
}

func (w *meteredWriter) Write(data []byte) (int, error) {
	w.written += len(data)
	if len(data) >= slowestLink {
		_ = w.conn.SetWriteDeadline(time.Now().Add(timeoutFor(w.written)))
		defer w.conn.SetWriteDeadline(time.Time{}) //nolint:errcheck // a broken connection fails the next write
	}
	return w.conn.Write(data)
}
