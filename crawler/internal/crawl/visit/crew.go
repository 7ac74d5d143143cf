package visit

import (
	"container/list"
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// A request that has heard next to nothing for longSilence gives up its worker and waits
	// aside. While hosts that silent are many, one does so after shortSilence.
	longSilence  = 4 * time.Second
	shortSilence = 200 * time.Millisecond
	// leastWait is how long any request may wait before it is cut short to make room.
	leastWait = time.Second
	tendEvery = shortSilence / 4
)

var errCrowdedOut = errors.New("the server had not answered when its place was needed, among many silent hosts")

// crew counts the workers, and takes them back from requests that are met with silence.
//
// The invariant: a request starts only while fewer than workers are busy, and at most
// room others wait aside. When they would be more, the one that has waited longest is cut
// short, unless its host is known to need time.
type crew struct {
	workers, room int
	freed         chan struct{}

	mu           sync.Mutex
	busy         int
	plain, slow  queues
	hurriedUntil time.Time
	tender       *time.Timer // nil while nothing is silent
}

// queues holds the shifts that wait for their hosts, longest first.
type queues struct{ working, aside list.List }

// shift is one task's hold on a worker.
type shift struct {
	began    time.Time
	silence  time.Duration // after which it always steps aside
	cut      context.CancelCauseFunc
	stepped  func() // is told when it steps aside
	workless bool
	queue    *list.List
	element  *list.Element
}

func newCrew(workers, room int) *crew {
	return &crew{workers: workers, room: room, freed: make(chan struct{}, 1)}
}

// hire waits for a worker, and reports whether one came before ctx ended. Only one goroutine may call it.
func (c *crew) hire(ctx context.Context) bool {
	for !c.tryHire() {
		select {
		case <-c.freed:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// tryHire takes a worker if one is free.
func (c *crew) tryHire() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	free := c.busy < c.workers
	if free {
		c.busy++
	}
	return free
}

// listen starts the clock of a shift that is about to ask a host.
func (c *crew) listen(s *shift, slow bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.began = time.Now()
	if slow {
		s.move(&c.slow.working)
	} else {
		s.move(&c.plain.working)
	}
	if c.tender == nil {
		c.tender = time.AfterFunc(tendEvery, c.tend)
	}
}

// heard gives a shift its worker for good. An answer cannot wait for one, so the workers may be overdrawn.
func (c *crew) heard(s *shift) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.move(nil)
	if s.workless {
		s.workless = false
		c.busy++
	}
}

// flowed starts the clock again, since a body may yet stall or drip. A download that has got under way is not cut short.
func (c *crew) flowed(s *shift) {
	c.heard(s)
	c.listen(s, true)
}

func (c *crew) end(s *shift) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.move(nil)
	c.dismiss(s)
}

func (c *crew) dismiss(s *shift) {
	if s.workless {
		return
	}
	s.workless = true
	c.busy--
	select {
	case c.freed <- struct{}{}:
	default:
	}
}

func (s *shift) move(to *list.List) {
	if s.queue != nil {
		s.queue.Remove(s.element)
	}
	s.queue = to
	if to != nil {
		s.element = to.PushBack(s)
	}
}

// tend has the shifts step aside that have been silent for too long.
func (c *crew) tend() {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.plain.longSilent(now)+c.slow.longSilent(now) >= min(c.workers, c.room) {
		c.hurriedUntil = now.Add(longSilence)
	}
	// Slow hosts cannot be cut short, so they leave a part of the room to others.
	for c.slow.aside.Len() < c.room*3/4 && c.stepAside(&c.slow, now) {
	}
	for c.stepAside(&c.plain, now) {
	}
	if c.plain.working.Len()+c.slow.working.Len() > 0 {
		c.tender.Reset(tendEvery)
	} else {
		c.tender = nil
	}
}

// stepAside frees the worker of the oldest in q, if it is time and there is room.
func (c *crew) stepAside(q *queues, now time.Time) bool {
	s := oldest(&q.working)
	if s == nil {
		return false
	}
	silence := s.silence
	if now.Before(c.hurriedUntil) {
		silence = min(silence, shortSilence)
	}
	if now.Sub(s.began) < silence {
		return false
	}
	if c.plain.aside.Len()+c.slow.aside.Len() >= c.room {
		first := oldest(&c.plain.aside)
		if first == nil || now.Sub(first.began) < leastWait {
			return false
		}
		first.move(nil)
		first.cut(errCrowdedOut)
		c.hurriedUntil = now.Add(longSilence)
	}
	s.move(&q.aside)
	c.dismiss(s)
	s.stepped()
	return true
}

func (q *queues) longSilent(now time.Time) (n int) {
	for e := q.aside.Front(); e != nil && now.Sub(e.Value.(*shift).began) >= e.Value.(*shift).silence; e = e.Next() {
		n++
	}
	return n
}

func oldest(shifts *list.List) *shift {
	if first := shifts.Front(); first != nil {
		return first.Value.(*shift)
	}
	return nil
}
