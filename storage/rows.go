package storage

import (
	"bytes"
	"slices"

	"crawler/scheduler/weburl"
	"crawler/storage/codec"
)

// A record of a snapshot has about this many rows or entries, or this many bytes. That bounds how long it holds the lock.
const restateCount, restateSize = 256, 64 << 10

type row struct{ key, value string }

// rowRange is all rows that the plain tables have from one key up to another. An empty to has no end.
type rowRange struct {
	from, to string
	rows     []row
}

func (g *rowRange) encode(w *codec.Writer) {
	w.String(g.from)
	w.String(g.to)
	previous := g.from
	for _, r := range g.rows {
		w.After(previous, r.key)
		w.String(r.value)
		previous = r.key
	}
	w.After("", "")
}

func readRowRange(r *codec.Reader) *rowRange {
	g := &rowRange{from: r.String(), to: r.String()}
	for k := r.After(g.from); k != ""; k = r.After(k) {
		if !slices.Contains(plainTables, k[0]) {
			r.Fail()
			break
		}
		g.rows = append(g.rows, row{k, r.String()})
	}
	return g
}

// scanRows visits the rows of the plain tables from a key on, until visit returns false.
func (t *tables) scanRows(from string, visit func(k, value []byte) bool) {
	more := true
	for i := 0; i < len(plainTables) && more; i++ {
		t.Scan(plainTables[i:i+1], []byte(from), func(k, value []byte) bool {
			more = visit(k, value)
			return more
		})
	}
}

// nextRows returns the range that starts at from.
func (t *tables) nextRows(from string) *rowRange {
	g, size := &rowRange{from: from}, 0
	t.scanRows(from, func(k, value []byte) bool {
		if len(g.rows) == restateCount || size >= restateSize {
			g.to = string(k)
			return false
		}
		g.rows, size = append(g.rows, row{string(k), string(value)}), size+len(k)+len(value)
		return true
	})
	// Without this, a page that keeps changing would leave a digest for every version that it ever had.
	g.rows = slices.DeleteFunc(g.rows, func(r row) bool { return r.key[0] == tableDigests && t.digestIsSpent([]byte(r.value)) })
	return g
}

func (t *tables) digestIsSpent(value []byte) bool {
	_, seq, _ := bytes.Cut(value, []byte{0})
	if len(seq) == 0 { // format 1 did not note the record
		return false
	}
	l, _ := t.locate(Seq((&codec.Reader{B: seq}).Uint()))
	return !l.kept
}

// applyRows makes the copy's rows in a range those given. Only a copy that has missed records finds much to change.
func (c *slotCopy) applyRows(g *rowRange) {
	var own []row
	c.index.scanRows(g.from, func(k, value []byte) bool {
		within := g.to == "" || string(k) < g.to
		if within {
			own = append(own, row{string(k), string(value)})
		}
		return within
	})
	for _, r := range g.rows {
		for ; len(own) > 0 && own[0].key < r.key; own = own[1:] {
			c.removeRow(key(own[0].key))
		}
		var old row
		if len(own) > 0 && own[0].key == r.key {
			old, own = own[0], own[1:]
		}
		c.setRow(old, r)
	}
	for _, r := range own {
		c.removeRow(key(r.key))
	}
}

func listsResponses(table byte) bool { return table == tablePages || table == tableAuxiliary }

func (c *slotCopy) setRow(old, r row) {
	if r != old {
		c.index.Put([]byte(r.key), []byte(r.value))
	}
	switch table := r.key[0]; {
	case table == tableOutbox && old.key == "":
		c.LinkBatches++
	case listsResponses(table):
		p := c.index.decodePageInfo([]byte(r.key), []byte(r.value))
		c.claim(p.Pieces.First)
		c.keep(p.Seq)
	}
}

// keep sees to it that a response is in tableKept. If the copy lacks its record, it is listed as lost.
func (c *slotCopy) keep(seq Seq) {
	l, found := c.index.locate(seq)
	if l.kept {
		return
	}
	if found {
		c.index.deleteLocation(l)
	}
	c.index.putLocation(location{seq: seq, at: l.at, size: l.size, kept: true})
}

func (c *slotCopy) removeRow(k key) {
	if listsResponses(k[0]) {
		c.erase(k, deleted) // this copy cannot tell whether a user deleted it, so it leaves the disk as fast
		return
	}
	c.index.Delete(k)
	if k[0] == tableOutbox {
		c.LinkBatches--
	}
}

// nextEntries returns some entries from a key of tableQueue or tableURLs on, and the key to go on from, or nil.
// The queued ones come first and in their order, so that a new copy's queues get the same order.
func (t *tables) nextEntries(from key) (entries []Entry, next key) {
	seen := 0
	for _, table := range [...]byte{tableQueue, tableURLs} {
		t.Scan([]byte{table}, from, func(k, value []byte) bool {
			if seen == restateCount {
				next = slices.Clone(k)
				return false
			}
			seen++
			if table == tableQueue {
				entries = append(entries, Entry{Link: Link{URL: weburl.URL(value)}})
			} else {
				u, _ := urlOf(k)
				entries = append(entries, t.decodeEntry(u, value))
			}
			return true
		})
		if next != nil {
			break
		}
	}
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.State == Queued })
	for i := range entries {
		if entries[i].State == Unknown { // only its URL is known so far
			entries[i] = t.entry(entries[i].URL)
		}
	}
	return entries, next
}
