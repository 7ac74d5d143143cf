package visit

import (
	"crawler/crawler/fetch"
	"crawler/scheduler"
	"crawler/storage"
)

// This file goes once the workers call Pool.read themselves.

func (p *Pool) largeForNow() *largeReads { return newLargeReads() }

func (r *reader) enlarge() {}

func (r *reader) finish(t *scheduler.Task, s *setup, response *fetch.Response, previous *storage.Page, result *scheduler.Result) {
	p := r.pool
	p.readers <- new(*r)
	p.read(p.contextFor(t.Slot), t, s, response, previous, result)
	*r = *<-p.readers
}
