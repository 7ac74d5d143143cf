package visit

import (
	"time"

	"crawler/crawler/internal/crawl/fetch"
	"crawler/scheduler"
	"crawler/scheduler/scope"
	"crawler/storage"
)

// checkBody is how much of a body the check of a link takes. It is enough to tell a challenge, and keeps a short answer's connection.
const checkBody = 32 << 10

// askOnly makes a request that of a check. It stays a GET, as many servers answer a HEAD wrongly.
func askOnly(r *fetch.Request) {
	r.MaxBody, r.Wanted = checkBody, func(string) bool { return false }
}

// finishCheck ends a task that only checks a link. Of its answer, only a redirect is followed.
func (p *Pool) finishCheck(t *scheduler.Task, s *setup, response *fetch.Response, result *scheduler.Result) {
	page := storage.Page{PageInfo: storage.PageInfo{URL: t.URL, Status: response.Status}, ResponseHead: response.ResponseHead}
	result.Partial, result.Redirect = false, scope.Clip(page.RedirectsTo())
	if result.Redirect != "" {
		var h harvest
		h.reset(p, s, t.Policy, t.Entry.Link, t.Epoch)
		h.setCookie = response.SetCookie
		h.gatherRedirect(result.Redirect)
		result.Links = h.links
	}
	p.Frontier.Finish(t, result, time.Now())
}
