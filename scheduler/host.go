package scheduler

import (
	"container/heap"
	"container/list"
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

// place is what a host in memory is waiting for.
type place uint8

const (
	idle    place = iota // an open task's end, or a new URL
	lined                // a turn
	resting              // its due time
	parked               // its slot, its IP address, room among the slow, or the first use of its rules
	gone                 // nothing: it has left memory
)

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

	place  place
	due    time.Time
	inHeap int
	inLine *list.Element
}

// front returns the first queued URL of a host that is not being fetched.
func (f *Frontier) front(h *host) (storage.Entry, bool) {
	for {
		if len(h.head) == 0 {
			h.head = f.store.Queue(make([]storage.Waiting, 0, headLength), h.slot.id, h.Name, h.from, headLength)
			if len(h.head) == 0 {
				return storage.Entry{}, false
			}
			h.from = h.head[len(h.head)-1].Place
			h.from.Order++
		}
		if w := h.head[0]; !slices.Contains(h.open, w.URL) {
			if e := f.store.Entry(h.slot.id, w.URL); e.State == storage.Queued && e.Position() == w.Place {
				return e, true
			}
		}
		h.head = h.head[1:]
	}
}

// offer makes sure that front finds a queued URL that lies before the point it has read to.
func (h *host) offer(e *storage.Entry) {
	place := e.Position()
	if e.State != storage.Queued || place.Compare(h.from) >= 0 {
		return
	}
	at, _ := slices.BinarySearchFunc(h.head, place, func(w storage.Waiting, p storage.QueuePosition) int { return w.Place.Compare(p) })
	h.head = slices.Insert(h.head, at, storage.Waiting{URL: e.URL, Place: place})
	if len(h.head) > maxHeadLength {
		h.head, h.from = h.head[:maxHeadLength], h.head[maxHeadLength].Place
	}
}

// queued notes that a URL has joined its host's queue, behind all others of its rank.
func (f *Frontier) queued(s *slot, e *storage.Entry, now time.Time) {
	if s.phase != working {
		return
	}
	switch h := s.hosts[e.URL.Host()]; {
	case h == nil && f.hosts >= f.maxHosts:
		f.leaveOnDisk(s, now)
	case h == nil:
		f.line(f.remember(s, strings.Clone(e.URL.Host())))
	default:
		h.offer(e)
		if h.place == idle || h.place == resting && h.due.After(h.ReadyAt) {
			f.resume(h)
		}
	}
}

func (f *Frontier) remember(s *slot, name string) *host {
	h := &host{Host: storage.Host{Name: name}, slot: s}
	s.hosts[name] = h
	f.hosts++
	return h
}

func (f *Frontier) load(h *host) {
	h.Host, h.loaded = f.store.Host(h.slot.id, h.Name), true
	s := h.slot
	stored := f.clock.local(h.ReadyAt, s.openedAt)
	h.ReadyAt = stored
	if s.inherited && h.Epoch != s.epoch {
		h.ReadyAt = f.policy.inheritedReadyAt(&h.Host, s.openedAt, f.clock.local(s.sealedAt, s.openedAt))
		if h.Failures > 0 {
			h.putOff = max(0, h.ReadyAt.Sub(stored))
		}
	}
	h.Epoch, h.slow = h.slot.epoch, h.Failures > 0
}

func (f *Frontier) forget(h *host) {
	f.unplace(h)
	h.place = gone
	for _, o := range h.origins {
		f.shelf.remove(o)
	}
	delete(h.slot.hosts, h.Name)
	f.hosts--
}

func (f *Frontier) unplace(h *host) {
	switch h.place {
	case lined:
		f.lined.Remove(h.inLine)
	case resting:
		heap.Remove(&f.resting, h.inHeap)
	}
	h.place = idle
}

func (f *Frontier) line(h *host) {
	h.place, h.inLine, h.turn = lined, f.lined.PushBack(h), 0
	f.Work.Raise(storage.SlotSet{})
}

func (f *Frontier) rest(h *host, until time.Time) {
	f.unplace(h)
	h.place, h.due = resting, until
	heap.Push(&f.resting, h)
	if h.inHeap == 0 {
		f.Work.Raise(storage.SlotSet{})
	}
}

// resume lets a host go on, if it has room for another request.
func (f *Frontier) resume(h *host) {
	if (h.place == idle || h.place == resting) && len(h.open) < f.policy.PerHost {
		f.wake(h)
	}
}

// wake has a host looked at when it is due. One that is failing may have URLs that need not wait for that.
func (f *Frontier) wake(h *host) {
	if h.Failures > 0 {
		f.rest(h, time.Time{})
	} else {
		f.rest(h, h.ReadyAt)
	}
}

// hostHeap orders hosts by their due times.
type hostHeap []*host

func (q hostHeap) Len() int           { return len(q) }
func (q hostHeap) Less(i, j int) bool { return q[i].due.Before(q[j].due) }

func (q hostHeap) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].inHeap, q[j].inHeap = i, j
}

func (q *hostHeap) Push(x any) {
	x.(*host).inHeap = len(*q)
	*q = append(*q, x.(*host))
}

func (q *hostHeap) Pop() any {
	last := len(*q) - 1
	h := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return h
}
