package crawler

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/host/sleep"
	"crawler/crawler/internal/pages/export"
	"crawler/crawler/internal/pages/query"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const (
	catchUpGap = 200 * time.Millisecond
	// maxNamed is how many damaged pages an error names.
	maxNamed = 100
)

// ErrEnded means that the node ended before the crawl was done.
var ErrEnded = errors.New("the node has ended")

// ErrDamaged means that some pages could not be read from any copy. The error that wraps it names them.
var ErrDamaged = errors.New("some pages were left out")

// Page is a stored response. Redirects and error answers are pages too.
type Page struct {
	storage.Page
	// Body has its Content-Encoding undone, as far as that is possible and up to --max-decoded. Open gives all of it.
	Body []byte
	// Truncated is "", or why Body is not whole. It is "length" too if only Open gives the rest.
	Truncated string

	bodies     export.Opener
	maxDecoded int
}

// Open returns the whole body with its Content-Encoding undone, however large it is. The reader must be
// closed. It fails at the point where the body cannot be decoded, and once EachPage has returned.
func (p *Page) Open() io.ReadCloser { return query.Decode(&p.Page, p.bodies, p.maxDecoded) }

// Facts reads the page's title, main text, links and metadata, from its DOM if it is rendered.
func (p *Page) Facts() api.Facts {
	shown, body := p.Shown(), p.Body
	if p.Rendered() {
		body, _ = extract.Body(shown, shown.Size) // the node has packed it itself
	}
	return extract.Describe(shown, body)
}

// EachPage calls take with every page that the group has stored, and then with each
// new one, once and one at a time. It returns nil when the crawl is done and take has
// had them all, or else the first error. A slow take does not slow the crawl.
//
// If pages are damaged on all copies, it gives the other pages stored by then, and returns ErrDamaged.
func (n *Node) EachPage(ctx context.Context, take func(*Page) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(n.life.ctx, func() { cancel(ErrEnded) })()
	select {
	case <-n.Ready():
	case <-ctx.Done():
	}
	for taken := map[weburl.Slot]string{}; ctx.Err() == nil; sleep.For(ctx, catchUpGap) {
		done := n.CrawlDone() // before the scan, which then has every page
		var damaged []string
		err := n.Scan(ctx, api.ScanRequest{Kind: api.CatchUp, FromStart: true, SkipDamaged: true, After: maps.Clone(taken)}, func(row api.Row) error {
			if !row.End {
				taken[row.Slot] = row.Key
			}
			if row.Damaged && len(damaged) < maxNamed {
				damaged = append(damaged, string(row.Data))
			}
			return api.Results(func(data []byte) error { return n.deliver(ctx, data, take) })(row)
		})
		if len(damaged) > 0 {
			return errors.Join(fmt.Errorf("%w: %s", ErrDamaged, strings.Join(damaged, "\n")), err)
		}
		if ctx.Err() == nil && (err != nil || done && n.CrawlDone()) {
			return err
		}
	}
	return context.Cause(ctx)
}

func (n *Node) deliver(ctx context.Context, row []byte, take func(*Page) error) error {
	page := &Page{bodies: query.Bodies(ctx, n, false), maxDecoded: int(n.life.ledger.State().Settings.MaxDecoded)}
	err := json.Unmarshal(row, &page.Page)
	if err != nil {
		return err
	}
	if extract.IsLarge(&page.Page) {
		stored := query.Stored(&page.Page, page.bodies)
		page.Body, err = extract.Start(&page.Page, stored, page.maxDecoded)
		_ = stored.Close() // it was only read
	} else {
		page.Body, err = extract.Body(&page.Page, page.maxDecoded)
		if err != nil {
			err = errors.Join(coding.ErrUndecodable, err)
		}
	}
	page.Truncated = page.Page.Truncated
	switch {
	case errors.Is(err, storage.ErrErased): // deleted, or replaced by a version that comes later
		return nil
	case errors.Is(err, coding.ErrTooLarge):
		page.Truncated = "length"
	case errors.Is(err, coding.ErrUndecodable):
		page.Truncated = cmp.Or(page.Truncated, extract.Undecodable)
	case err != nil:
		return err
	}
	return take(page)
}
