package index

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"crawler/crawler/internal/pages/search/words"
	"crawler/scheduler/weburl"
	"crawler/storage/codec"
)

// maxGathered bounds the links that are counted in memory before they are passed on.
const maxGathered = 1 << 16

// Link is a link to a page, and its text.
type Link struct {
	To   Key
	Text string
}

// LinkCount is how many pages have a link. With no Text, it is how many have any link to the target.
type LinkCount struct {
	Link
	Pages int
}

func compareLinks(a, b Link) int {
	return cmp.Or(cmp.Compare(a.To, b.To), strings.Compare(a.Text, b.Text))
}

func appendKey(b []byte, k Key) []byte {
	return append(b, binary.BigEndian.AppendUint64(nil, uint64(k))[8-keyBytes:]...)
}

func readKey(b []byte) (k Key) {
	for _, digit := range b[:keyBytes] {
		k = k<<8 | Key(digit)
	}
	return k
}

// packLinks encodes a page's links to others, each once: their texts, and apart from those the keys, which do not compress.
func packLinks(p *Page) []byte {
	self := KeyOf(p.URL)
	var links []Link
	for _, l := range p.Links {
		if l.To != self {
			links = append(links, Link{l.To, strings.Join(strings.Fields(words.Fold(l.Text)), " ")})
		}
	}
	if len(links) == 0 {
		return nil
	}
	slices.SortFunc(links, compareLinks)
	var keys, texts []byte
	for i, l := range slices.Compact(links) {
		if i == 0 || l.To != links[i-1].To {
			keys, texts = appendKey(keys, l.To), append(texts, '\n')
		} else {
			texts = append(texts, '\t')
		}
		texts = append(texts, l.Text...)
	}
	var w codec.Writer
	w.Bytes(keys)
	return append(w.B, pack(texts[1:])...)
}

// countLinks adds one page's links to the slots.
func countLinks(counts map[Link]int, packed []byte, to weburl.SlotSet) error {
	if len(packed) == 0 {
		return nil
	}
	r := codec.Reader{B: packed}
	keys := r.Bytes()
	texts, err := unpack(r.B)
	if err != nil {
		return err
	}
	for line := range strings.SplitSeq(string(texts), "\n") {
		key := readKey(keys)
		keys = keys[keyBytes:]
		if !to.Has(key.Slot()) {
			continue
		}
		counts[Link{To: key}]++
		for text := range strings.SplitSeq(line, "\t") {
			if text != "" {
				counts[Link{key, text}]++
			}
		}
	}
	return nil
}

// Links emits, in batches, the links from the pages of some slots to those of others. The counts of a link that comes twice add up.
func (v *View) Links(from, to weburl.SlotSet, emit func([]LinkCount) error) error {
	counts := map[Link]int{}
	flush := func() error {
		batch := make([]LinkCount, 0, len(counts))
		for link, pages := range counts {
			batch = append(batch, LinkCount{link, pages})
		}
		clear(counts)
		return emit(batch)
	}
	for number, page := range v.live {
		if !from.Has(page.key.Slot()) {
			continue
		}
		s, doc := v.locate(number)
		r, err := readRecord(s, doc, true)
		if err == nil {
			err = countLinks(counts, r.packedLinks, to)
		}
		if err == nil && len(counts) >= maxGathered {
			err = flush()
		}
		if err != nil {
			return err
		}
	}
	return flush()
}
