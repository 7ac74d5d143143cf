// Package visit runs the fetch workers: it takes tasks from the frontier, makes
// their requests, reads the answers, and reports back.
//
// The invariant: a request starts only while this node holds its lease and the
// slot, and ends when the lease does.
package visit

import (
	"context"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"crawler/crawler/config"
	"crawler/crawler/internal/crawl/fetch"
	"crawler/scheduler"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Options wire a Pool to its node.
type Options struct {
	Store    *storage.Store
	Frontier *scheduler.Frontier
	Workers  int
	Spool    fetch.Spool
	Lease    func() context.Context
	// Running reports whether this node is to fetch at all; Wake must follow when it comes to.
	Running func() bool
	// Owns reports whether the group, by its latest word, has the slot here in this epoch.
	Owns func(weburl.Slot, storage.Epoch) bool
	// Delivered reports whether a link for another slot is known to have arrived there.
	Delivered func(*storage.Link, *scheduler.Policy) bool
	Logger    *slog.Logger
}

// setup is the settings that workers need beyond the frontier's policy.
type setup struct {
	config.Settings
	client *fetch.Client
	logins *Logins
	params weburl.Params
}

// Pool is a node's workers.
type Pool struct {
	Options
	// Fetched and Received count answers and their bytes.
	Fetched, Received atomic.Int64

	setup     atomic.Pointer[setup]
	seen      *scheduler.Seen
	readers   chan *reader
	committed *storage.Signal
	outages   outages
	crew      *crew
	large     *largeReads

	mu    sync.Mutex
	slots [weburl.Slots]slotContext
}

type slotContext struct {
	ctx    context.Context
	cancel context.CancelFunc
}

// New returns a pool, which needs Configure before the frontier has any task.
func New(o Options) *Pool {
	// Reading is all CPU, so a reader for each core keeps their buffers few and warm.
	p := &Pool{Options: o, seen: scheduler.NewSeen(), readers: make(chan *reader, runtime.GOMAXPROCS(0)+1), committed: storage.NewSignal(),
		large: newLargeReads()}
	p.crew = newCrew(o.Workers, fetch.MaxWaiting())
	for range cap(p.readers) {
		p.readers <- &reader{pool: p}
	}
	o.Store.OnCommit(p.committed)
	return p
}

// Configure puts settings in force. It must come before the policy that was made from them.
func (p *Pool) Configure(s config.Settings, client *fetch.Client, logins *Logins) {
	if old := p.setup.Swap(&setup{s, client, logins, weburl.NewParams(s.DropParams)}); old != nil && old.client != client {
		p.outages.proxy.end()
		p.outages.resolver.end()
	}
}

// Wake makes the pool look for work again.
func (p *Pool) Wake() { p.Frontier.Work.Wake() }

// Abort cuts short the open requests of a slot.
func (p *Pool) Abort(slot weburl.Slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c := p.slots[slot]; c.ctx != nil {
		c.cancel()
	}
}

func (p *Pool) contextFor(slot weburl.Slot) context.Context {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := &p.slots[slot]
	if c.ctx == nil || c.ctx.Err() != nil {
		c.ctx, c.cancel = context.WithCancel(p.Lease())
	}
	return c.ctx
}

// Run hands out tasks until ctx ends. Workers are started as they are needed. One that
// has ended a task looks for the next itself, so no one goroutine stands between the slots and the workers.
func (p *Pool) Run(ctx context.Context) {
	if err := p.Spool.Clear(); err != nil {
		p.Logger.Warn("cannot remove the downloads that were open at a crash", "cause", err)
	}
	var workers sync.WaitGroup
	tasks := make(chan *scheduler.Task)
	defer func() {
		close(tasks)
		for slot := range weburl.AllSlots().All() {
			p.Abort(slot)
		}
		workers.Wait()
	}()
	workers.Go(func() {
		for p.committed.Wait(ctx) {
			p.Frontier.Committed(p.committed.Take())
		}
	})
	timer := time.NewTimer(0)
	defer timer.Stop()
	for p.crew.hire(ctx) {
		task := p.next(ctx, timer)
		if task == nil {
			return
		}
		select {
		case tasks <- task:
		default:
			workers.Go(func() {
				for more := true; more; task, more = <-tasks {
					for ; task != nil; task = p.another(ctx) {
						p.work(ctx, task)
					}
				}
			})
		}
	}
}

// next waits for a task, and returns nil when ctx ends.
func (p *Pool) next(ctx context.Context, timer *time.Timer) *scheduler.Task {
	for ctx.Err() == nil {
		task, retry := p.poll(ctx)
		if task != nil {
			return task
		}
		timer.Stop()
		if !retry.IsZero() {
			timer.Reset(time.Until(retry))
		}
		select {
		case <-p.Frontier.Work.C:
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return nil
}

// another returns a task for a worker that has ended one, if there is one now. Waiting is left to Run.
func (p *Pool) another(ctx context.Context) *scheduler.Task {
	if ctx.Err() != nil || !p.crew.tryHire() {
		return nil
	}
	task, _ := p.poll(ctx)
	if task == nil {
		p.crew.end(&shift{})
	}
	return task
}

// poll is Frontier.Next, unless this node is to start no request.
func (p *Pool) poll(ctx context.Context) (task *scheduler.Task, retry time.Time) {
	now := time.Now()
	if rest := p.outages.proxy.rest(now); rest > 0 {
		return nil, now.Add(rest)
	}
	if p.Store.AwaitRoom(ctx) != nil || !p.Running() {
		return nil, time.Time{}
	}
	return p.Frontier.Next(time.Now())
}
