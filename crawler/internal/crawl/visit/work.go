package visit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"time"

	"crawler/crawler/internal/crawl/fetch"
	"crawler/crawler/internal/host/sleep"
	"crawler/robots"
	"crawler/scheduler"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const (
	// shortageRest is a worker's rest after this machine ran out of sockets.
	shortageRest = time.Second
	// maxResumeRest is the longest that a worker waits for its turn to resume a download.
	maxResumeRest = time.Minute
)

func (p *Pool) work(running context.Context, t *scheduler.Task) {
	ctx, s := p.contextFor(t.Slot), p.setup.Load()
	asking, cut := context.WithCancelCause(ctx)
	defer cut(nil)
	shift := &shift{silence: min(longSilence, s.Timeout/2), cut: cut, stepped: func() { p.Frontier.StepAside(t) }}
	defer p.crew.end(shift)
	if t.Kind == scheduler.LoadRobots {
		p.Frontier.Finish(t, p.loadRobots(ctx, t), time.Now())
		return
	}
	if t.Kind == scheduler.FetchPage && t.URL.HasRoute() && p.copyDocument(ctx, t, s) {
		return
	}
	p.crew.listen(shift, t.Slow)
	open := true // the task ends if its address has no room
	admit := func(address netip.Addr) bool {
		open = address == t.Address || p.Frontier.Claim(t, address, time.Now())
		return open
	}
	began := time.Now()
	address, err := s.client.Address(asking, t.URL)
	if err == nil && !admit(address) {
		return
	}
	request, previous := p.request(ctx, t, s)
	if running.Err() != nil || !p.Owns(t.Slot, t.Epoch) {
		sleep.For(running, 10*time.Millisecond) // the frontier is about to hear of it
		p.Frontier.Cancel(t, time.Now())
		return
	}
	request.Spool, request.Admit, request.Flowing = p.Spool, admit, func() { p.crew.flowed(shift) }
	request.Rest = func(least time.Duration) bool { return p.awaitTurn(asking, cut, t, least) }
	var response *fetch.Response
	if err == nil {
		began = time.Now()
		response, err = s.client.Get(asking, request)
	}
	if !open {
		return
	}
	p.crew.heard(shift)
	p.endOutages(s, response)
	if err != nil && errors.Is(context.Cause(asking), errCrowdedOut) {
		// Its next try comes no sooner than if it had timed out, and is not cut short.
		err = &fetch.Error{Cause: "timeout", HostWide: true, RetryAfter: s.Timeout, Err: errCrowdedOut}
	}
	now := time.Now()
	result := &scheduler.Result{Answer: scheduler.Answer{At: now, Took: now.Sub(began)}}
	if err != nil {
		p.fail(ctx, t, s, err, result)
		return
	}
	defer response.Release()
	p.Fetched.Add(1)
	p.Received.Add(response.Size)
	result.Status, result.RetryAfter = response.Status, response.RetryAfter(now)
	if t.URL.Host() == t.Entry.URL.Host() {
		result.Cookies = response.Cookies
	}
	result.Partial = response.Truncated == "disconnect"
	if t.Checks {
		p.finishCheck(t, s, response, result)
		return
	}
	p.read(ctx, t, s, response, previous, result)
}

// fail ends a task that got no answer. It counts against the host only if the fault may lie there.
func (p *Pool) fail(ctx context.Context, t *scheduler.Task, s *setup, err error, result *scheduler.Result) {
	var failure *fetch.Error
	switch {
	case !errors.As(err, &failure), p.waitsOut(ctx, t, s, failure):
		p.Frontier.Cancel(t, time.Now())
	case failure.Cause == "local" && !failure.DiskFull:
		p.Logger.Warn("out of sockets: raise the limit on open files, or lower --workers", "cause", err)
		sleep.For(ctx, shortageRest)
		p.Frontier.Cancel(t, time.Now())
	default:
		result.Failure, result.RetryAfter = failureOf(t, failure), failure.RetryAfter
		p.Frontier.Finish(t, result, result.At)
	}
}

// awaitTurn waits until a task may ask its host once more, and reports whether it may. If the slot is lost meanwhile, it cuts the task short.
func (p *Pool) awaitTurn(ctx context.Context, cut context.CancelCauseFunc, t *scheduler.Task, least time.Duration) bool {
	wait := max(time.Until(p.Frontier.Again(t, time.Now())), least)
	if wait > maxResumeRest || !sleep.For(ctx, wait) {
		return false
	}
	if !p.Owns(t.Slot, t.Epoch) {
		cut(nil)
	}
	return ctx.Err() == nil && p.Running()
}

func failureOf(t *scheduler.Task, e *fetch.Error) *scheduler.Failure {
	f := &scheduler.Failure{Cause: e.Cause, Detail: e.Error(), Permanent: e.Permanent || e.ProxyDown || e.ResolverDown || e.DiskFull, HostWide: e.HostWide}
	// A name that has just served robots.txt is more likely lost by the resolver than gone.
	if t.Kind == scheduler.FetchPage && e.Cause == "dns" && !e.ResolverDown {
		f.Permanent = false
	}
	if t.URL.Origin() != t.Entry.URL.Origin() {
		f.Detail = fmt.Sprintf("its robots.txt redirects to %s: %s", t.URL, f.Detail)
	}
	return f
}

// request builds a task's request. For a revisit it also returns the stored version, with no body.
func (p *Pool) request(ctx context.Context, t *scheduler.Task, s *setup) (r fetch.Request, previous *storage.Page) {
	r.URL = t.URL.Document()
	r.Credentials = s.logins.For(r.URL)
	r.Insecure = s.Insecure && t.Policy.Area.NamedSite(t.URL)
	if t.URL.Host() == t.Entry.URL.Host() { // robots.txt may redirect to a host of another slot
		r.Cookies = p.Store.Lookup(t.Slot).Cookies(t.URL.Host())
	}
	if t.Kind == scheduler.FetchRobots {
		r.MaxBody = robots.MaxSize + 1
		return r, nil
	}
	r.Referrer, r.Subresource = p.referrer(t).Document(), t.Entry.Flags&(storage.Needed|storage.AsPage) == storage.Needed
	if t.Checks {
		askOnly(&r)
		return r, nil
	}
	if len(s.Types) > 0 {
		r.Wanted = func(contentType string) bool { return s.reads(contentType, t.Entry.Flags) }
	}
	if t.Entry.Page == 0 {
		return r, nil
	}
	previous = p.head(ctx, t.Slot, t.Entry.Page)
	if previous == nil || previous.Truncated != "" || previous.Status != http.StatusOK {
		return r, previous
	}
	r.ETag, r.LastModified = previous.FirstHeader("ETag"), previous.FirstHeader("Last-Modified")
	// A site that is deployed anew sends the same body with new validators.
	for latest := range p.Store.Versions(t.URL) {
		if latest.Original == previous.Seq {
			if revisit := p.head(ctx, t.Slot, latest.Seq); revisit != nil {
				r.ETag, r.LastModified = cmp.Or(revisit.FirstHeader("ETag"), r.ETag), cmp.Or(revisit.FirstHeader("Last-Modified"), r.LastModified)
			}
		}
		break
	}
	return r, previous
}

// head reads a stored response less its body, or returns nil.
func (p *Pool) head(ctx context.Context, slot weburl.Slot, seq storage.Seq) *storage.Page {
	page, err := p.Store.ReadPage(ctx, slot, seq)
	if err != nil || page == nil {
		return nil
	}
	return &storage.Page{PageInfo: page.PageInfo, ResponseHead: bytes.Clone(page.ResponseHead)}
}
