package linkgraph

import (
	"bytes"
	"context"
	"iter"
	"slices"

	"crawler/crawler/internal/pages/feed"
	"crawler/scheduler/weburl"
)

// scanBatch is how many rows are read in one hold of the lock.
const scanBatch = 256

// Graph is the links of one store's pages. It is safe for concurrent use. If it turns out
// to be damaged or out of date, its methods fail with ErrDiscarded, and Keeper.Graph gives a new one.
type Graph struct {
	*feed.Tail
	files *files
}

// Page is a page's URL and its links.
type Page struct {
	URL   weburl.URL
	Links []Link
}

// Page returns the links of a page. It has none if it is not stored.
func (g *Graph) Page(u weburl.URL) (Page, error) {
	value, err := g.files.get(pageKey(tablePages, u))
	if value == nil {
		return Page{URL: u}, err
	}
	_, links := decodePage(u, value)
	return Page{u, links}, err
}

// Pages yields in order the pages of a slot whose URLs start with prefix, from the given one on.
func (g *Graph) Pages(slot weburl.Slot, prefix string, from weburl.URL) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		start := slotKey(tablePages, slot)
		for row, err := range g.files.scan(slices.Concat(start, []byte(prefix)), slices.Concat(start, []byte(from))) {
			var page Page
			if err == nil {
				page.URL = urlOf(row.key)
				_, page.Links = decodePage(page.URL, row.value)
			}
			if !yield(page, err) {
				return
			}
		}
	}
}

// Sources returns the pages that link to any of the targets, or only those that redirect there, by slot and in order.
// As targets are known by their hashes, only a page's own links can tell for sure.
func (g *Graph) Sources(ctx context.Context, targets []weburl.URL, onlyRedirects bool) (map[weburl.Slot][]weburl.URL, error) {
	sources, among := map[weburl.Slot][]weburl.URL{}, []byte{tableRedirects, tableTargets}
	if onlyRedirects {
		among = among[:1]
	}
	for _, target := range targets {
		for _, table := range among {
			if err := g.addSources(ctx, sources, appendTarget(nil, table, target)); err != nil {
				return nil, err
			}
		}
	}
	for slot, urls := range sources {
		slices.Sort(urls)
		sources[slot] = slices.Compact(urls)
	}
	return sources, nil
}

func (g *Graph) addSources(ctx context.Context, sources map[weburl.Slot][]weburl.URL, prefix []byte) error {
	// Each batch gets its URLs in the same hold of the lock. So a page that is replaced meanwhile is met, before or after.
	for from := prefix; from != nil && ctx.Err() == nil; {
		err := g.files.use(func(t table) {
			var rows []row
			rows, from = nextRows(t, prefix, from)
			for _, r := range rows {
				u := weburl.URL(t.Get(append([]byte{tableSources}, r.key[len(r.key)-sourceSize:]...)))
				sources[u.Slot()] = append(sources[u.Slot()], u)
			}
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Lacks reports whether a page is known to have no place that a fragment names.
func (g *Graph) Lacks(u weburl.URL, fragment string) (bool, error) {
	value, err := g.files.get(pageKey(tableAnchors, u))
	return decodeAnchors(value).lack(fragment), err
}

type row struct{ key, value []byte }

// nextRows returns some rows from a key on, and the key to go on from, or nil.
func nextRows(t table, prefix, from []byte) (rows []row, next []byte) {
	t.Scan(prefix, from, func(key, value []byte) bool {
		if len(rows) == scanBatch {
			next = bytes.Clone(key)
			return false
		}
		rows = append(rows, row{bytes.Clone(key), bytes.Clone(value)})
		return true
	})
	return rows, next
}

func (f *files) get(key []byte) (value []byte, err error) {
	err = f.use(func(t table) { value = bytes.Clone(t.Get(key)) })
	return value, err
}

// scan yields rows without holding the lock while its caller works. An error comes last.
func (f *files) scan(prefix, from []byte) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		for from != nil {
			var rows []row
			if err := f.use(func(t table) { rows, from = nextRows(t, prefix, from) }); err != nil {
				yield(row{}, err)
				return
			}
			for _, r := range rows {
				if !yield(r, nil) {
					return
				}
			}
		}
	}
}
