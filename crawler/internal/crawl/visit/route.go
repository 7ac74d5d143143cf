package visit

import (
	"context"
	"net/http"
	"time"

	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/crawl/fetch"
	"crawler/scheduler"
	"crawler/storage"
)

// copyDocument ends a route's task with the stored answer for its document, if there is a good one, and reports whether it has.
// A server never sees a route, so it would only be asked the same again.
func (p *Pool) copyDocument(ctx context.Context, t *scheduler.Task, s *setup) bool {
	e := p.Store.Entry(t.Slot, t.URL.Document())
	if e.State != storage.Stored || e.Page == 0 || t.Checks {
		return false
	}
	document, err := p.Store.ReadPage(ctx, t.Slot, e.Page)
	if err != nil || document == nil || document.Status != http.StatusOK || document.Truncated != "" || extract.IsLarge(document) {
		return false
	}
	sent := document.Body
	if document.Packed {
		sent, err = extract.Body(document, extract.MaxSmall)
		if err != nil {
			return false
		}
	}
	response := &fetch.Response{Status: document.Status, Protocol: document.Protocol, ContentType: document.ContentType, Address: document.Address,
		Header: http.Header{"Content-Encoding": {document.Encoding}}, RequestHead: document.RequestHead, ResponseHead: document.ResponseHead,
		Size: int64(len(sent)), Body: sent, Unverified: document.Insecure}
	var previous *storage.Page
	if t.Entry.Page != 0 {
		previous = p.head(ctx, t.Slot, t.Entry.Page)
	}
	p.read(ctx, t, s, response, previous, &scheduler.Result{Answer: scheduler.Answer{At: time.Now(), Status: document.Status}, Copied: true})
	return true
}
