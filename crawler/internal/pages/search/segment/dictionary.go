package segment

import (
	"sort"

	"crawler/storage/codec"
)

// entry says where a term's lists are. Its positions follow its postings.
type entry struct{ postings, positions extent }

// terms reads a block of the dictionary. Its memory serves one block after another.
type terms struct {
	entry
	term  []byte
	block []byte
	rest  codec.Reader
}

func (t *terms) open(s *Segment, block int) (err error) {
	t.block, err = s.read(t.block, s.blocks[block].extent)
	t.rest, t.positions = codec.Reader{B: t.block}, extent{s.span(block).offset, 0}
	return err
}

func (t *terms) next() bool {
	if !t.rest.More() {
		return false
	}
	t.term = append(t.term[:t.rest.Int()], t.rest.Bytes()...)
	t.postings = extent{t.positions.offset + t.positions.size, t.rest.Int()}
	t.positions = extent{t.postings.offset + t.postings.size, t.rest.Int()}
	return true
}

// find returns a term's entry, whose lists are empty if no document has it.
func (t *terms) find(s *Segment, term string) (entry, error) {
	block := sort.Search(len(s.blocks), func(n int) bool { return s.blocks[n].first > term }) - 1
	if block < 0 {
		return entry{}, nil
	}
	err := t.open(s, block)
	for err == nil && t.next() {
		if string(t.term) == term {
			return t.entry, nil
		}
	}
	return entry{}, err
}
