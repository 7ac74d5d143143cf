package linkgraph

import (
	"iter"
	"maps"

	"crawler/crawler/internal/pages/feed"
	"crawler/scheduler/weburl"
	"crawler/storage/codec"
)

// writer is the graph as the feed sees it.
type writer struct{ *files }

func (w writer) Cursors() map[weburl.Slot]feed.Cursor { return w.saved.Cursors }

func (w writer) Put(page *feed.Page) error {
	links, places, err := w.rules.read(page)
	if err != nil {
		return err
	}
	value, source := encodePage(page.URL, page.At, links), sourceKey(page.URL, page.Seq)
	return w.use(func(t table) {
		w.midRound = true
		remove(t, page.URL)
		if len(links) == 0 && places == nil {
			return
		}
		t.Put(pageKey(tablePages, page.URL), value)
		t.Put(source, []byte(page.URL))
		eachTargetKey(source, links, func(key []byte) { t.Put(key, present) })
		if places != nil {
			t.Put(pageKey(tableAnchors, page.URL), places.encode())
		}
	})
}

// Remove counts every removal, as the files may hold an older version of a page that has no links now.
func (w writer) Remove(u weburl.URL) error {
	return w.use(func(t table) {
		w.midRound = true
		w.removals++
		remove(t, u)
	})
}

func remove(t table, u weburl.URL) {
	value := t.Get(pageKey(tablePages, u))
	if value == nil {
		return
	}
	at, links := decodePage(u, value)
	source := sourceKey(u, at.Seq)
	eachTargetKey(source, links, t.Delete)
	t.Delete(source)
	t.Delete(pageKey(tablePages, u))
	t.Delete(pageKey(tableAnchors, u))
}

// Held may end early only if the graph is discarded, and then nothing more is committed.
func (w writer) Held(slot weburl.Slot) iter.Seq2[weburl.URL, feed.Position] {
	return func(yield func(weburl.URL, feed.Position) bool) {
		prefix := slotKey(tablePages, slot)
		for r, err := range w.scan(prefix, prefix) {
			if err != nil || !yield(urlOf(r.key), readPosition(&codec.Reader{B: r.value})) {
				return
			}
		}
	}
}

func (w writer) Commit(moved map[weburl.Slot]feed.Cursor) error {
	due := false
	err := w.use(func(table) {
		maps.Copy(w.cursors, moved)
		w.midRound, due = false, w.flushIsDue()
	})
	if due && err == nil {
		return w.flush()
	}
	return err
}
