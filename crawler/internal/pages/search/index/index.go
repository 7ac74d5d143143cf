// Package index is a node's search index: the pages of its copies, and how they rank for a query.
//
// The invariants: a page's score depends only on the page, the links to it and the statistics that
// it is given, never on which other pages are in this index, so the results of several indexes
// merge into those of one. And after a crash the index is as of a Commit, or else it is empty.
package index

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"crawler/crawler/internal/pages/feed"
	"crawler/crawler/internal/pages/search/segment"
	"crawler/crawler/internal/pages/search/words"
	"crawler/scheduler/weburl"
)

const (
	// Segments count as no smaller than tiny, and one that has reached full is merged no more.
	tinySegment, fullSegment = 256 << 10, 32 << 20
	// mergeAt is how many segments of like size a Commit leaves for a merge to gather.
	mergeAt = 8
)

// Index is the index in one folder. It is safe for concurrent use.
type Index struct {
	dir     string
	commits atomic.Int64

	writing  sync.Mutex // held to change the index, and to use what follows
	cursors  map[weburl.Slot]feed.Cursor
	splitter words.Splitter
	added    segment.Builder
	changes  map[weburl.URL]change // since the last Commit

	mu   sync.Mutex
	view *View
}

// change is what became of a URL.
type change struct {
	doc    int  // its new version among the added, or -1
	erased bool // its earlier versions must leave the files
}

// Cursors returns how far the feed has come.
func (x *Index) Cursors() map[weburl.Slot]feed.Cursor {
	x.writing.Lock()
	defer x.writing.Unlock()
	return maps.Clone(x.cursors)
}

// Add takes a page in the place of any other version, from the next Commit on.
func (x *Index) Add(p *Page) {
	x.writing.Lock()
	defer x.writing.Unlock()
	x.changes[p.URL] = change{x.added.Len(), x.changes[p.URL].erased}
	addPage(&x.added, &x.splitter, p)
}

// Remove hides a page from the next Commit on, and has the next Tidy erase it.
func (x *Index) Remove(u weburl.URL) error {
	x.writing.Lock()
	defer x.writing.Unlock()
	x.changes[u] = change{doc: -1, erased: true}
	return nil
}

// Held yields the pages of a slot.
func (x *Index) Held(slot weburl.Slot) iter.Seq2[weburl.URL, feed.Position] {
	return func(yield func(weburl.URL, feed.Position) bool) {
		v := x.View()
		defer v.Release()
		for _, p := range v.parts {
			for doc := range p.from(Key(slot) << hashBits) {
				if p.pages[doc].key.Slot() != slot {
					break
				}
				r, err := readRecord(p.Segment, doc, false)
				if err == nil && !p.dead.Test(uint(doc)) && !yield(r.url, r.at) {
					return
				}
			}
		}
	}
}

// Commit saves the changes together with the cursors that have moved, and shows them to searches.
func (x *Index) Commit(moved map[weburl.Slot]feed.Cursor) error {
	x.writing.Lock()
	defer x.writing.Unlock()
	parts := slices.Clone(x.view.parts)
	firstAdded := len(parts)
	if x.added.Len() > 0 {
		p, err := x.newPart(x.added.Write)
		if err != nil {
			return err
		}
		defer p.release()
		parts = append(parts, p)
	}
	for i := range parts {
		if err := parts[i].apply(x.changes, i == firstAdded); err != nil {
			return err
		}
	}
	cursors := maps.Clone(x.cursors)
	maps.Copy(cursors, moved)
	maps.DeleteFunc(cursors, func(_ weburl.Slot, c feed.Cursor) bool { return c == feed.Cursor{} })
	if err := x.publish(parts, x.view.anchors, cursors); err != nil {
		return err
	}
	x.added, x.changes = segment.Builder{}, map[weburl.URL]change{}
	x.commits.Add(1)
	return x.merge(alike(parts, mergeAt))
}

// Commits counts the commits since the index was opened.
func (x *Index) Commits() int64 { return x.commits.Load() }

// Tidy rewrites one segment that has a removed page or many dead ones. If there is none, and
// the index is idle, it merges small ones. It reports whether it did either.
func (x *Index) Tidy(idle bool) bool {
	x.writing.Lock()
	defer x.writing.Unlock()
	var due []part
	if idle {
		due = alike(x.view.parts, 2)
	}
	for _, p := range x.view.parts {
		if p.erase || 3*int(p.dead.Count()) > p.Len() {
			due = []part{p}
		}
	}
	return len(due) > 0 && x.merge(due) == nil // what fails is due again next time
}

// Erase rewrites all segments that have a removed page.
func (x *Index) Erase() error {
	x.writing.Lock()
	defer x.writing.Unlock()
	for _, p := range x.view.parts {
		if p.erase {
			if err := x.merge([]part{p}); err != nil {
				return err
			}
		}
	}
	return nil
}

// alike picks the smallest segments, up to one that is no larger than those before it together, if that makes enough.
// A page is so rewritten only when its segment at least doubles.
func alike(parts []part, enough int) (picked []part) {
	parts = slices.SortedFunc(slices.Values(parts), func(a, b part) int { return cmp.Compare(a.Size(), b.Size()) })
	sum := 0
	for i, p := range parts {
		size := max(p.Size(), tinySegment)
		if size >= fullSegment || sum >= fullSegment {
			break
		}
		if size <= sum && i+1 >= enough {
			picked = parts[:i+1]
		}
		sum += size
	}
	return picked
}

func (x *Index) merge(sources []part) error {
	if len(sources) == 0 {
		return nil
	}
	var segments []*segment.Segment
	for _, p := range sources {
		segments = append(segments, p.Segment)
	}
	merged, err := x.newPart(func(path string) (*segment.Segment, error) {
		return segment.Merge(path, segments, func(source, doc int) bool { return !sources[source].dead.Test(uint(doc)) })
	})
	if err != nil {
		return err
	}
	defer merged.release()
	parts := slices.DeleteFunc(slices.Clone(x.view.parts), func(p part) bool { return slices.Contains(segments, p.Segment) })
	if merged.Len() > 0 {
		parts = append(parts, merged)
	}
	return x.publish(parts, x.view.anchors, x.cursors)
}

// Close closes the files once no View uses them. What is not committed is lost.
func (x *Index) Close() { x.view.Release() }
