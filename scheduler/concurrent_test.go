package scheduler

import (
	"fmt"
	"net/netip"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"crawler/robots"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

func TestABusySlotHoldsUpNoOther(t *testing.T) {
	b := newRig(t, Options{}, nil)
	busy := (page0.Slot() + 1) % weburl.Slots
	b.add(page0)
	b.answer(b.await(), 200)
	b.now = b.now.Add(b.Policy().Delay)
	b.commit()
	b.Edit(busy, AnyEpoch, b.now, func(Editor) { b.answer(b.due(), 200) }) // as if the edit were waiting for the disk
	if e := b.entry(page0); e.State != storage.Stored {
		t.Errorf("the page is %v", e.State)
	}
}

// Workers take and end tasks at the same time, while hosts and rules are pushed out of memory and the policy changes.
func TestWorkersSideBySideStoreEachPageOnce(t *testing.T) {
	const hosts, pages, perAddress = 12, 60, 2
	b := newRig(t, Options{MaxHosts: 6, MaxRules: 4000, Workers: 4}, func(p *Policy) { p.Delay, p.PerAddress = 0, perAddress })
	b.robots = "User-agent: *\nDisallow: /" + strings.Repeat("x", 1000)
	for host := range hosts {
		b.add(weburl.URL(fmt.Sprintf("http://h%c.test/0", 'a'+host)))
	}
	var atHost [hosts]atomic.Int32
	var atAddress [2]atomic.Int32
	var answered [hosts]atomic.Int32
	work := func(task *Task) {
		host := task.URL.Host()[1] - 'a'
		if task.Kind == LoadRobots {
			b.Finish(task, &Result{Robots: robots.Parse([]byte(b.robots), "crawler")}, b.now)
			return
		}
		if ip := netip.AddrFrom4([4]byte{192, 0, 2, host % 2}); ip != task.Address && !b.Claim(task, ip, b.now) {
			return
		}
		here, there := atHost[host].Add(1), atAddress[host%2].Add(1)
		if here > 1 || there > perAddress {
			t.Errorf("%s is one of %d requests at its host, and of %d at its address", task.URL, here, there)
		}
		runtime.Gosched()
		r := b.result(task, 200)
		if task.Kind == FetchPage {
			next := min(answered[host].Add(1), pages-1)
			r.Links = []storage.Link{{URL: weburl.URL(fmt.Sprint(task.URL.Origin(), "/", next)), Flags: storage.AsPage}}
			if host == 0 { // its one task at a time keeps SetPolicy to one goroutine
				b.set(nil)
			}
		}
		atHost[host].Add(-1)
		atAddress[host%2].Add(-1)
		b.Finish(task, r, b.now)
	}
	// A worker leaves when it finds no task. The last to end one must find all that are left.
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for task := b.due(); task != nil; task = b.due() {
				work(task)
			}
		})
	}
	workers.Wait()
	for host := range hosts {
		name := fmt.Sprintf("h%c.test", 'a'+host)
		if got := b.store.Lookup(weburl.URL("http://" + name + "/").Slot()).HostCounts(name); got != (storage.Counts{Pages: pages}) || answered[host].Load() != pages {
			t.Errorf("%s has %+v after %d answers", name, got, answered[host].Load())
		}
	}
}
