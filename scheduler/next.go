package scheduler

import (
	"net/netip"
	"time"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

// maxSteps bounds how many hosts Next looks at without finding a task.
const maxSteps = 256

// TaskKind is what a worker is to do.
type TaskKind uint8

// The kinds of task.
const (
	FetchPage   TaskKind = iota
	FetchRobots          // URL is robots.txt, or where it redirects
	LoadRobots           // read the stored robots.txt in record Entry.Page; no request
)

// Task is one piece of work. Every task must end in Finish, Cancel, or a Claim that fails.
type Task struct {
	Kind TaskKind
	URL  weburl.URL
	// Entry is the URL's. With robots.txt, it is that of the URL which waits for it.
	Entry   storage.Entry
	Slot    weburl.Slot
	Epoch   storage.Epoch
	Policy  *Policy
	Address netip.Addr // at which it has room, if the host's is known

	// Checks says that only the answer's status is wanted, as the URL is outside the scope.
	Checks bool
	// Failures counts the requests to its host that have failed in a row.
	Failures int
	// Slow says that its host's last request took long, or timed out.
	Slow bool

	host     *host
	origin   *origin
	reserved bool
	lanes    []*lane       // in which it has room
	overdue  time.Duration // how long the host had been due
}

// Next returns a task that may start now. With none, it says when to ask again;
// zero means not before Work is raised.
func (f *Frontier) Next(now time.Time) (task *Task, retry time.Time) {
	for range maxSteps {
		h, due := f.queue.take(now)
		if h == nil {
			h, retry = f.fromDisk(now)
		}
		if h == nil {
			return nil, sooner(due, retry)
		}
		h.slot.lock()
		if f.queue.hold(h) {
			task = h.slot.taskFor(h, now)
		}
		h.slot.mu.Unlock()
		if task != nil {
			return task, time.Time{}
		}
	}
	return nil, now
}

// taskFor gives an idle host a task, or else puts it where it waits for one.
func (s *slot) taskFor(h *host, now time.Time) *Task {
	if !h.loaded {
		s.load(h)
	}
	if len(h.open) >= s.policy.PerHost {
		return nil
	}
	e, found := s.front(h)
	if !found {
		s.retire(h, now)
		return nil
	}
	if s.tooFarAhead(now) {
		s.park(h)
		return nil
	}
	o := s.originOf(h, e.URL.Origin())
	rules, known := s.f.rules.use(o)
	if s.screen(h, o, rules, &e, now) {
		h.head = h.head[1:]
		s.record(&storage.Change{Entries: []storage.Entry{e}}, now)
		s.f.queue.rest(h, time.Time{})
		return nil
	}
	// Wait for the open tasks if one of them reads robots.txt, or if they may use up --max-pages-per-host.
	if limit := s.policy.MaxPagesPerHost; o.reading || limit > 0 && len(h.open) > 0 && s.pagesOf(h)+int64(len(h.open)) >= limit {
		return nil
	}
	t := &Task{URL: e.URL, Entry: e, Slot: s.id, Epoch: s.epoch, Policy: s.policy, Failures: h.Failures, host: h, origin: o}
	t.Checks = s.policy.Checks(&e.Link)
	newPage := s.policy.limits(&e) && !e.OnlySitemap()
	if newPage && !s.mayStore(h) {
		return nil
	}
	switch {
	case o.robotsExpired(now):
		t.Kind, t.URL, t.Checks = FetchRobots, o.nextRobotsURL(), false
	case !known:
		t.Kind, t.Entry.Page = LoadRobots, o.Robots
	}
	if s.mustWait(h, later(h.ReadyAt, s.retryAt(&e, now)), now) || !s.f.queue.enter(t, now) {
		return nil
	}
	s.start(t, newPage, now)
	return t
}

func (s *slot) start(t *Task, newPage bool, now time.Time) {
	h := t.host
	h.open = append(h.open, t.Entry.URL)
	s.open++
	s.f.open.Add(1)
	if t.Kind != LoadRobots {
		h.turn++
		t.overdue = now.Sub(h.ReadyAt)
		h.ReadyAt = now.Add(s.delayOf(h)) // spaces out parallel requests
	}
	h.head = h.head[1:]
	if t.Kind != FetchPage {
		t.origin.reading = true
		return
	}
	t.reserved = newPage
	if newPage {
		s.quota.reserved++
	}
	s.resume(h)
}

// Again books one more request for a task whose last has just ended, and returns when that may start.
func (f *Frontier) Again(t *Task, now time.Time) time.Time {
	h := t.host
	defer h.slot.lock().Unlock()
	delay := h.slot.delayOf(h)
	due := later(h.ReadyAt, now.Add(delay))
	h.ReadyAt = due.Add(delay)
	return due
}

// mustWait puts aside a host that is not yet due, or whose turn is over.
func (s *slot) mustWait(h *host, due, now time.Time) bool {
	unused, turnOver := len(h.open) == 0 && !h.midRedirect(), h.turn >= turnLength
	switch {
	case unused && due.Sub(now) > longRest && s.f.residents.count.Load() > s.f.residents.most/2:
		s.forget(h)
		s.leaveOnDisk(later(due, now.Add(2*longRest)))
	case due.After(now):
		s.f.queue.rest(h, due)
	case turnOver && unused && !s.f.residents.waiting().Empty():
		s.forget(h)
		s.leaveOnDisk(now)
	case turnOver && s.f.queue.anyLined():
		h.turn = 0
		s.f.queue.line(h)
	default:
		return false
	}
	return true
}

// retire lets a host with an empty queue leave memory, after a while in which
// more links may come and find its robots.txt still parsed.
func (s *slot) retire(h *host, now time.Time) {
	if len(h.open) > 0 {
		return
	}
	if linger := h.ReadyAt.Add(longRest); linger.After(now) && s.f.residents.count.Load() < s.f.residents.most/2 {
		s.f.queue.rest(h, linger)
	} else {
		s.forget(h)
	}
	if s.policy.QuotaRound != 0 {
		s.f.NeedsQuota.Wake()
	}
}
