package fetch

import (
	"container/list"
	"crypto/tls"
	"slices"
	"sync"
	"time"
)

const (
	idleTimeout = 15 * time.Second
	sweepEvery  = idleTimeout / 5
	// A connection that has been idle for less than this is likely to be used again.
	stillWarm = 2 * time.Second

	// What idle connections may hold in all, and estimates for one.
	idleBytes  = 128 << 20
	plainBytes = 2 << 10
	tlsBytes   = 48 << 10
	http2Bytes = 80 << 10
)

// pool keeps idle connections, within a number and an amount of memory.
type pool struct {
	limit, perOrigin int

	mu      sync.Mutex
	byRoute map[route][]*conn
	byAge   list.List // of *conn, oldest first
	bytes   int
	sweeper *time.Timer // nil while no sweep is due
	closed  bool
}

func newPool(limit, perOrigin int) *pool {
	return &pool{limit: limit, perOrigin: perOrigin, byRoute: map[route][]*conn{}}
}

func (c *conn) idleBytes() int {
	if c.http2 != nil {
		return http2Bytes
	}
	if _, secured := c.stream.(*tls.Conn); secured {
		return tlsBytes
	}
	return plainBytes
}

// take returns the route's most recently used connection, or nil.
func (p *pool) take(r route) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	conns := p.byRoute[r]
	if len(conns) == 0 {
		return nil
	}
	return p.remove(conns[len(conns)-1])
}

// put keeps c or closes it. A full pool keeps its warm connections rather than
// c: with more sites taking turns than fit, dropping the oldest would drop each
// one just before its next use.
func (p *pool) put(c *conn) {
	c.idleSince = time.Now()
	var surplus []*conn
	full := func() bool { return p.byAge.Len() >= p.limit || p.bytes+c.idleBytes() > idleBytes }
	p.mu.Lock()
	for full() && p.oldestIdleFor(stillWarm) {
		surplus = append(surplus, p.removeOldest())
	}
	if p.closed || full() || len(p.byRoute[c.route]) >= p.perOrigin {
		surplus = append(surplus, c)
	} else {
		c.place = p.byAge.PushBack(c)
		p.byRoute[c.route] = append(p.byRoute[c.route], c)
		p.bytes += c.idleBytes()
		if p.sweeper == nil {
			p.sweeper = time.AfterFunc(sweepEvery, func() { p.sweep(idleTimeout) })
		}
	}
	p.mu.Unlock()
	closeAll(surplus)
}

// sweep closes the connections that have been idle for age.
func (p *pool) sweep(age time.Duration) {
	var stale []*conn
	p.mu.Lock()
	for p.oldestIdleFor(age) {
		stale = append(stale, p.removeOldest())
	}
	if p.byAge.Len() > 0 {
		p.sweeper.Reset(sweepEvery)
	} else if p.sweeper != nil {
		p.sweeper.Stop()
		p.sweeper = nil
	}
	p.mu.Unlock()
	closeAll(stale)
}

// shed closes all idle connections, to free their descriptors.
func (p *pool) shed() { p.sweep(0) }

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.shed()
}

func (p *pool) oldestIdleFor(age time.Duration) bool {
	oldest := p.byAge.Front()
	return oldest != nil && time.Since(oldest.Value.(*conn).idleSince) >= age
}

func (p *pool) removeOldest() *conn { return p.remove(p.byAge.Front().Value.(*conn)) }

func (p *pool) remove(c *conn) *conn {
	p.byAge.Remove(c.place)
	p.bytes -= c.idleBytes()
	if conns := p.byRoute[c.route]; len(conns) > 1 {
		p.byRoute[c.route] = slices.DeleteFunc(conns, func(other *conn) bool { return other == c })
	} else {
		delete(p.byRoute, c.route)
	}
	return c
}

func closeAll(conns []*conn) {
	for _, c := range conns {
		c.close()
	}
}
