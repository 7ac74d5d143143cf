package segment

import (
	"encoding/binary"
	"maps"
	"slices"
)

// termCost is about what a term takes in a Builder, beside its lists.
const termCost = 160

// Builder gathers documents in memory. The zero value is ready.
type Builder struct {
	records [][]byte
	terms   map[string]*growing
	open    []*growing // the terms of the document that is being added
	key     []byte
	size    int
}

// growing is a list whose last document is not posted yet.
type growing struct {
	list
	count, position int
}

// Add notes that a term stands in the next document. Its positions must rise. Terms of different
// fields are told apart by their prefix.
func (b *Builder) Add(prefix, term string, position int) {
	b.key = append(append(b.key[:0], prefix...), term...)
	g := b.terms[string(b.key)]
	if g == nil {
		if b.terms == nil {
			b.terms = map[string]*growing{}
		}
		g = new(growing)
		b.terms[string(b.key)] = g
		b.size += termCost
	}
	if g.count == 0 {
		b.open = append(b.open, g)
	}
	g.positions = binary.AppendUvarint(g.positions, uint64(position-g.position))
	g.count, g.position = g.count+1, position
	b.size += 3
}

// End ends a document, and stores a record with it.
func (b *Builder) End(record []byte) {
	for _, g := range b.open {
		g.post(len(b.records), g.count)
		g.count, g.position = 0, 0
	}
	b.open, b.records = b.open[:0], append(b.records, record)
	b.size += len(record)
}

// Len counts the documents.
func (b *Builder) Len() int { return len(b.records) }

// Size is about how much memory the builder holds.
func (b *Builder) Size() int { return b.size }

// Write writes the documents to a new file.
func (b *Builder) Write(path string) (*Segment, error) {
	return write(path, func(w *writer) error {
		for _, record := range b.records {
			w.record(record)
		}
		for _, term := range slices.Sorted(maps.Keys(b.terms)) {
			w.term(term, &b.terms[term].list)
		}
		return nil
	})
}
