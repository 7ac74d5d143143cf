package segment

import (
	"bytes"
	"cmp"
	"math"
	"slices"
)

// Merge writes a new file with the documents of the sources that keep picks, in the same order.
func Merge(path string, sources []*Segment, keep func(source, doc int) bool) (*Segment, error) {
	return write(path, func(w *writer) error {
		var walks []*walk
		for i, s := range sources {
			k := &walk{Segment: s, numbers: make([]int, s.Len())}
			for doc := range k.numbers {
				k.numbers[doc] = -1
				if keep(i, doc) {
					record, err := s.Record(doc, math.MaxInt)
					if err != nil {
						return err
					}
					k.numbers[doc] = w.docs
					w.record(record)
				}
			}
			walks = append(walks, k)
		}
		return mergeTerms(w, walks)
	})
}

func mergeTerms(w *writer, walks []*walk) error {
	for merged := new(list); ; {
		for _, k := range walks {
			if err := k.advance(); err != nil {
				return err
			}
		}
		walks = slices.DeleteFunc(walks, func(k *walk) bool { return k.ended })
		if len(walks) == 0 {
			return nil
		}
		least := string(slices.MinFunc(walks, func(a, b *walk) int { return bytes.Compare(a.term, b.term) }).term)
		*merged = list{postings: merged.postings[:0], positions: merged.positions[:0]}
		for _, k := range walks {
			if string(k.term) == least {
				k.moveTo(merged)
			}
		}
		if len(merged.postings) > 0 {
			w.term(least, merged)
		}
	}
}

// walk goes through a segment's terms, a block at a time.
type walk struct {
	*Segment
	numbers []int // each document's new one, or -1
	terms
	opened         int    // blocks
	pending, ended bool   // its term is yet to be moved; it has no more
	lists          []byte // of the present block
	start          int    // their offset
}

// advance goes on to the next term, if the present one has been moved.
func (k *walk) advance() (err error) {
	k.pending = k.pending || k.next()
	k.ended = !k.pending && k.opened == len(k.blocks)
	if k.pending || k.ended {
		return nil
	}
	span := k.span(k.opened)
	k.lists, err = k.read(k.lists, span)
	err = cmp.Or(err, k.open(k.Segment, k.opened))
	k.start, k.opened, k.pending = span.offset, k.opened+1, err == nil && k.next()
	return err
}

// moveTo adds the present term's list to another, less the documents that leave.
func (k *walk) moveTo(l *list) {
	e := k.entry
	k.pending = false
	data := k.lists[e.postings.offset-k.start:]
	for c := (cursor{postings: data[:e.postings.size], positions: data[e.postings.size:]}); c.next(); {
		if doc := k.numbers[c.doc]; doc >= 0 {
			l.post(doc, c.count)
			gaps := c.here()
			l.positions = append(l.positions, gaps[:skip(gaps, 0, c.count)]...)
		}
	}
}
