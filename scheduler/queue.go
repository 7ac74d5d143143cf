package scheduler

import (
	"container/heap"
	"container/list"
	"sync"
	"time"

	"crawler/storage"
)

// waitState is what a host in memory is waiting for.
type waitState uint8

const (
	idle    waitState = iota // an open task's end, or a new URL
	lined                    // a turn
	resting                  // its due time
	parked                   // its slot, its IP address, room among the slow, or the first use of its rules
	taken                    // its slot's lock: Next is about to look at it
	gone                     // nothing: it has left memory
)

// ticket is where a host waits. The hostQueue's lock guards it.
type ticket struct {
	state  waitState
	due    time.Time
	inHeap int
	inLine *list.Element
}

// hostQueue says which host of all slots is to be looked at next.
//
// The invariant: a host waits in one list at most, and its ticket says in which.
type hostQueue struct {
	work *storage.Signal

	mu        sync.Mutex
	resting   hostHeap  // hosts whose turn it is, by when they may be asked
	lined     list.List // hosts that wait for a turn
	reread    []*host   // have just read their rules from the store, and go before all others
	addresses addresses
	slow      slowLane
}

// take returns a host for the caller to look at, once it has that host's slot locked and has called
// hold. With none, it says when the first will be due.
func (q *hostQueue) take(now time.Time) (h *host, due time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	h = unparkFirst(&q.reread)
	if h == nil {
		h = q.addresses.next(now)
	}
	if h == nil && len(q.resting) > 0 {
		due = q.resting[0].ticket.due
		if !due.After(now) {
			h = q.resting[0]
		}
	}
	if h == nil {
		h = q.slow.next(now)
	}
	if h == nil && q.lined.Len() > 0 {
		h = q.lined.Front().Value.(*host)
	}
	if h != nil {
		q.move(h, taken)
	}
	return h, due
}

// hold makes a taken host idle, and reports whether it is still in memory.
func (q *hostQueue) hold(h *host) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if h.ticket.state == gone {
		return false
	}
	h.ticket.state = idle
	return true
}

// set takes a host out of the line or the heap, and gives it a state that is in neither.
func (q *hostQueue) set(h *host, state waitState) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.move(h, state)
}

// line puts an idle host at the end of the line.
func (q *hostQueue) line(h *host) {
	q.mu.Lock()
	defer q.mu.Unlock()
	h.ticket.state, h.ticket.inLine = lined, q.lined.PushBack(h)
	q.work.Wake()
}

func (q *hostQueue) anyLined() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.lined.Len() > 0
}

// restIf has a host looked at again at the given time, if picks, which may be nil, accepts its ticket.
func (q *hostQueue) restIf(h *host, until time.Time, picks func(ticket) bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if picks != nil && !picks(h.ticket) {
		return
	}
	q.move(h, resting)
	h.ticket.due = until
	heap.Push(&q.resting, h)
	if h.ticket.inHeap == 0 {
		q.work.Wake()
	}
}

func (q *hostQueue) rest(h *host, until time.Time) { q.restIf(h, until, nil) }

// isFree reports whether a host waits for nothing but its own tasks and its own time.
func (t ticket) isFree() bool { return t.state == idle || t.state == resting }

// putFirst has a free host looked at before all others.
func (q *hostQueue) putFirst(h *host) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if h.ticket.isFree() {
		q.move(h, parked)
		q.reread = append(q.reread, h)
		q.work.Wake()
	}
}

// enter gives a task room among the slow and at its host's address. If either has none, it parks the host there.
// LoadRobots too takes that room, for the request that follows it. Otherwise all hosts that wait
// for the room would read their rules, and push each other's out of the cache.
func (q *hostQueue) enter(t *Task, now time.Time) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.slow.holds(t.host, now) || q.addresses.holds(t.host, now) {
		q.move(t.host, parked)
		return false
	}
	q.slow.enter(t, now)
	q.addresses.occupy(t, t.host.address)
	return true
}

// leave gives back a task's room among the slow, and if it has ended, that at its address too.
func (q *hostQueue) leave(t *Task, ended bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if ended {
		q.addresses.vacate(t)
	}
	if q.slow.leave(t) {
		q.work.Wake()
	}
}

// atAddresses calls do with the queue locked.
func (q *hostQueue) atAddresses(do func(*addresses)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	do(&q.addresses)
}

// move is set for a caller that holds q.mu.
func (q *hostQueue) move(h *host, state waitState) {
	switch h.ticket.state {
	case lined:
		q.lined.Remove(h.ticket.inLine)
	case resting:
		heap.Remove(&q.resting, h.ticket.inHeap)
	}
	h.ticket.state = state
}

// unparkFirst takes from a list the first host that is still in memory, if any.
func unparkFirst(waiting *[]*host) *host {
	for len(*waiting) > 0 {
		h := (*waiting)[0]
		(*waiting)[0], *waiting = nil, (*waiting)[1:]
		if h.ticket.state == parked {
			return h
		}
	}
	return nil
}

// hostHeap orders hosts by their due times.
type hostHeap []*host

func (q hostHeap) Len() int           { return len(q) }
func (q hostHeap) Less(i, j int) bool { return q[i].ticket.due.Before(q[j].ticket.due) }

func (q hostHeap) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].ticket.inHeap, q[j].ticket.inHeap = i, j
}

func (q *hostHeap) Push(x any) {
	x.(*host).ticket.inHeap = len(*q)
	*q = append(*q, x.(*host))
}

func (q *hostHeap) Pop() any {
	last := len(*q) - 1
	h := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return h
}
