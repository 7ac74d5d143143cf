package visit

import (
	"context"
	"errors"
	"net/http"
	"time"

	"crawler/crawler/coding"
	"crawler/crawler/fetch"
	"crawler/crawler/filter"
	"crawler/crawler/links"
	"crawler/crawler/pause"
	"crawler/robots"
	"crawler/scheduler"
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
	if err == nil && address != t.Address && !p.Frontier.Claim(t, address) {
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
		p.Fetched.Add(1)
		p.Received.Add(int64(len(response.Body)))
		result.Status, result.RetryAfter = response.Status, response.RetryAfter(now)
		result.Partial = response.Truncated == "disconnect"
		r := <-p.readers
		r.finish(t, s, response, previous, result)
		r.release()
	case !errors.As(err, &failure):
		p.Frontier.Cancel(t, now)
	case failure.Cause == "local":
		p.Logger.Warn("out of sockets: raise the limit on open files, or lower --workers", "cause", err)
		pause.For(ctx, shortageRest)
		p.Frontier.Cancel(t, time.Now())
	default:
		result.Failure = &scheduler.Failure{Cause: failure.Cause, Detail: failure.Error(), Permanent: failure.Permanent, HostWide: failure.HostWide}
		p.Frontier.Finish(t, result, now)
	}
}

// request builds a task's request. For a revisit it also returns the stored version.
func (p *Pool) request(ctx context.Context, t *scheduler.Task, s *setup) (r fetch.Request, previous *storage.PageInfo) {
	r.URL = t.URL
	if t.Kind == scheduler.FetchRobots {
		r.MaxBody = robots.MaxSize + 1
		return r, nil
	}
	if len(s.Types) > 0 && t.Entry.Flags&(storage.AsSitemap|storage.AsSeed) == 0 {
		// Pages with links are kept whatever their type, or the crawl could not go on from them.
		r.Wanted = func(contentType string) bool {
			return links.Readable(contentType, s.Assets) || filter.TypeAmong(contentType, s.Types)
		}
	}
	if t.Entry.Page == 0 {
		return r, nil
	}
	stored, err := p.Store.ReadPage(ctx, t.Slot, t.Entry.Page)
	if err != nil || stored == nil || stored.Truncated != "" || stored.Status != http.StatusOK {
		return r, nil
	}
	r.ETag, r.LastModified = stored.FirstHeader("ETag"), stored.FirstHeader("Last-Modified")
	info := stored.PageInfo // a copy, which lets go of the body
	return r, &info
}

func (p *Pool) loadRobots(ctx context.Context, t *scheduler.Task) *scheduler.Result {
	page, err := p.Store.ReadPage(ctx, t.Slot, t.Entry.Page)
	if err != nil || page == nil {
		return &scheduler.Result{Answer: scheduler.Answer{Failure: &scheduler.Failure{}}}
	}
	body, _ := coding.Decode(nil, page.Body, page.StoredEncoding(), robots.MaxSize+1)
	return &scheduler.Result{Robots: robots.Parse(body, t.Policy.Agent)}
}
