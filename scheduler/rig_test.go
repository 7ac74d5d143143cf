package scheduler

import (
	"fmt"
	"testing"
	"time"

	"crawler/robots"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// rig is a frontier on a real store, with a clock that the test moves.
type rig struct {
	*Frontier
	t      testing.TB
	store  *storage.Store
	now    time.Time
	epoch  storage.Epoch
	opened [weburl.Slots]*slot
	robots string // what every robots.txt says
}

func newRig(t testing.TB, o Options, change func(*Policy)) *rig {
	store, err := storage.Open(t.TempDir(), storage.Options{NoSync: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	b := &rig{Frontier: New(store, o), t: t, store: store, now: time.Unix(1_800_000_000, 0)}
	b.SetPolicy(&Policy{Rules: scope.Rules{Area: scope.NewArea(scope.Any), MaxDepth: -1, MaxURLLength: 8192, Traps: true},
		Agent: "crawler", Delay: time.Second, PerHost: 1, PerAddress: -1})
	b.set(change)
	b.reopen()
	return b
}

func (b *rig) set(change func(*Policy)) {
	p := *b.Policy()
	if change != nil {
		change(&p)
	}
	b.SetPolicy(&p)
}

// reopen takes all slots in the next epoch, as a new owner would.
func (b *rig) reopen() {
	b.epoch++
	for slot := range weburl.AllSlots().All() {
		b.CloseSlot(slot)
		b.OpenSlot(slot, b.epoch, b.now)
		b.opened[slot] = b.slots[slot].Load()
	}
}

// commit commits all records, as a slot's copies would. It takes no locks, so no worker may be running.
func (b *rig) commit() {
	for _, s := range b.opened {
		s.leadSince = time.Time{}
		s.unpark()
	}
}

func (b *rig) add(urls ...weburl.URL) {
	for _, u := range urls {
		b.Edit(u.Slot(), AnyEpoch, b.now, func(e Editor) { e.AddLinks([]storage.Link{{URL: u, Flags: storage.AsPage}}) })
	}
}

// fill queues pages 0 to n-1 of a host.
func (b *rig) fill(host string, n int) {
	for i := range n {
		b.add(weburl.URL(fmt.Sprintf("http://%s/%d", host, i)))
	}
}

func (b *rig) hostsInMemory() int { return int(b.residents.count.Load()) }

func (b *rig) entry(u weburl.URL) storage.Entry { return b.store.Entry(u.Slot(), u) }

// due returns a task that may start now, or nil.
func (b *rig) due() *Task {
	for {
		if task, retry := b.Next(b.now); task != nil || !retry.Equal(b.now) {
			return task
		}
	}
}

// await moves the clock to the next request, and returns nil if there will be none.
func (b *rig) await() *Task {
	for {
		b.commit()
		task, retry := b.Next(b.now)
		switch {
		case task != nil && task.Kind == LoadRobots:
			b.Finish(task, &Result{Robots: robots.Parse([]byte(b.robots), "crawler")}, b.now)
		case task != nil || retry.IsZero():
			return task
		default:
			b.now = later(b.now, retry)
		}
	}
}

func (b *rig) result(t *Task, status int) *Result {
	r := &Result{Answer: Answer{At: b.now, Status: status}, Page: &storage.Page{PageInfo: storage.PageInfo{URL: t.URL, Status: status}}}
	if t.Kind == FetchRobots {
		r.Page.Kind = storage.KindRobots
		if status == 200 {
			r.Robots = robots.Parse([]byte(b.robots), "crawler")
		}
	}
	return r
}

func (b *rig) answer(t *Task, status int) { b.Finish(t, b.result(t, status), b.now) }

// visit is a request and its time.
type visit struct {
	url weburl.URL
	at  time.Time
}

// drain answers requests until there are no more. With nil, each gets a 200.
func (b *rig) drain(answer func(*Task) *Result) (visits []visit) {
	for t := b.await(); t != nil; t = b.await() {
		visits = append(visits, visit{t.URL, b.now})
		if len(visits) > 20_000 {
			b.t.Fatalf("the requests do not end; the last is for %s", t.URL)
		}
		if answer == nil {
			b.answer(t, 200)
		} else {
			b.Finish(t, answer(t), b.now)
		}
	}
	return visits
}

func BenchmarkNextAndFinish(tb *testing.B) {
	b := newRig(tb, Options{}, func(p *Policy) { p.Delay = 0 })
	b.fill("site.test", 1)
	for n := 1; tb.Loop(); n++ {
		t := b.due()
		r := b.result(t, 200)
		r.Links = []storage.Link{{URL: weburl.URL(fmt.Sprint("http://site.test/", n)), Flags: storage.AsPage}}
		b.Finish(t, r, b.now)
	}
}
