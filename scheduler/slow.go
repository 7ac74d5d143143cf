package scheduler

import (
	"time"
)

const (
	// slowRequest is how long a request takes that marks its host as slow.
	slowRequest = 2 * time.Second
	// briskMemory is how long workers are kept free after a brisk host last had use for one.
	briskMemory = 10 * time.Second
)

// slowLane keeps slow hosts from taking all the workers while brisk ones have work, and
// those whose last request got no answer from ever taking more than half. The hostQueue's lock guards it.
type slowLane struct {
	slow, silent lane // the open tasks of silent count in both
	briskAt      time.Time
}

type lane struct {
	width   int // 0 for no limit
	open    int
	waiting []*host
}

func (l *lane) full() bool { return l.width > 0 && l.open >= l.width }

func newSlowLane(workers int) slowLane {
	return slowLane{slow: lane{width: workers - (workers+3)/4}, silent: lane{width: (workers + 1) / 2}}
}

func (l *slowLane) full(now time.Time) bool { return l.slow.full() && now.Sub(l.briskAt) < briskMemory }

func (h *host) silent() bool { return h.Failures > 0 && (h.slow || h.Cause == "timeout") }

// holds lists a slow host as waiting, if there is no room for it.
func (l *slowLane) holds(h *host, now time.Time) bool {
	switch {
	case h.silent() && (l.silent.full() || l.full(now)):
		l.silent.waiting = append(l.silent.waiting, h)
	case h.slow && l.full(now):
		l.slow.waiting = append(l.slow.waiting, h)
	default:
		return false
	}
	return true
}

// next returns a host that was held, if there is room for it.
func (l *slowLane) next(now time.Time) *host {
	if l.full(now) {
		return nil
	}
	if h := unparkFirst(&l.slow.waiting); h != nil || l.silent.full() {
		return h
	}
	return unparkFirst(&l.silent.waiting)
}

func (l *slowLane) enter(t *Task, now time.Time) {
	t.Slow = t.host.slow || t.host.silent()
	if !t.Slow {
		l.briskAt = now
		return
	}
	t.lanes = append(t.lanes, &l.slow)
	if t.host.silent() {
		t.lanes = append(t.lanes, &l.silent)
	}
	for _, lane := range t.lanes {
		lane.open++
	}
}

// leave reports whether a task that gives up its worker makes room for a host that waits.
func (l *slowLane) leave(t *Task) bool {
	left := t.lanes
	for _, lane := range left {
		lane.open--
	}
	t.lanes = nil
	return left != nil && len(l.slow.waiting)+len(l.silent.waiting) > 0
}

// StepAside notes that a task goes on waiting for its host, but with no worker.
func (f *Frontier) StepAside(t *Task) { f.queue.leave(t, false) }
