package scheduler

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

const (
	// turnLength is how many requests a host gets while others wait in line. Turns
	// keep the set of hosts at work, and so of open connections, no larger than the
	// workers can serve.
	turnLength    = 32
	headLength    = 8
	maxHeadLength = 32
)

// host is a host in memory. Its slot's lock guards all but its ticket.
type host struct {
	storage.Host
	slot    *slot
	loaded  bool // Host has been read from the store
	origins []*origin
	address netip.Addr

	head   []storage.Waiting     // the front of its queue
	from   storage.QueuePosition // where the queue goes on after head
	open   []weburl.URL
	turn   int           // requests in this turn
	slow   bool          // its last request took long
	putOff time.Duration // by how much a change of owner has delayed its next request

	ticket ticket
}

// front returns the first queued URL of a host that is not being fetched.
func (s *slot) front(h *host) (storage.Entry, bool) {
	for {
		if len(h.head) == 0 {
			h.head = s.stored.Queue(make([]storage.Waiting, 0, headLength), h.Name, h.from, headLength)
			if len(h.head) == 0 {
				return storage.Entry{}, false
			}
			h.from = h.head[len(h.head)-1].Position
			h.from.Order++
		}
		if w := h.head[0]; !slices.Contains(h.open, w.URL) {
			if e := s.f.store.Entry(s.id, w.URL); e.State == storage.Queued && e.Position() == w.Position {
				return e, true
			}
		}
		h.head = h.head[1:]
	}
}

// offer makes sure that front finds a queued URL that lies before the point it has read to.
func (h *host) offer(e *storage.Entry) {
	position := e.Position()
	if e.State != storage.Queued || position.Compare(h.from) >= 0 {
		return
	}
	at, _ := slices.BinarySearchFunc(h.head, position, func(w storage.Waiting, p storage.QueuePosition) int { return w.Position.Compare(p) })
	h.head = slices.Insert(h.head, at, storage.Waiting{URL: e.URL, Position: position})
	if len(h.head) > maxHeadLength {
		h.head, h.from = h.head[:maxHeadLength], h.head[maxHeadLength].Position
	}
}

// queued notes that a URL has joined its host's queue, behind all others of its rank.
func (s *slot) queued(e *storage.Entry, now time.Time) {
	if s.phase != working {
		return
	}
	switch h := s.hosts[e.URL.Host()]; {
	case h == nil && s.f.residents.full():
		s.leaveOnDisk(now)
	case h == nil:
		s.f.queue.line(s.remember(strings.Clone(e.URL.Host()), idle))
	default:
		h.offer(e)
		if len(h.open) < s.policy.PerHost {
			s.f.queue.restIf(h, h.wakeAt(), func(t ticket) bool { return t.state == idle || t.state == resting && t.due.After(h.ReadyAt) })
		}
	}
}

func (s *slot) remember(name string, state waitState) *host {
	h := &host{Host: storage.Host{Name: name}, slot: s, ticket: ticket{state: state}}
	s.hosts[name] = h
	s.f.residents.count.Add(1)
	return h
}

func (s *slot) load(h *host) {
	h.Host, h.loaded = s.stored.Host(h.Name), true
	stored := s.clock.local(h.ReadyAt, s.openedAt)
	h.ReadyAt = stored
	if s.inherited && h.Epoch != s.epoch {
		h.ReadyAt = s.policy.inheritedReadyAt(&h.Host, s.openedAt, s.clock.local(s.sealedAt, s.openedAt))
		if h.Failures > 0 {
			h.putOff = max(0, h.ReadyAt.Sub(stored))
		}
	}
	h.Epoch, h.slow = s.epoch, h.Failures > 0
}

func (s *slot) forget(h *host) {
	s.f.queue.set(h, gone)
	for _, o := range h.origins {
		s.f.rules.remove(o)
	}
	delete(s.hosts, h.Name)
	s.f.residents.count.Add(-1)
	s.f.Work.Wake() // a host on disk may take its room
}

// resume lets a host go on, if it has room for another request.
func (s *slot) resume(h *host) {
	if len(h.open) < s.policy.PerHost {
		s.f.queue.restIf(h, h.wakeAt(), ticket.isFree)
	}
}

// wakeAt is when to look at the host again. One that is failing may have URLs that can be failed at once.
func (h *host) wakeAt() time.Time {
	if h.Failures > 0 {
		return time.Time{}
	}
	return h.ReadyAt
}

// delayOf is the least time between two requests to a host.
func (s *slot) delayOf(h *host) time.Duration { return max(s.policy.Delay, h.Backoff, h.crawlDelay()) }
