package sorted

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/btree"
)

const (
	// tableSize is how much of a key, with its part, names its table.
	tableSize = partSize + 1
	// entryOverhead is what memory holds for an entry beside its bytes.
	entryOverhead = 88
)

// memory holds a shard's recent writes, under keys that start with its part. It is one
// hash map, as a tree of long keys costs a cache miss for every comparison.
type memory struct {
	values map[string]string // an empty one is a deletion
	tables map[byte]*table
	size   int
	expect int // how many keys to make room for at the first put
}

// table lists the keys that have the same first byte. It is put in
// order only when it is scanned, which most tables seldom are.
type table struct {
	order    btree.Set[string]
	unsorted []string // may have keys that were removed since
	removed  int      // how many
}

// put returns by how much the memory has grown.
func (m *memory) put(key, value []byte) int {
	if m.values == nil {
		m.values, m.tables = make(map[string]string, m.expect), map[byte]*table{}
	}
	both, before := string(key)+string(value), len(m.values) // one allocation
	m.values[both[:len(key)]] = both[len(key):]
	if len(m.values) == before {
		return 0
	}
	t := m.tables[key[partSize]]
	if t == nil {
		t = new(table)
		m.tables[key[partSize]] = t
	}
	t.unsorted = append(t.unsorted, both[:len(key)])
	return len(both) + entryOverhead
}

// remove returns by how much the memory has shrunk, which is 0 if it lacks the key.
func (m *memory) remove(key []byte) int {
	value, found := m.values[string(key)]
	if !found {
		return 0
	}
	delete(m.values, string(key))
	t := m.tables[key[partSize]]
	if ordered := t.order.Len(); ordered > 0 {
		t.order.Delete(view(key))
		if t.order.Len() < ordered {
			return len(key) + len(value) + entryOverhead
		}
	}
	t.removed++
	if 2*t.removed > len(t.unsorted)+16 {
		m.weed(t) // or a table that is never scanned would keep its dead keys
	}
	return len(key) + len(value) + entryOverhead
}

func (m *memory) weed(t *table) {
	if t.removed > 0 {
		t.unsorted, t.removed = slices.DeleteFunc(t.unsorted, func(key string) bool { _, present := m.values[key]; return !present }), 0
	}
}

// cursor reads one table, from a key on. It is nil if there is no such table.
func (m *memory) cursor(from []byte) cursor {
	t := m.tables[from[partSize]]
	if t == nil {
		return nil
	}
	m.weed(t)
	for _, key := range t.unsorted {
		t.order.Insert(key)
	}
	clear(t.unsorted)
	t.unsorted = t.unsorted[:0]
	iter := t.order.Iter()
	more := iter.Seek(view(from))
	return func() ([]byte, []byte) {
		if !more {
			return nil, nil
		}
		key := iter.Key()
		more = iter.Next()
		return bytesOf(key), bytesOf(m.values[key])
	}
}

// readAll reads the memories of several shards. It leaves their tables alone, so scans may go on beside it.
func readAll(memories []memory) cursor {
	type entry struct{ key, value string }
	tables := map[string][]entry{} // sorted one by one, each within the CPU's cache
	for _, m := range memories {
		for key, value := range m.values {
			tables[key[:tableSize]] = append(tables[key[:tableSize]], entry{key, value})
		}
	}
	names := slices.Sorted(maps.Keys(tables))
	var entries []entry
	return func() ([]byte, []byte) {
		if len(entries) == 0 {
			if len(names) == 0 {
				return nil, nil
			}
			entries, names = tables[names[0]], names[1:]
			slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
		}
		e := entries[0]
		entries = entries[1:]
		return bytesOf(e.key), bytesOf(e.value)
	}
}
