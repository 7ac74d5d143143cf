package gcs

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"crawler/gcs/internal/frame"
	"crawler/gcs/transport"
)

const (
	greetingTimeout = 5 * time.Second
	// Beyond this many unfinished handshakes the oldest is dropped, so that idle
	// strangers can neither use up descriptors nor keep members out.
	maxHandshakes = 256
	// exchangeTimeout bounds a request and its answer, which may be a snapshot.
	exchangeTimeout = time.Minute
)

// server answers the node's port. It serves the group's own requests, and passes the application's streams on.
type server struct {
	options   *Options
	loop      *loop
	dialer    *dialer
	services  *services
	admission admission
	started   chan struct{} // closed once the loop runs
}

func (s *server) accept() {
	type handshake struct {
		ctx    context.Context
		cancel context.CancelFunc
	}
	var unfinished []handshake
	for {
		raw, err := s.options.Listener.Accept()
		if err != nil {
			// Most likely descriptors ran out, which passes.
			if errors.Is(err, net.ErrClosed) || !sleep(s.loop.ctx, tickInterval) {
				return
			}
			continue
		}
		unfinished = slices.DeleteFunc(unfinished, func(h handshake) bool { return h.ctx.Err() != nil })
		if len(unfinished) >= maxHandshakes {
			unfinished[0].cancel()
		}
		ctx, cancel := context.WithTimeout(s.loop.ctx, greetingTimeout)
		unfinished = append(unfinished, handshake{ctx, cancel})
		s.loop.workers.Go(func() {
			conn, keep := s.dialer.endpoint.Accept(raw), context.AfterFunc(ctx, func() { raw.Close() })
			hello, err := s.welcome(ctx, conn)
			inTime := keep()
			cancel()
			if err != nil || !inTime {
				raw.Close()
				return
			}
			s.serve(conn, hello)
		})
	}
}

// welcome reads and answers a caller's greeting.
func (s *server) welcome(ctx context.Context, conn *tls.Conn) (hello greeting, err error) {
	if err := frame.ReadJSON(conn, &hello); err != nil {
		return hello, err
	}
	if hello.Service != serviceEcho {
		if _, ok := receive(ctx, s.started); !ok {
			return hello, ctx.Err()
		}
	}
	f := s.loop.facts()
	err = s.dialer.check(f, &hello)
	if err == nil {
		if name, ok := strings.CutPrefix(hello.Service, transport.ServicePrefix); ok {
			err = s.services.await(ctx, name)
		}
	}
	reply := s.dialer.greeting(f, conn)
	reply.Refusal, hello.Refusal = transport.Refuse(err), nil
	s.dialer.learn(&hello, hello.Address)
	return hello, errors.Join(err, frame.WriteJSON(conn, reply))
}

func (s *server) serve(conn *tls.Conn, hello greeting) {
	if name, ok := strings.CutPrefix(hello.Service, transport.ServicePrefix); ok {
		if !s.services.hand(name, conn) {
			conn.NetConn().Close()
		}
		return
	}
	defer hold(s.loop.ctx, conn)()
	if hello.Service == serviceLink {
		s.receivePackets(conn, hello)
		return
	}
	err := conn.SetDeadline(time.Now().Add(exchangeTimeout))
	switch hello.Service {
	case serviceProbe:
		var answer status
		err = s.loop.do(s.loop.ctx, func(n *node) { answer = n.status() })
		if err == nil {
			err = frame.WriteJSON(conn, answer)
		}
	case serviceImage:
		var im image
		err = s.loop.do(s.loop.ctx, func(n *node) { im = n.image() })
		if err == nil {
			err = writeImage(conn, im)
		}
	case serviceJoin:
		err = s.admission.serve(conn, hello)
	}
	if err != nil {
		s.options.Logger.Debug("request failed", "service", hello.Service, "from", hello.Address, "error", err)
	}
}

// receivePackets is the far end of a link.
func (s *server) receivePackets(conn io.ReadWriter, peer greeting) {
	for in := bufio.NewReader(conn); ; {
		p, err := readPacket(in)
		if err != nil || s.loop.facts().incarnation != peer.Incarnation {
			return
		}
		if p == (packet{}) {
			if _, err := conn.Write([]byte{byte(frame.Ping)}); err != nil {
				return
			}
		} else if !send(s.loop.ctx, s.loop.inbox, func(n *node) { n.receive(peer.Node, peer.Incarnation, p) }) {
			return
		}
	}
}
