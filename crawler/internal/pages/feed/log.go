// Package feed gives out a store's pages in the order of each slot's log: as they come to
// whoever follows the crawl, and as changes to an index that is derived from them.
//
// The invariant: an index that has caught up holds exactly the latest version of each
// page of this node's copies, whatever was deleted, cut off or moved meanwhile. It is
// never replicated, as its cursors are all that it needs to go on, and none to begin anew.
// The feed reads from disk, outside the store's lock, so a slow reader holds up nothing.
package feed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/content/extract"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Position names a record of a slot. It means the same record on every copy that has it.
type Position struct {
	Epoch storage.Epoch
	Seq   storage.Seq
}

// PositionOf is the position of a record in a log.
func PositionOf(log storage.History, seq storage.Seq) Position {
	return Position{log.EpochOf(seq), seq}
}

const positionForm = "%d.%d"

func (p Position) String() string { return fmt.Sprintf(positionForm, p.Epoch, p.Seq) }

// ParsePosition undoes Position.String.
func ParsePosition(text string) (p Position, ok bool) {
	_, err := fmt.Sscanf(text, positionForm, &p.Epoch, &p.Seq)
	return p, err == nil
}

// in reports whether a log has the record, and so all that came before it.
func (p Position) in(log storage.History) bool {
	return p.Seq <= log.Head && log.EpochOf(p.Seq) == p.Epoch
}

// Page is a version of a page.
type Page struct {
	*storage.Page
	At Position

	ctx   context.Context
	store *storage.Store
}

// Open returns the stored bytes of the body.
func (p *Page) Open() io.Reader { return p.store.OpenBody(p.ctx, p.Page) }

// Decoded returns the body with its content coding undone, as far as that is possible and up to limit bytes.
func (p *Page) Decoded(limit int) (body []byte, err error) {
	if !extract.IsLarge(p.Page) {
		body, _ = extract.Body(p.Page, min(limit, extract.MaxSmall))
		return body, nil
	}
	body, err = extract.Start(p.Page, p.Open(), limit)
	if errors.Is(err, coding.ErrUndecodable) {
		err = nil
	}
	return body, err
}

// Log is one slot's log, as it was when it was opened.
type Log struct {
	storage.Summary
	// LinksOnly makes what is kept only for its links count as a page.
	LinksOnly bool

	store *storage.Store
	slot  weburl.Slot
}

// OpenLog opens the log of a store's copy of a slot.
func OpenLog(store *storage.Store, slot weburl.Slot) Log {
	return Log{Summary: store.Summary(slot), store: store, slot: slot}
}

// Pages yields the versions in the records (after, upTo] that are still kept, but no revisit, robots.txt or sitemap.
// One that cannot be read comes with an error and has only its PageInfo. Any other error comes with no page, and last.
func (l Log) Pages(ctx context.Context, after, upTo storage.Seq) iter.Seq2[*Page, error] {
	return l.pagesBut(ctx, after, upTo, func(storage.Seq) bool { return false })
}

func (l Log) pagesBut(ctx context.Context, after, upTo storage.Seq, skip func(storage.Seq) bool) iter.Seq2[*Page, error] {
	return func(yield func(*Page, error) bool) {
		var unread unreadable
		for seq := range l.store.PageRecords(l.slot, after, upTo) {
			if skip(seq) {
				continue
			}
			page, err := l.store.ReadPage(ctx, l.slot, seq)
			if isUnreadable(err) {
				page = unread.find(l, seq)
			} else if err != nil || ctx.Err() != nil {
				yield(nil, errors.Join(err, ctx.Err()))
				return
			}
			if page != nil && l.isVersion(&page.PageInfo) && l.store.Kept(l.slot, &page.PageInfo) && !yield(l.page(ctx, page), err) {
				return
			}
		}
	}
}

func (l Log) page(ctx context.Context, stored *storage.Page) *Page {
	return &Page{Page: stored, At: PositionOf(l.History, stored.Seq), ctx: ctx, store: l.store}
}

func (l Log) isVersion(p *storage.PageInfo) bool {
	return p.Original == 0 && (p.Kind == storage.KindPage || p.Kind == storage.KindLinksOnly && l.LinksOnly)
}

// Latest reads a URL's newest version up to a record. It returns nil if there is none, and otherwise as Pages yields.
func (l Log) Latest(ctx context.Context, u weburl.URL, upTo storage.Seq) (*Page, error) {
	if seq := l.latest(u, upTo); seq != 0 {
		for page, err := range l.Pages(ctx, seq-1, seq) {
			return page, err
		}
	}
	return nil, nil
}

// latest is the record of a URL's newest version up to a record, or 0.
func (l Log) latest(u weburl.URL, upTo storage.Seq) storage.Seq {
	among := func(kind storage.Kind) storage.Seq {
		for version := range l.store.VersionsOf(kind, u) {
			if l.isVersion(&version) && version.Seq <= upTo {
				return version.Seq
			}
		}
		return 0
	}
	if l.LinksOnly {
		return max(among(storage.KindPage), among(storage.KindLinksOnly))
	}
	return among(storage.KindPage)
}

func isUnreadable(err error) bool {
	return errors.Is(err, storage.ErrErased) || errors.Is(err, storage.ErrDamaged)
}

// unreadable finds in the store's index which page a record held. That takes a pass over the slot, which serves many records.
type unreadable struct {
	pages map[storage.Seq]*storage.Page
	end   storage.Seq
}

// find returns nil for a record with no page that is still kept. Each call must name a later one.
func (u *unreadable) find(l Log, seq storage.Seq) *storage.Page {
	if seq >= u.end {
		u.pages, u.end = map[storage.Seq]*storage.Page{}, seq+1<<15
		for info := range l.store.Pages(l.slot, storage.Range{}) {
			if info.Seq >= seq && info.Seq < u.end {
				u.pages[info.Seq] = &storage.Page{PageInfo: info}
			}
		}
	}
	return u.pages[seq]
}
