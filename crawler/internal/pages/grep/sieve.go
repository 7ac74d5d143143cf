package grep

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxHits is the share of a page's bytes above which stopping at each costs more than it saves.
const maxHits = 0.12

// A sieve rejects pages that hold no needle, without reading their markup. It jumps to each
// occurrence of a needle's rarest byte, its anchor, and compares the bytes to either side. In
// markup, a tag or an entity may hide how the text goes on, so a side that meets one passes.
type sieve struct {
	anchors []byte
	around  [256]*surroundings // by anchor
	ascii   bool               // no other bytes are looked at
}

// surroundings are the bytes that may stand at each distance from an anchor.
type surroundings struct{ before, after []byteSet }

type byteSet [256]bool

// sieves reject what any of them does.
type sieves []*sieve

// newSieves returns up to two, with different anchors: a tag beside one anchor lets a page pass,
// and seldom stands beside the other too.
func newSieves(n needles) (all sieves) {
	if first := newSieve(n, nil); first != nil {
		all = append(all, first)
		if second := newSieve(n, first.anchors); second != nil {
			all = append(all, second)
		}
	}
	return all
}

func (all sieves) reject(text []byte, markup bool) bool {
	return slices.ContainsFunc(all, func(s *sieve) bool { return s.rejects(text, markup) })
}

func (all sieves) ascii() bool {
	return !slices.ContainsFunc(all, func(s *sieve) bool { return !s.ascii })
}

// newSieve anchors at no byte that is taken. It returns nil if the needles are too many or too common.
func newSieve(n needles, taken []byte) *sieve {
	if len(n.texts) > maxNeedles {
		return nil
	}
	s, hits := &sieve{ascii: true}, 0.0
	for _, text := range n.texts {
		word, at := bestAnchor(text, n.folded, taken)
		if word == nil {
			return nil
		}
		for _, anchor := range word[at] {
			if s.around[anchor] == nil {
				s.anchors, hits = append(s.anchors, anchor), hits+frequency(anchor)
				s.around[anchor] = &surroundings{make([]byteSet, at), make([]byteSet, len(word)-at-1)}
			}
			s.around[anchor].allow(word, at)
		}
		for _, choices := range word {
			s.ascii = s.ascii && choices[0] < utf8.RuneSelf
		}
	}
	if hits > maxHits {
		return nil
	}
	return s
}

// allow widens the surroundings to take in those of word[at].
func (s *surroundings) allow(word [][]byte, at int) {
	s.before, s.after = s.before[:min(len(s.before), at)], s.after[:min(len(s.after), len(word)-at-1)]
	for i := range s.before {
		for _, c := range word[at-1-i] {
			s.before[i][c] = true
		}
	}
	for i := range s.after {
		for _, c := range word[at+1+i] {
			s.after[i][c] = true
		}
	}
}

// bestAnchor picks a word of a needle, as a space may stand for any white space or markup, and a
// position in it. The word is given as the bytes that each position can have.
func bestAnchor(needle string, folded bool, taken []byte) (word [][]byte, at int) {
	least := math.Inf(1)
	for text := range strings.FieldsSeq(needle) {
		spelled := spell(text[:min(len(text), 64)], folded)
		for i, choices := range spelled {
			cost := 0.0
			for _, c := range choices {
				cost += frequency(c)
			}
			// Near a word's end one tag is enough to pass, and each page that passes is read whole.
			cost *= [...]float64{1000, 10, 2, 1}[min(i, len(spelled)-1-i, 3)]
			if cost < least && !slices.Contains(taken, choices[0]) {
				word, at, least = spelled, i, cost
			}
		}
	}
	return word, at
}

func spell(word string, folded bool) [][]byte {
	spelled := make([][]byte, len(word))
	for i := range len(word) {
		spelled[i] = []byte{word[i]}
	}
	for i, r := range word {
		for _, other := range casesOf(r)[1:] {
			if folded && foldRune(other) == r {
				for j, c := range []byte(string(other)) {
					spelled[i+j] = append(spelled[i+j], c)
				}
			}
		}
	}
	return spelled
}

// rejects reports whether text is sure to hold no needle.
func (s *sieve) rejects(text []byte, markup bool) bool {
	for _, anchor := range s.anchors {
		around := s.around[anchor]
		for i := indexFrom(text, 0, anchor); i < len(text); i = indexFrom(text, i+1, anchor) {
			if around.fit(text, i, i+1, markup) {
				return false
			}
		}
	}
	return !markup || !s.mayHideInEntity(text)
}

// mayHideInEntity reports whether an entity spells an anchor, or has no ";" by which fit sees it.
func (s *sieve) mayHideInEntity(text []byte) bool {
	for i := indexFrom(text, 0, '&'); i < len(text); i = indexFrom(text, i+1, '&') {
		chars, length := entity(text[i:])
		if length > 1 && text[i+length-1] != ';' {
			return true
		}
		for _, c := range []byte(chars) {
			if s.around[c] != nil && (len(chars) > 1 || s.around[c].fit(text, i, i+length, true)) {
				return true
			}
		}
	}
	return false
}

// fit reports whether text[start:end] may be the anchor of a needle.
func (s *surroundings) fit(text []byte, start, end int, markup bool) bool {
	for i := range s.after {
		if end+i == len(text) {
			return false
		}
		if c := text[end+i]; markup && (c == '<' || c == '&') {
			break
		} else if !s.after[i][c] {
			return false
		}
	}
	for i := range s.before {
		if i == start {
			return false
		}
		if c := text[start-1-i]; markup && (c == '>' || c == ';') {
			break
		} else if !s.before[i][c] {
			return false
		}
	}
	return true
}

// frequency guesses the share of a page's bytes that are c. A bad guess only costs time.
func frequency(c byte) float64 {
	const commonFirst = ` etasnirolc<>"pd/=hmfu-.g0b1_y2vw,k:3x54#()6897;&'`
	if rank := bytes.IndexByte([]byte(commonFirst), c); rank >= 0 {
		return 0.08 * math.Pow(0.92, float64(rank))
	}
	if c >= 0xC0 { // a script has few lead bytes
		return 0.03
	}
	return rare
}

const rare = 0.001
