package visit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/crawl/render"
	"crawler/scheduler"
	"crawler/storage"
)

// maxSubresource is the most bytes of a file that the browser is given.
const maxSubresource = 32 << 20

// ErrNotOwner means that a slot is not open on this node, or no longer.
var ErrNotOwner = errors.New("this node does not own the slot")

// Subresource is what the crawl has for a URL that a page in the browser has asked for.
type Subresource struct {
	Answer  *render.Answer
	Refusal string // why there is none
}

// Subresource returns what is stored for a Needed link of one of this node's slots. If it has to be fetched,
// it is queued like any link, so every rule and the host's pace hold for it, and Subresource waits.
func (p *Pool) Subresource(ctx context.Context, l storage.Link) (Subresource, error) {
	slot := l.URL.Slot()
	epoch, open := p.Frontier.Epoch(slot), true
	if epoch != 0 && p.Store.Entry(slot, l.URL).Flags&storage.Needed == 0 {
		_, open = p.Frontier.Edit(slot, epoch, time.Now(), func(edit scheduler.Editor) { edit.AddLinks([]storage.Link{l}) })
	}
	soundAt := time.Now()
	for open && epoch != 0 && p.Frontier.Epoch(slot) == epoch {
		progressed := p.Store.Progressed()
		e := p.Store.Entry(slot, l.URL)
		if e.State != storage.Queued {
			return p.stored(ctx, &e)
		}
		// Retries can take an hour, and a page that lacks one file is better than none.
		origin := p.Store.Lookup(slot).Origin(l.URL.Origin())
		if e.Tries == 0 && origin.FailingSince.IsZero() {
			soundAt = time.Now()
		} else if !origin.Answered && e.Flags&storage.Bare == 0 || time.Since(soundAt) > p.setup.Load().Timeout {
			return p.stored(ctx, &e)
		}
		select {
		case <-progressed:
		case <-time.After(time.Second):
		case <-ctx.Done():
			return Subresource{}, ctx.Err()
		}
	}
	return Subresource{}, ErrNotOwner
}

func (p *Pool) stored(ctx context.Context, e *storage.Entry) (Subresource, error) {
	if e.Page == 0 || e.State == storage.Skipped {
		return Subresource{Refusal: cmp.Or(e.Detail, "its requests fail")}, nil
	}
	page, err := p.Store.ReadPage(ctx, e.URL.Slot(), e.Page)
	if err != nil || page == nil {
		return Subresource{Refusal: "its stored answer cannot be read"}, ctx.Err()
	}
	if page.Size > maxSubresource {
		return Subresource{Refusal: fmt.Sprintf("it is larger than %d MiB", maxSubresource>>20)}, nil
	}
	// Of a broken body the browser gets what there is, as it would from the server.
	body, _ := io.ReadAll(coding.NewReader(p.Store.OpenBody(ctx, page), page.StoredEncoding(), maxSubresource))
	return Subresource{Answer: &render.Answer{Status: page.Status, Head: page.ResponseHead, Body: body}}, ctx.Err()
}
