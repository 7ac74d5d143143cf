package feed

import (
	"iter"
	"math"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Index is data derived from pages. One goroutine at a time calls it.
type Index interface {
	// Cursors returns what was last committed. An index that was missing or damaged is empty, and has none.
	Cursors() map[weburl.Slot]Cursor
	// Put takes a page in the place of any other version. It may pass on an error of the page's Open or Decoded.
	Put(*Page) error
	// Remove forgets a page, which must then leave the index's files too. The index may never have had it.
	Remove(weburl.URL) error
	// Held yields the pages of a slot as of the last Commit, in any order, each with the At that it was put with.
	Held(weburl.Slot) iter.Seq2[weburl.URL, Position]
	// Commit takes the cursors that have moved. After a crash, the index has either them and
	// all changes before them, or what it had at an earlier Commit. A zero cursor need not be kept.
	Commit(map[weburl.Slot]Cursor) error
}

// Cursor is how far an index has followed a slot.
type Cursor struct {
	// Pages is the record up to which it has the pages.
	Pages storage.Seq
	// Seen is the last record that has had a bearing on it. A deletion counts at once, so that may be a later one.
	Seen Position
}

// lost is the cursor of a slot whose pages must be compared with the store's one by one. No log has its position.
var lost = Cursor{Seen: Position{Epoch: math.MaxUint32}}
