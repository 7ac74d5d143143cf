package scheduler

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"crawler/robots"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const page0 weburl.URL = "http://site.test/0"

// Whatever ends a task, and however few hosts fit in memory, each URL is stored once and no host is hurried.
func TestRandomWorkLosesNothingAndKeepsThePace(t *testing.T) {
	const hosts, pages = 12, 50
	for seed := range uint64(12) {
		lot := rand.New(rand.NewPCG(seed, 0))
		delay, perHost, maxHosts := []time.Duration{0, time.Second, 30 * time.Second}[seed%3], 1+int(seed%2), []int{1, 4, 100}[seed/3%3]
		b := newRig(t, Options{MaxHosts: maxHosts, Workers: 4}, func(p *Policy) { p.Delay, p.PerHost, p.PerAddress = delay, perHost, 2 })
		url := func(host, page int) weburl.URL { return weburl.URL(fmt.Sprintf("http://h%d.test/%d", host, page)) }
		for host := range hosts {
			b.add(url(host, 0))
		}
		var open []*Task
		stored, lastEnd, followers := map[weburl.URL]int{}, map[string]time.Time{}, map[string]int{}
		for steps := 0; ; steps++ {
			if steps > 50_000 || b.hostsInMemory() > maxHosts {
				t.Fatalf("seed %d: %d hosts in memory after %d steps", seed, b.hostsInMemory(), steps)
			}
			var task *Task
			if len(open) == 0 {
				task = b.await()
				if task == nil {
					break
				}
			} else {
				b.commit()
				if len(open) < 4 {
					task = b.due()
				}
			}
			if task != nil {
				host := task.Entry.URL.Host()
				if task.Kind == LoadRobots {
					b.answer(task, 200)
				} else if ip := netip.AddrFrom4([4]byte{192, 0, 2, host[1] % 2}); ip == task.Address || b.Claim(task, ip, b.now) {
					atHost := slices.DeleteFunc(slices.Clone(open), func(o *Task) bool { return o.Entry.URL.Host() != host })
					atAddress := slices.DeleteFunc(slices.Clone(open), func(o *Task) bool { return o.Address != ip })
					if len(atHost) >= perHost || len(atAddress) >= 2 || b.now.Sub(lastEnd[host]) < delay {
						t.Fatalf("seed %d: %s starts %v after an answer, beside %d and %d", seed, task.URL, b.now.Sub(lastEnd[host]), len(atHost), len(atAddress))
					}
					open = append(open, task)
				}
				continue
			}
			at := lot.IntN(len(open))
			task = open[at]
			open = slices.Delete(open, at, at+1)
			host := task.Entry.URL.Host()
			b.now = b.now.Add(time.Duration(lot.IntN(1500)) * time.Millisecond)
			lastEnd[host] = b.now
			r := b.result(task, 200)
			r.Took = time.Duration(lot.IntN(2500)) * time.Millisecond
			switch {
			case lot.IntN(10) == 0:
				b.Cancel(task, b.now)
				continue
			case lot.IntN(10) == 0 && task.Entry.Tries < 2:
				r = b.result(task, 503)
			case task.URL.Target() == "/robots.txt":
				r = b.result(task, 301)
				r.Redirect = task.URL + "?moved"
			case task.Kind == FetchPage:
				stored[task.URL]++
				for range 3 {
					followers[host] = min(followers[host]+1, pages-1)
					r.Links = append(r.Links, storage.Link{URL: weburl.URL(fmt.Sprintf("http://%s/%d", host, followers[host])), Flags: storage.AsPage, Depth: lot.IntN(5)})
				}
			}
			b.Finish(task, r, b.now)
			b.add(url(lot.IntN(hosts), lot.IntN(pages)))
		}
		for i := range hosts * pages {
			if u := url(i/pages, i%pages); stored[u] != 1 {
				t.Fatalf("seed %d: %s was stored %d times, and is %v", seed, u, stored[u], b.entry(u).State)
			}
		}
		if b.hostsInMemory()+len(b.queue.addresses.byIP)+b.queue.slow.slow.open != 0 {
			t.Errorf("seed %d: %d hosts and %d addresses are left in memory", seed, b.hostsInMemory(), len(b.queue.addresses.byIP))
		}
	}
}

func TestHostsOnDiskGetTheirTurn(t *testing.T) {
	b := newRig(t, Options{MaxHosts: 2}, func(p *Policy) { p.Delay = 0 })
	for i := range 6 {
		b.fill(fmt.Sprintf("h%d.test", i), 200)
	}
	met := map[string]bool{}
	for _, v := range b.drain(nil)[:8*turnLength] {
		met[v.url.Host()] = true
	}
	if len(met) != 6 {
		t.Errorf("only %v had a turn", met)
	}
}

func TestALinkThatComesWhileRobotsIsReadLosesNoURL(t *testing.T) {
	b := newRig(t, Options{}, func(p *Policy) { p.Delay, p.PerHost = 0, 2 })
	b.add(page0)
	reading := b.await()
	b.add("http://site.test/1")
	if b.due() != nil {
		t.Fatal("a task started before robots.txt was known")
	}
	b.answer(reading, 200)
	if visits := b.drain(nil); len(visits) != 2 {
		t.Errorf("then came %v", visits)
	}
}

