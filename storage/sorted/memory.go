package sorted

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/btree"
)

// memory holds recent writes.
type memory map[Part]*tables

// tables are a part's keys, by their first byte.
type tables struct {
	names []byte
	each  []*table
}

// table is a hash map that is put in order only when it is scanned. Most tables
// seldom are, and a tree of long keys costs a cache miss for every comparison.
type table struct {
	values   map[string]string // an empty one is a deletion
	order    btree.Set[string]
	unsorted []string
}

func (m memory) table(p Part, name byte) *table {
	if t := m[p]; t != nil {
		if i := bytes.IndexByte(t.names, name); i >= 0 {
			return t.each[i]
		}
	}
	return nil
}

func (m memory) get(p Part, key []byte) (string, bool) {
	if t := m.table(p, key[0]); t != nil {
		value, found := t.values[string(key)]
		return value, found
	}
	return "", false
}

// put returns by how much the memory has grown.
func (m memory) put(p Part, key, value []byte) int {
	t := m.table(p, key[0])
	if t == nil {
		if m[p] == nil {
			m[p] = new(tables)
		}
		t = &table{values: map[string]string{}}
		m[p].names, m[p].each = append(m[p].names, key[0]), append(m[p].each, t)
	}
	both, before := string(key)+string(value), len(t.values) // one allocation
	if t.values[both[:len(key)]] = both[len(key):]; len(t.values) == before {
		return 0
	}
	t.unsorted = append(t.unsorted, both[:len(key)])
	return len(both) + entryOverhead
}

// remove returns by how much the memory has shrunk, which is 0 if it lacks the key.
func (m memory) remove(p Part, key []byte) int {
	value, found := m.get(p, key)
	if !found {
		return 0
	}
	t := m.table(p, key[0])
	delete(t.values, string(key))
	if t.order.Delete(view(key)); len(t.unsorted) > 2*len(t.values)+16 {
		t.sort() // or a table that is never scanned would keep its dead keys
	}
	return len(key) + len(value) + entryOverhead
}

func (t *table) sort() {
	for _, key := range t.unsorted {
		if _, present := t.values[key]; present {
			t.order.Insert(key)
		}
	}
	clear(t.unsorted)
	t.unsorted = t.unsorted[:0]
}

// cursor reads one table, from a key on.
func (m memory) cursor(p Part, from []byte) cursor {
	t := m.table(p, from[0])
	if t == nil {
		return func() ([]byte, []byte) { return nil, nil }
	}
	t.sort()
	iter, key := t.order.Iter(), []byte(nil)
	more := iter.Seek(view(from))
	return func() ([]byte, []byte) {
		if !more {
			return nil, nil
		}
		at := iter.Key()
		more, key = iter.Next(), withPart(key[:0], p, bytesOf(at))
		return key, bytesOf(t.values[at])
	}
}

// all reads everything. It leaves the tables' order alone, so scans may go on beside it.
func (m memory) all() cursor {
	type entry struct{ key, value string }
	var (
		parts   = slices.Sorted(maps.Keys(m))
		part    Part
		entries []entry
		next    int
		key     []byte
	)
	return func() ([]byte, []byte) {
		for next == len(entries) {
			if len(parts) == 0 {
				return nil, nil
			}
			part, parts, entries, next = parts[0], parts[1:], entries[:0], 0
			for _, name := range slices.Sorted(slices.Values(m[part].names)) {
				start := len(entries)
				for k, v := range m.table(part, name).values {
					entries = append(entries, entry{k, v})
				}
				slices.SortFunc(entries[start:], func(a, b entry) int { return strings.Compare(a.key, b.key) })
			}
		}
		e := entries[next]
		next, key = next+1, withPart(key[:0], part, bytesOf(e.key))
		return key, bytesOf(e.value)
	}
}
