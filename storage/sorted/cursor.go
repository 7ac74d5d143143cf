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
	key, value []byte
}

// merger reads layers, newest first, as one. There are few, so it needs no heap.
type merger struct {
	layers     []layer
	key, value []byte
	// shadows says that an older layer had the key too.
	shadows bool
}

func (m *merger) add(c cursor) {
	if key, value := c(); key != nil {
		m.layers = append(m.layers, layer{c, key, value})
	}
}

func (m *merger) next() bool {
	if len(m.layers) == 0 {
		return false
	}
	least := &m.layers[0]
	for i := 1; i < len(m.layers); i++ {
		if bytes.Compare(m.layers[i].key, least.key) < 0 {
			least = &m.layers[i]
		}
	}
	m.key, m.value, m.shadows = append(m.key[:0], least.key...), least.value, false
	ended := false
	for i := range m.layers {
		if l := &m.layers[i]; l == least || bytes.Equal(l.key, m.key) {
			m.shadows = m.shadows || l != least
			l.key, l.value = l.advance()
			ended = ended || l.key == nil
		}
	}
	if ended {
		m.layers = slices.DeleteFunc(m.layers, func(l layer) bool { return l.key == nil })
	}
	return true
}
