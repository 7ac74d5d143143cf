package visit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"crawler/crawler/fetch"
	"crawler/crawler/pause"
	"crawler/robots"
	"crawler/scheduler"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// shortageRest is a worker's rest after this machine ran out of sockets.
const shortageRest = time.Second

func (p *Pool) work(running context.Context, t *scheduler.Task) {
	ctx, s := p.contextFor(t.Slot), p.setup.Load()
	if t.Kind == scheduler.LoadRobots {
		p.Frontier.Finish(t, p.loadRobots(ctx, t), time.Now())
		return
	}
	address, err := s.client.Address(ctx, t.URL)
	if err == nil && address != t.Address && !p.Frontier.Claim(t, address, time.Now()) {
		return
	}
	request, previous := p.request(ctx, t, s)
	if running.Err() != nil || !p.Owns(t.Slot, t.Epoch) {
		pause.For(running, 10*time.Millisecond) // the frontier is about to hear of it
		p.Frontier.Cancel(t, time.Now())
		return
	}
	var response *fetch.Response
	began := time.Now()
	if err == nil {
		response, err = s.client.Get(ctx, request)
	}
	now := time.Now()
	result := &scheduler.Result{Answer: scheduler.Answer{At: now, Took: now.Sub(began)}}

	var failure *fetch.Error
	switch {
	case err == nil:
		defer response.Release()
		p.outage.end()
		p.Fetched.Add(1)
		p.Received.Add(int64(len(response.Body)))
		result.Status, result.RetryAfter = response.Status, response.RetryAfter(now)
		if t.URL.Host() == t.Entry.URL.Host() {
			result.Cookies = response.Cookies
		}
		result.Partial = response.Truncated == "disconnect"
		r := <-p.readers
		if len(response.Body) > keptBuffer {
			r.enlarge()
			_ = p.Store.AwaitRoom(ctx) // once that has ended, the page is recorded all the same
		}
		r.finish(t, s, response, previous, result)
		r.release()
	case !errors.As(err, &failure):
		p.Frontier.Cancel(t, now)
	case failure.Cause == "local":
		p.Logger.Warn("out of sockets: raise the limit on open files, or lower --workers", "cause", err)
		pause.For(ctx, shortageRest)
		p.Frontier.Cancel(t, time.Now())
	case failure.ProxyDown && p.awaitsProxy(failure, t.Policy, now):
		p.Frontier.Cancel(t, now)
	default:
		result.Failure = failureOf(t, failure)
		p.Frontier.Finish(t, result, now)
	}
}

func (p *Pool) awaitsProxy(failure *fetch.Error, policy *scheduler.Policy, now time.Time) bool {
	rests, waits := p.outage.note(failure.Error(), policy.Patience(), now)
	if rests {
		p.Logger.Warn("fetching waits for the proxy: mend it, or change it with `crawler set --proxy`", "cause", failure)
	}
	return waits
}

func failureOf(t *scheduler.Task, e *fetch.Error) *scheduler.Failure {
	f := &scheduler.Failure{Cause: e.Cause, Detail: e.Error(), Permanent: e.Permanent || e.ProxyDown, HostWide: e.HostWide}
	// A name that has just served robots.txt is more likely lost by the resolver than gone.
	if t.Kind == scheduler.FetchPage && e.Cause == "dns" {
		f.Permanent = false
	}
	if t.URL.Origin() != t.Entry.URL.Origin() {
		f.Detail = fmt.Sprintf("its robots.txt redirects to %s: %s", t.URL, f.Detail)
	}
	return f
}

// request builds a task's request. For a revisit it also returns the stored version, with no body.
func (p *Pool) request(ctx context.Context, t *scheduler.Task, s *setup) (r fetch.Request, previous *storage.Page) {
	r.URL, r.Credentials = t.URL, s.logins.For(t.URL)
	r.Insecure = s.Insecure && t.Policy.Area.NamedSite(t.URL)
	if t.URL.Host() == t.Entry.URL.Host() { // robots.txt may redirect to a host of another slot
		r.Cookies = p.Store.Cookies(t.Slot, t.URL.Host())
	}
	if t.Kind == scheduler.FetchRobots {
		r.MaxBody = robots.MaxSize + 1
		return r, nil
	}
	if len(s.Types) > 0 {
		r.Wanted = func(contentType string) bool { return s.reads(contentType, t.Entry.Flags) }
	}
	if t.Entry.Page == 0 {
		return r, nil
	}
	if previous = p.head(ctx, t.Slot, t.Entry.Page); previous == nil || previous.Truncated != "" || previous.Status != http.StatusOK {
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
