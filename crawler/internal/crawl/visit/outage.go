package visit

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"crawler/crawler/internal/crawl/fetch"
	"crawler/crawler/internal/host/sleep"
	"crawler/dns"
	"crawler/scheduler"
	"crawler/storage"
)

// maxOutageRest is the longest wait between tries during an outage.
const maxOutageRest = 30 * time.Second

// outageMemory ends an outage that no request has met for so long, as when the URLs that it hit are gone.
const outageMemory = 10 * time.Minute

// outages are the troubles of this node that would otherwise be put down to hosts.
type outages struct{ proxy, resolver, disk outage }

// outage is a time in which something that requests need does not work.
type outage struct {
	now atomic.Pointer[outageState] // nil while it works
	mu  sync.Mutex
}

type outageState struct {
	since, retryAt, metAt time.Time
	cause                 string
}

// note takes in a failure. It reports whether that begins a new rest, and whether to keep waiting at all.
func (o *outage) note(cause string, patience time.Duration, now time.Time) (rests, waits bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	state := outageState{since: now}
	if old := o.current(now); old != nil {
		state = *old
	}
	lasted := now.Sub(state.since)
	state.metAt, state.cause = now, cause
	waits = lasted < patience
	rests = waits && !now.Before(state.retryAt)
	if rests {
		state.retryAt = now.Add(min(max(lasted, time.Second), maxOutageRest, patience-lasted))
	}
	o.now.Store(&state)
	return rests, waits
}

func (o *outage) current(now time.Time) *outageState {
	if state := o.now.Load(); state != nil && now.Sub(state.metAt) < outageMemory {
		return state
	}
	return nil
}

func (o *outage) end() {
	if o.now.Load() != nil {
		o.now.Store(nil)
	}
}

// rest is how long no request is to start.
func (o *outage) rest(now time.Time) time.Duration {
	if state := o.now.Load(); state != nil {
		return state.retryAt.Sub(now)
	}
	return 0
}

// waitsOut reports whether a failure is part of an outage that the task is to outlast. Nothing
// starts while the proxy rests. Under the others, the tasks that they hit rest with their
// workers, so that the node pauses as far as its work needs what is missing.
func (p *Pool) waitsOut(ctx context.Context, t *scheduler.Task, s *setup, failure *fetch.Error) bool {
	var o *outage
	var trouble string
	switch {
	case failure.ProxyDown:
		o, trouble = &p.outages.proxy, "cannot use the proxy ("+failure.Error()+"): mend it, or change it with `crawler set --proxy`"
	case failure.ResolverDown && !p.doesWithoutDNS(t, s):
		o, trouble = &p.outages.resolver, "waits for DNS ("+failure.Error()+"): mend it, or name another server with `crawler set --dns-server`"
	case failure.DiskFull:
		o, trouble = &p.outages.disk, "waits for its disk ("+failure.Error()+"): make room, or lower --max-body"
	default:
		return false
	}
	rests, waits := o.note(trouble, t.Policy.Patience(), time.Now())
	if rests {
		p.Logger.Warn("this node " + trouble)
	}
	if waits && !failure.ProxyDown {
		sleep.For(ctx, o.rest(time.Now()))
	}
	return waits
}

// doesWithoutDNS reports whether a crawl that has never had a name server, and got on all the same, has met a link to the outside.
func (p *Pool) doesWithoutDNS(t *scheduler.Task, s *setup) bool {
	return s.client.ResolverState() == dns.Absent && p.Fetched.Load() > 0 && t.Entry.Flags&storage.AsSeed == 0
}

// endOutages ends those that a request's outcome shows to be over. The response is nil after a failure.
func (p *Pool) endOutages(s *setup, response *fetch.Response) {
	if s.client.ResolverState() == dns.Up {
		p.outages.resolver.end()
	}
	if response != nil {
		p.outages.proxy.end()
	}
	if response != nil && response.Spooled() {
		p.outages.disk.end()
	}
}

// Outage completes a sentence about this node with what it waits for, or is "".
func (p *Pool) Outage() string {
	for _, o := range []*outage{&p.outages.proxy, &p.outages.resolver, &p.outages.disk} {
		if state := o.current(time.Now()); state != nil {
			return state.cause
		}
	}
	return ""
}
