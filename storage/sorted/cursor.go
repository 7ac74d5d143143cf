package sorted

import (
	"bytes"
	"slices"
	"unsafe"
)

// view and bytesOf convert without copying; nothing writes through the results.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func bytesOf(s string) []byte {
	if s == "" {
		return nil
	}
	return unsafe.Slice(unsafe.StringData(s), len(s))
}

// cursor gives one layer's next entry, with its part in the key, or a nil key at
// the end. The key is valid until the next call.
type cursor func() (key, value []byte)

type layer struct {
	advance    cursor
	age        int
	key, value []byte
}

// merger reads layers, added newest first, as one. There are few, so it needs no heap.
type merger struct {
	layers []*layer // by key, then age
	taken  int      // how many of them stand at key

	key, value []byte // valid until the next call of next
}

func (m *merger) add(c cursor) {
	if c != nil {
		m.layers = slices.Insert(m.layers, 0, &layer{advance: c, age: len(m.layers)})
		m.step(0)
	}
}

// step advances a layer, and moves it back to its place.
func (m *merger) step(i int) {
	l := m.layers[i]
	l.key, l.value = l.advance()
	if l.key == nil {
		m.layers = slices.Delete(m.layers, i, i+1)
		return
	}
	for ; i+1 < len(m.layers); i++ {
		next := m.layers[i+1]
		if order := bytes.Compare(l.key, next.key); order < 0 || order == 0 && l.age < next.age {
			return
		}
		m.layers[i], m.layers[i+1] = next, l
	}
}

func (m *merger) next() bool {
	for ; m.taken > 0; m.taken-- {
		m.step(m.taken - 1)
	}
	if len(m.layers) == 0 {
		return false
	}
	m.key, m.value, m.taken = m.layers[0].key, m.layers[0].value, 1
	for m.taken < len(m.layers) && bytes.Equal(m.layers[m.taken].key, m.key) {
		m.taken++
	}
	return true
}

// shadows reports whether an older layer has the key too.
func (m *merger) shadows() bool { return m.taken > 1 }
