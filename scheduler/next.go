package scheduler

import (
	"net/netip"
	"time"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

// maxChores bounds what Next does under the lock without finding a task.
const maxChores = 256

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
	f.mu.Lock()
	defer f.mu.Unlock()
	for range maxChores {
		h, retry := f.nextHost(now)
		if h == nil {
			return nil, retry
		}
		if task := f.taskFor(h, now); task != nil {
			return task, time.Time{}
		}
	}
	return nil, now
}

func (f *Frontier) nextHost(now time.Time) (*host, time.Time) {
	if h := unparkFirst(&f.reread); h != nil {
		return h, time.Time{}
	}
	if h := f.fromAddress(now); h != nil {
		return h, time.Time{}
	}
	var due time.Time
	if len(f.resting) > 0 {
		h := f.resting[0]
		due = h.due
		if !due.After(now) {
			f.unplace(h)
			return h, time.Time{}
		}
	}
	if h := f.slow.next(now); h != nil {
		return h, time.Time{}
	}
	if first := f.lined.Front(); first != nil {
		h := first.Value.(*host)
		f.unplace(h)
		return h, time.Time{}
	}
	h, retry := f.fromDisk(now)
	return h, sooner(due, retry)
}

// taskFor gives an idle host a task, or else puts it where it waits for one.
func (f *Frontier) taskFor(h *host, now time.Time) *Task {
	if !h.loaded {
		f.load(h)
	}
	s := h.slot
	if len(h.open) >= f.policy.PerHost {
		return nil
	}
	e, found := f.front(h)
	if !found {
		f.retire(h, now)
		return nil
	}
	if f.tooFarAhead(s, now) {
		f.park(h)
		return nil
	}
	o := f.originOf(h, e.URL.Origin())
	f.shelf.use(o)
	if f.settle(h, o, &e, now) {
		h.head = h.head[1:]
		f.record(s, &storage.Change{Entries: []storage.Entry{e}}, now)
		f.rest(h, time.Time{})
		return nil
	}
	// Open tasks decide whether robots.txt allows it, or whether the host has room for it.
	if limit := f.policy.MaxPagesPerHost; o.reading || limit > 0 && len(h.open) > 0 && f.pagesOf(h)+int64(len(h.open)) >= limit {
		return nil
	}
	t := &Task{URL: e.URL, Entry: e, Slot: s.id, Epoch: s.epoch, Policy: f.policy, Failures: h.Failures, host: h, origin: o}
	newPage := e.Page == 0 && !e.OnlySitemap()
	if newPage && !f.mayStore(h) {
		return nil
	}
	switch {
	case o.robotsExpired(now):
		t.Kind, t.URL = FetchRobots, o.nextRobotsURL()
	case !o.known:
		t.Kind, t.Entry.Page = LoadRobots, o.Robots
	}
	if f.mustWait(h, later(h.ReadyAt, f.retryAt(&e, now)), now) || f.slow.holds(h, now) || f.waitForAddress(h, now) {
		return nil
	}
	f.start(t, newPage, now)
	return t
}

func (f *Frontier) start(t *Task, newPage bool, now time.Time) {
	h := t.host
	h.open = append(h.open, t.Entry.URL)
	h.slot.open++
	f.open++
	// LoadRobots holds the room for the request that follows it. Else all hosts that
	// wait for that room would read their rules, and push each other's off the shelf.
	f.slow.enter(t, now)
	f.occupy(t, h.address)
	if t.Kind != LoadRobots {
		h.turn++
		t.overdue = now.Sub(h.ReadyAt)
		h.ReadyAt = now.Add(max(f.policy.Delay, h.Backoff, h.crawlDelay())) // spaces out parallel requests
	}
	h.head = h.head[1:]
	if t.Kind != FetchPage {
		t.origin.reading = true
		return
	}
	t.reserved = newPage
	if newPage {
		h.slot.allowance.reserved++
	}
	f.resume(h)
}

// Again books one more request for a task whose last has just ended, and returns when that may start.
func (f *Frontier) Again(t *Task, now time.Time) time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	h := t.host
	delay := max(f.policy.Delay, h.Backoff, h.crawlDelay())
	due := later(h.ReadyAt, now.Add(delay))
	h.ReadyAt = due.Add(delay)
	return due
}

// mustWait puts aside a host that is not yet due, or whose turn is over.
func (f *Frontier) mustWait(h *host, due, now time.Time) bool {
	unused, turnOver := len(h.open) == 0 && !h.midRedirect(), h.turn >= turnLength
	switch {
	case unused && due.Sub(now) > longRest && f.hosts > f.maxHosts/2:
		f.forget(h)
		f.leaveOnDisk(h.slot, later(due, now.Add(2*longRest)))
	case due.After(now):
		f.rest(h, due)
	case turnOver && unused && !f.onDisk.Empty():
		f.forget(h)
		f.leaveOnDisk(h.slot, now)
	case turnOver && f.lined.Len() > 0:
		f.line(h)
	default:
		return false
	}
	return true
}

// retire lets a host with an empty queue leave memory, after a while in which
// more links may come and find its robots.txt still parsed.
func (f *Frontier) retire(h *host, now time.Time) {
	if len(h.open) > 0 {
		return
	}
	if linger := h.ReadyAt.Add(longRest); linger.After(now) && f.hosts < f.maxHosts/2 {
		f.rest(h, linger)
	} else {
		f.forget(h)
	}
	if f.policy.QuotaRound != 0 {
		f.NeedsQuota.Raise(storage.SlotSet{})
	}
}
