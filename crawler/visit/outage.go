package visit

import (
	"sync"
	"sync/atomic"
	"time"
)

// maxOutageRest is the longest wait between tries of a proxy that is down.
const maxOutageRest = 30 * time.Second

// outage is a time in which the proxy takes no request, which is no host's fault.
type outage struct {
	now atomic.Pointer[outageState] // nil while the proxy works
	mu  sync.Mutex
}

type outageState struct {
	since, retryAt time.Time
	cause          string
}

// note takes in a failure. It reports whether that begins a new rest, and whether to keep waiting for the proxy at all.
func (o *outage) note(cause string, patience time.Duration, now time.Time) (rests, waits bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	state := o.now.Load()
	if state == nil {
		state = &outageState{since: now}
	}
	lasted := now.Sub(state.since)
	if now.Before(state.retryAt) || lasted >= patience {
		return false, lasted < patience
	}
	o.now.Store(&outageState{state.since, now.Add(min(max(lasted, time.Second), maxOutageRest, patience-lasted)), cause})
	return true, true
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

// ProxyTrouble says why the proxy cannot be used, or is "".
func (p *Pool) ProxyTrouble() string {
	if state := p.outage.now.Load(); state != nil {
		return state.cause
	}
	return ""
}
