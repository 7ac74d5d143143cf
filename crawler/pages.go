package crawler

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"time"

	"crawler/crawler/extract"
	"crawler/crawler/pause"
	"crawler/crawler/query"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const catchUpGap = 200 * time.Millisecond

// ErrEnded means that the node ended before the crawl was done.
var ErrEnded = errors.New("the node has ended")

// Page is a stored response. Redirects and error answers are pages too.
type Page struct {
	storage.Page
	// Body has its Content-Encoding undone, as far as that is possible and up to --max-decoded.
	Body []byte
}

// Facts reads the page's title, main text, links and metadata.
func (p *Page) Facts() extract.Facts { return extract.Describe(&p.Page, p.Body) }

// EachPage calls take with every page that the group has stored, and then with each
// new one, once and one at a time. It returns nil when the crawl is done and take has
// had them all, or else the first error. A slow take does not slow the crawl.
func (n *Node) EachPage(ctx context.Context, take func(*Page) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(n.ctx, func() { cancel(ErrEnded) })()
	select {
	case <-n.ready:
	case <-ctx.Done():
	}
	for taken := map[weburl.Slot]string{}; ctx.Err() == nil; pause.For(ctx, catchUpGap) {
		done := n.CrawlDone() // before the scan, which then has every page
		err := n.Scan(ctx, query.Request{Kind: query.CatchUp, FromStart: true, After: maps.Clone(taken)}, func(row query.Row) error {
			if !row.End {
				taken[row.Slot] = row.Key
			}
			return query.Results(func(data []byte) error { return n.deliver(data, take) })(row)
		})
		if ctx.Err() == nil && (err != nil || done && n.CrawlDone()) {
			return err
		}
	}
	return context.Cause(ctx)
}

func (n *Node) deliver(row []byte, take func(*Page) error) error {
	page := new(Page)
	if err := json.Unmarshal(row, &page.Page); err != nil {
		return err
	}
	page.Body, _ = extract.Body(&page.Page, int(n.ledger.State().Settings.MaxDecoded))
	return take(page)
}
