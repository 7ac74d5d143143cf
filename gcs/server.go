package gcs

import (
	"context"
	"crypto/tls"
	"errors"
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

func (g *Group) acceptConnections() {
	type handshake struct {
		ctx    context.Context
		cancel context.CancelFunc
	}
	var unfinished []handshake
	for {
		raw, err := g.options.Listener.Accept()
		if err != nil {
			// Most likely descriptors ran out, which passes.
			if errors.Is(err, net.ErrClosed) || !sleep(g.ctx, tickInterval) {
				return
			}
			continue
		}
		unfinished = slices.DeleteFunc(unfinished, func(h handshake) bool { return h.ctx.Err() != nil })
		if len(unfinished) >= maxHandshakes {
			unfinished[0].cancel()
		}
		ctx, cancel := context.WithTimeout(g.ctx, greetingTimeout)
		unfinished = append(unfinished, handshake{ctx, cancel})
		g.workers.Go(func() {
			conn, keep := g.endpoint.Accept(raw), closeOn(ctx, raw)
			hello, err := g.welcome(ctx, conn)
			inTime := keep()
			cancel()
			if err != nil || !inTime {
				raw.Close()
				return
			}
			g.serve(conn, hello)
		})
	}
}

// welcome reads and answers a caller's greeting.
func (g *Group) welcome(ctx context.Context, conn *tls.Conn) (hello greeting, err error) {
	if err := frame.ReadJSON(conn, &hello); err != nil {
		return hello, err
	}
	if hello.Service != serviceEcho {
		if _, ok := receive(ctx, g.started); !ok {
			return hello, ctx.Err()
		}
	}
	f := g.facts.Load()
	err = g.vet(f, &hello)
	if err == nil {
		if name, ok := strings.CutPrefix(hello.Service, transport.ServicePrefix); ok {
			err = g.services.await(ctx, name)
		}
	}
	reply := g.greeting(f, conn)
	reply.Refusal, hello.Refusal = transport.Refuse(err), nil
	g.met(f, new(hello), hello.Address)
	return hello, errors.Join(err, frame.WriteJSON(conn, reply))
}

func (g *Group) serve(conn *tls.Conn, hello greeting) {
	if name, ok := strings.CutPrefix(hello.Service, transport.ServicePrefix); ok {
		if !g.services.hand(name, conn) {
			conn.NetConn().Close()
		}
		return
	}
	defer hold(g.ctx, conn)()
	if hello.Service == serviceLink {
		g.receivePackets(conn, hello)
		return
	}
	err := conn.SetDeadline(time.Now().Add(exchangeTimeout))
	switch hello.Service {
	case serviceProbe:
		err = g.serveProbe(conn)
	case serviceImage:
		err = g.serveImage(conn)
	case serviceJoin:
		err = g.serveJoin(conn, hello)
	}
	if err != nil {
		g.log.Debug("request failed", "service", hello.Service, "from", hello.Address, "error", err)
	}
}
