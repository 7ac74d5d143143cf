package scheduler

import "time"

const (
	// slowRequest is how long a request takes that marks its host as slow.
	slowRequest = 2 * time.Second
	// briskMemory is how long workers are kept free after a brisk host last had use for one.
	briskMemory = 10 * time.Second
)

// slowLane keeps slow and silent hosts from taking all the workers while brisk ones have work.
type slowLane struct {
	width   int // 0 for no limit
	open    int
	waiting []*host
	briskAt time.Time
}

func newSlowLane(workers int) slowLane { return slowLane{width: workers - (workers+3)/4} }

func (l *slowLane) full(now time.Time) bool {
	return l.width > 0 && l.open >= l.width && now.Sub(l.briskAt) < briskMemory
}

// holds parks a slow host for which there is no room.
func (l *slowLane) holds(h *host, now time.Time) bool {
	if !h.slow || !l.full(now) {
		return false
	}
	h.place, l.waiting = parked, append(l.waiting, h)
	return true
}

// next returns a host that was held, if there is room for it.
func (l *slowLane) next(now time.Time) *host {
	if len(l.waiting) == 0 || l.full(now) {
		return nil
	}
	return unparkFirst(&l.waiting)
}

func (l *slowLane) enter(t *Task, now time.Time) {
	if t.slow = t.host.slow; t.slow {
		l.open++
	} else {
		l.briskAt = now
	}
}

// leave reports whether the end of a task makes room for a host that waits.
func (l *slowLane) leave(t *Task) bool {
	if t.slow {
		l.open--
	}
	return t.slow && len(l.waiting) > 0
}

// unparkFirst takes from a list the first host that is still in memory, if any.
func unparkFirst(waiting *[]*host) *host {
	for len(*waiting) > 0 {
		h := (*waiting)[0]
		if (*waiting)[0], *waiting = nil, (*waiting)[1:]; h.place == parked {
			h.place = idle
			return h
		}
	}
	return nil
}
