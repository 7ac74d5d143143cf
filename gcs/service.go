package gcs

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"
)

// servicePatience is how long a caller waits for Listen to be called.
const servicePatience = 2 * time.Second

// Listen returns the streams that members and clients open to a service of this
// node. It replaces an earlier listener for that service. Closing the group
// closes the listener, but not the streams it has returned.
func (g *Group) Listen(service string) net.Listener {
	l := &serviceListener{address: g.options.Listener.Addr(), streams: make(chan net.Conn)}
	l.ctx, l.cancel = context.WithCancel(g.loop.ctx)
	g.server.services.add(service, l)
	return l
}

type serviceListener struct {
	ctx     context.Context
	cancel  context.CancelFunc
	address net.Addr
	streams chan net.Conn
}

func (l *serviceListener) Accept() (net.Conn, error) {
	if conn, ok := receive(l.ctx, l.streams); ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l *serviceListener) Close() error   { l.cancel(); return nil }
func (l *serviceListener) Addr() net.Addr { return l.address }

// services routes streams to the application's listeners.
type services struct {
	mu        sync.Mutex
	listeners map[string]*serviceListener
	added     chan struct{} // closed and replaced by add
}

func newServices() *services {
	return &services{listeners: map[string]*serviceListener{}, added: make(chan struct{})}
}

func (s *services) add(name string, l *serviceListener) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if earlier := s.listeners[name]; earlier != nil {
		earlier.cancel()
	}
	s.listeners[name] = l
	close(s.added)
	s.added = make(chan struct{})
}

func (s *services) find(name string) (l *serviceListener, added <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listeners[name], s.added
}

// await returns once a service is offered, since a node's port opens a moment
// before the application can call Listen.
func (s *services) await(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, servicePatience)
	defer cancel()
	for {
		l, added := s.find(name)
		if l != nil && l.ctx.Err() == nil {
			return nil
		}
		if l != nil {
			return fmt.Errorf("the node no longer offers %q; it may be shutting down", name)
		}
		if _, ok := receive(ctx, added); !ok {
			return fmt.Errorf("the node does not offer %q; it may still be starting", name)
		}
	}
}

// hand passes a stream to a service that await has found.
func (s *services) hand(name string, conn net.Conn) bool {
	l, _ := s.find(name)
	return send(l.ctx, l.streams, conn)
}