func TestRobotsIsReadAgainAfterADay(t *testing.T) {
	b := newRig(t, Options{}, func(p *Policy) { p.Delay = 10 * time.Hour })
	b.fill("site.test", 4)
	var targets []string
	for _, v := range b.drain(nil) {
		targets = append(targets, v.url.Target())
	}
	if got := strings.Join(targets, " "); got != "/robots.txt /0 /1 /robots.txt /2 /3" {
		t.Error(got)
	}
}

func (b *rig) rulesHeld() (bytes int) {
	for i := range b.slots {
		for _, h := range b.slots[i].Load().hosts {
			for _, o := range h.origins {
				if o.cached.rules != nil {
					bytes += o.cached.rules.Size()
				}
			}
		}
	}
	return bytes
}

func TestRulesThatDoNotFitAreReadAgainAndStillObeyed(t *testing.T) {
	const hosts, room = 20, 4000
	b := newRig(t, Options{MaxRules: room}, nil)
	b.robots = "User-agent: *\nCrawl-delay: 5\nDisallow: /2\nDisallow: /" + strings.Repeat("x", 1000)
	for n := range hosts {
		b.fill(fmt.Sprint("site-", n, ".test"), 4)
	}
	last := map[string]time.Time{}
	visits := b.drain(func(task *Task) *Result {
		held := b.rulesHeld()
		if gap := b.now.Sub(last[task.URL.Host()]); held > room || gap < 5*time.Second || task.URL.Target() == "/2" {
			t.Fatalf("%s is asked for after %v, with %d bytes of rules held", task.URL, gap, held)
		}
		last[task.URL.Host()] = b.now
		return b.result(task, 200)
	})
	if len(visits) != hosts*4 { // robots.txt once, and three pages
		t.Errorf("%d requests were made", len(visits))
	}
}

func TestHostsThatWaitForRoomDoNotAllReadTheirRulesAgain(t *testing.T) {
	const hosts, room = 20, 4000
	b := newRig(t, Options{MaxRules: room}, func(p *Policy) { p.PerAddress = 1 })
	b.robots = "User-agent: *\nDisallow: /" + strings.Repeat("x", 1000)
	for n := range hosts {
		b.fill(fmt.Sprint("site-", n, ".test"), 3)
	}
	var open []*Task
	var requests, readings, mostHeld int
	for readings <= hosts*3 {
		b.commit()
		for task := b.due(); task != nil; task = b.due() {
			if task.Kind == LoadRobots || b.Claim(task, netip.IPv6Loopback(), b.now) {
				open = append(open, task)
			}
		}
		if len(open) == 0 {
			break
		}
		if task := open[0]; task.Kind == LoadRobots {
			readings++
			b.Finish(task, &Result{Robots: robots.Parse([]byte(b.robots), "crawler")}, b.now)
		} else {
			requests++
			mostHeld = max(mostHeld, b.rulesHeld())
			b.answer(task, 200)
			b.now = b.now.Add(time.Second)
		}
		open = open[1:]
	}
	if requests != hosts*4 || readings == 0 || readings > hosts*3 || mostHeld > room {
		t.Errorf("%d requests took %d readings of rules, of which up to %d bytes were held", requests, readings, mostHeld)
	}
}

func TestPatience(t *testing.T) {
	for name, test := range map[string]struct {
		status int
		least  time.Duration
		cause  string
	}{"never answers": {0, 2 * time.Minute, "refused"}, "answers 503": {503, time.Hour, "http-503"}} {
		b := newRig(t, Options{}, nil)
		b.fill("site.test", 3)
		visits := b.drain(func(t *Task) *Result {
			if test.status != 0 {
				return b.result(t, test.status)
			}
			return &Result{Answer: Answer{At: b.now, Failure: &Failure{Cause: "refused", HostWide: true}}}
		})
		e := b.entry(page0)
		took := e.VisitedAt.Sub(visits[0].at)
		if e.State != storage.Failed || e.Cause != test.cause || took < test.least || took > test.least+maxBackoff || len(visits) > 70 {
			t.Errorf("%s: %v (%s) after %v and %d requests", name, e.State, e.Cause, took, len(visits))
		}
	}
}

func TestIdleTimeIsNoTimeOfFailing(t *testing.T) {
	b := newRig(t, Options{}, nil)
	b.fill("site.test", 2)
	b.answer(b.await(), 200)
	b.answer(b.await(), 503)
	b.now = b.now.Add(3 * time.Hour) // paused
	b.answer(b.await(), 503)
	b.drain(nil)
	if b.entry(page0).State != storage.Stored {
		t.Errorf("two failures made it %+v", b.entry(page0))
	}
}

func TestANewDelayAppliesToTheRestUnderWay(t *testing.T) {
	for _, delay := range []time.Duration{time.Second, 2 * time.Hour} {
		b := newRig(t, Options{}, func(p *Policy) { p.Delay = time.Hour })
		b.add(page0)
		b.answer(b.await(), 200)
		answered := b.now
		b.set(func(p *Policy) { p.Delay = delay })
		b.await()
		if b.now.Sub(answered) != delay {
			t.Errorf("waited %v, not %v", b.now.Sub(answered), delay)
		}
	}
}

