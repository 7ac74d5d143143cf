package scheduler

import (
	"fmt"
	"net/http"
	"time"

	"crawler/storage"
)

const (
	// An answer slower than slowAnswer earns the host a rest of twice its time.
	slowAnswer  = 500 * time.Millisecond
	maxSlowRest = 30 * time.Second

	firstBackoff = time.Second
	maxBackoff   = time.Minute

	maxTries         = 3
	maxTriesWhenBusy = 6 // after 429 and 503, which say that it is not the URL's fault

	robotsLifetime  = 24 * time.Hour
	maxRobotsHops   = 5
	causeCrawlDelay = "crawl-delay"
	causeChallenge  = "challenge"
)

// Failure is a request that got no answer.
type Failure struct {
	Cause, Detail string
	Permanent     bool // retrying is pointless
	HostWide      bool // no URL of the origin would have fared better
}

// Answer is what politeness needs to know of a request that has ended.
type Answer struct {
	At         time.Time
	Took       time.Duration
	Status     int // 0 with a Failure
	RetryAfter time.Duration
	Failure    *Failure
	Partial    bool // the connection broke during the body
}

func (a *Answer) busy() bool {
	return a.Status == http.StatusTooManyRequests || a.Status == http.StatusServiceUnavailable
}

// Failed reports whether the request might go better another time.
func (a *Answer) Failed() bool {
	return a.Failure != nil || a.busy() || a.Status == http.StatusRequestTimeout || a.Status >= 500
}

func (a *Answer) cause() (cause, detail string) {
	if a.Failure != nil {
		return a.Failure.Cause, a.Failure.Detail
	}
	return fmt.Sprintf("http-%d", a.Status), http.StatusText(a.Status)
}

// mayRetry reports whether a URL that has failed this often gets another try.
func (a *Answer) mayRetry(tries int) bool {
	if a.busy() {
		return tries < maxTriesWhenBusy
	}
	return tries < maxTries && (a.Failure == nil || !a.Failure.Permanent)
}

// pace works out a host's next request time. With blocking, the failure stops
// the whole origin, as that of robots.txt does.
func (p *Policy) pace(h *storage.Host, a *Answer, crawlDelay time.Duration, blocking bool) {
	if a.Failed() {
		h.Failures++
		h.Cause, _ = a.cause()
		// One broken page is no reason to slow down. Repeated failures to answer, a 429 and a 503 are.
		if blocking || a.busy() || a.Failure != nil && h.Failures > 1 && !a.Failure.Permanent {
			h.Backoff = min(max(2*h.Backoff, firstBackoff), maxBackoff)
		}
	} else {
		h.Failures, h.Cause = 0, ""
		h.Backoff /= 2
		if h.Backoff < firstBackoff/10 {
			h.Backoff = 0
		}
	}
	h.Delay = max(p.Delay, crawlDelay, h.Backoff)
	if p.Delay > 0 && a.Took > slowAnswer {
		h.Delay = max(h.Delay, min(2*a.Took, maxSlowRest))
	}
	h.ReadyAt = later(h.ReadyAt, a.At.Add(max(h.Delay, a.asksFor())))
	if h.Failures == 0 { // the next owner bounds the rest by this
		h.Delay = max(h.Delay, h.ReadyAt.Sub(a.At))
	}
}

// asksFor is the rest that Retry-After asks for. It counts in full after a failure, up to maxBackoff after a 3xx or 4xx, and not at all after a success.
func (a *Answer) asksFor() time.Duration {
	switch {
	case a.Failed():
		return a.RetryAfter
	case a.Status >= 300:
		return min(a.RetryAfter, maxBackoff)
	}
	return 0
}

// assess notes an answer in its origin's state, and gives up on one that keeps failing.
// The request was overdue by the given time.
func (p *Policy) assess(o *storage.Origin, a *Answer, blocking bool, overdue time.Duration) {
	o.Answered = o.Answered || a.Failure == nil
	if !a.Failed() {
		o.FailingSince = time.Time{}
		return
	}
	if o.FailingSince.IsZero() || o.FailingSince.After(a.At) {
		o.FailingSince = a.At
	} else if o.Answered && overdue > maxBackoff {
		// Time in which the crawl was paused, or the queue was empty, does not count as failing.
		o.FailingSince = sooner(o.FailingSince.Add(overdue), a.At)
	}
	patience := p.giveUpAfter(o.Answered)
	cause, detail := a.cause()
	switch {
	case blocking && a.Failure != nil && a.Failure.Permanent:
		o.GaveUp, o.Detail = cause, detail
	case a.At.Sub(o.FailingSince) >= patience:
		o.GaveUp, o.Detail = cause, fmt.Sprintf("gave up on the host after %v: %s", patience, detail)
	}
}

// inheritedReadyAt is when a host may be asked again by an owner that opened its
// slot at openedAt. sealedAt is the last owner's seal, or zero if it left none.
func (p *Policy) inheritedReadyAt(h *storage.Host, openedAt, sealedAt time.Time) time.Time {
	readyAt, delay := h.ReadyAt, max(p.Delay, h.Delay)
	if latest := openedAt.Add(delay); h.Failures == 0 && readyAt.After(latest) {
		readyAt = latest // only a host that fails can ask for more than its delay
	}
	if sealedAt.IsZero() {
		return later(readyAt, openedAt.Add(delay))
	}
	left := h.ReadyAt.Sub(sealedAt)
	if left <= 0 {
		return readyAt
	}
	// What was left at the seal is waited out, as the time since then may be a wall clock's error.
	if h.Failures > 0 {
		delay = max(delay, maxBackoff)
	}
	return later(readyAt, openedAt.Add(min(left, delay)))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
