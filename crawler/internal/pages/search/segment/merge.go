package segment

import (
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
			if err := k.refill(); err != nil {
				return err
			}
		}
		walks = slices.DeleteFunc(walks, func(k *walk) bool { return len(k.ahead) == 0 })
		if len(walks) == 0 {
			return nil
		}
		least := walks[0].ahead[0].term
		for _, k := range walks[1:] {
			least = min(least, k.ahead[0].term)
		}
		*merged = list{postings: merged.postings[:0], positions: merged.positions[:0]}
		for _, k := range walks {
			if k.ahead[0].term == least {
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
	block   int   // the next to read
	ahead   []entry
	lists   []byte // of the present block
	start   int    // their offset
}

func (k *walk) refill() (err error) {
	if len(k.ahead) > 0 || k.block == len(k.blocks) {
		return nil
	}
	span := k.span(k.block)
	k.lists, err = k.read(k.lists, span)
	if err == nil {
		k.ahead, err = k.entries(k.block)
	}
	k.start, k.block = span.offset, k.block+1
	return err
}

// moveTo adds the next term's list to another, less the documents that leave.
func (k *walk) moveTo(l *list) {
	e := k.ahead[0]
	k.ahead = k.ahead[1:]
	data := k.lists[e.postings.offset-k.start:]
	for c := (cursor{postings: data[:e.postings.size], positions: data[e.postings.size:]}); c.next(); {
		if doc := k.numbers[c.doc]; doc >= 0 {
			l.post(doc, c.count)
			gaps := c.here()
			l.positions = append(l.positions, gaps[:len(gaps)-len(skip(gaps, c.count))]...)
		}
	}
}