func TestHandoverKeepsThePace(t *testing.T) {
	const crawlDelay = 20 * time.Second
	seal := func(b *rig) {
		if done := b.Seal(page0.Slot(), b.now); !done {
			t.Fatal("the slot is not sealed")
		}
		b.reopen()
	}
	for name, test := range map[string]struct {
		change func(*rig) // 5 s after an answer
		wait   time.Duration
	}{
		"a seal passes on what is left": {seal, 15 * time.Second},
		"a crash starts the wait again": {(*rig).reopen, crawlDelay},
		"a seal soon after a crash vouches for nothing": {func(b *rig) {
			b.reopen()
			b.now = b.now.Add(2 * time.Second)
			seal(b)
		}, crawlDelay},
		"a clock that is ahead shortens nothing": {func(b *rig) {
			b.Seal(page0.Slot(), b.now)
			b.now = b.now.Add(40 * time.Second)
			b.reopen()
		}, 15 * time.Second},
	} {
		b := newRig(t, Options{}, nil)
		b.robots = "User-agent: *\nCrawl-delay: 20"
		b.add(page0)
		b.answer(b.await(), 200)
		b.now = b.now.Add(5 * time.Second)
		test.change(b)
		opened := b.now
		if task := b.await(); task.URL != page0 || b.now.Sub(opened) != test.wait {
			t.Errorf("%s: %s came after %v", name, task.URL, b.now.Sub(opened))
		}
	}
}

func TestASealWaitsForOpenTasksAndAClosedSlotDropsThem(t *testing.T) {
	b := newRig(t, Options{}, nil)
	b.fill("site.test", 2)
	b.answer(b.await(), 200)
	task := b.await()
	if done := b.Seal(task.Slot, b.now); done || b.await() != nil {
		t.Fatal("a draining slot was sealed, or gave out a task")
	}
	b.answer(task, 200)
	if done := b.Seal(task.Slot, b.now); !done || b.entry(task.URL).State != storage.Stored {
		t.Fatal("the last answer is not under the seal")
	}
	b.reopen()
	task = b.await()
	b.CloseSlot(task.Slot)
	b.answer(task, 200)
	if b.entry(task.URL).State != storage.Queued || b.Open() != 0 {
		t.Error("a closed slot recorded an answer")
	}
}

func TestFetchingWaitsForTheCommitPoint(t *testing.T) {
	b := newRig(t, Options{}, func(p *Policy) { p.Delay = 0 })
	b.add(page0)
	b.now = b.now.Add(2 * maxLead)
	if b.due() != nil {
		t.Error("a task ran ahead of records that no copy has")
	}
	if b.await() == nil {
		t.Error("no task came after the commit")
	}
}

func TestALoanRunsOut(t *testing.T) {
	b := newRig(t, Options{}, func(p *Policy) { p.Delay, p.PerAddress = 0, 0 })
	ip := netip.MustParseAddr("192.0.2.1")
	b.add(page0)
	if b.Claim(b.await(), ip, b.now) || b.due() != nil {
		t.Fatal("a request started with no permit")
	}
	if got := b.Demands(b.now); !slices.Equal(got, []Demand{{ip, 0, 1}}) {
		t.Fatal(got)
	}
	b.Loan(ip, 1, b.now.Add(time.Second))
	task := b.await()
	b.now = b.now.Add(time.Second)
	if got := b.Demands(b.now); !slices.Equal(got, []Demand{{ip, 1, 1}}) {
		t.Errorf("an open request is reported as %v", got)
	}
	b.answer(task, 200)
	if b.await() != nil {
		t.Error("a request started under a loan that has run out")
	}
}

func TestAnAnswerDoesNotUndoADeletion(t *testing.T) {
	b := newRig(t, Options{}, nil)
	b.add(page0)
	b.drain(nil)
	b.Edit(page0.Slot(), AnyEpoch, b.now, func(e Editor) { e.Revisit(page0) })
	task := b.await()
	b.Edit(page0.Slot(), AnyEpoch, b.now, func(e Editor) { e.Delete(page0) })
	b.answer(task, 200)
	if b.entry(page0).Cause != CauseDeleted || len(slices.Collect(b.store.Versions(page0))) != 0 {
		t.Errorf("it is %+v", b.entry(page0))
	}
}

func TestSeenLetsThroughNearerLinksAndAFewRepeats(t *testing.T) {
	const key = 0xfeed_beef_1234_5678
	seen := NewSeen()
	seen.Add(key, 3)
	var through []int
	for repeat := 1; repeat <= 200; repeat++ {
		if !seen.Skip(key, 3) {
			through = append(through, repeat)
		}
	}
	if !slices.Equal(through, []int{4, 16, 64}) || seen.Skip(key, 2) || seen.Skip(key^1<<40, 3) {
		t.Errorf("let through %v", through)
	}
}
