package grep

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/coregx/ahocorasick"
)

// maxTable bounds the bytes of the automaton for fixed strings.
const maxTable = 256 << 20

// needles are strings of which a line must hold one to match.
type needles struct {
	texts  []string
	folded bool // they are folded, and so must the line be
}

func fixedNeedles(fixed []string, ignoreCase bool) (needles, error) {
	n := needles{folded: ignoreCase}
	for i, s := range fixed {
		s = strings.TrimRight(s, "\r\n")
		if strings.Contains(s, "\n") {
			return n, fmt.Errorf("fixed string %d has a line break, which no line can hold: split it", i+1)
		}
		if ignoreCase {
			s = string(fold(nil, []byte(s)))
		}
		if s != "" {
			n.texts = append(n.texts, s)
		}
	}
	if len(n.texts) == 0 {
		return n, errors.New("there is nothing to look for: give a pattern or fixed strings")
	}
	return n, nil
}

// finder looks for all needles in one pass.
type finder struct {
	folds     bool
	only      []byte
	automaton *ahocorasick.Automaton // nil if there is only one needle
}

func newFinder(n needles) (*finder, error) {
	texts := distinct(n.texts)
	if len(texts) == 1 {
		return &finder{folds: n.folded, only: []byte(texts[0])}, nil
	}
	if size := tableSize(texts); size > maxTable {
		return nil, fmt.Errorf("the %d fixed strings need %d MiB, and the limit is %d: search for them in parts", len(texts), size>>20, maxTable>>20)
	}
	automaton, err := ahocorasick.NewBuilder().AddStrings(texts).Build()
	return &finder{folds: n.folded, automaton: automaton}, err
}

// tableSize returns the size of the automaton for sorted strings: a row for each distinct prefix,
// and a column for each byte in use.
func tableSize(texts []string) int {
	rows, columns, previous := 1, uint(0), ""
	var used [256]bool
	for _, s := range texts {
		shared := 0
		for shared < len(previous) && shared < len(s) && s[shared] == previous[shared] {
			shared++
		}
		rows, previous = rows+len(s)-shared, s
		for _, c := range []byte(s[shared:]) {
			if !used[c] {
				used[c] = true
				columns++
			}
		}
	}
	return 4 * rows << bits.Len(columns)
}

// find returns the index of a needle in the first line from start on that holds one, or -1.
func (f *finder) find(text []byte, start int) int {
	if f.automaton == nil {
		if i := bytes.Index(text[start:], f.only); i >= 0 {
			return start + i
		}
		return -1
	}
	for start < len(text) {
		end := indexFrom(text, start, '\n')
		// Find would first search the text for each byte that begins a needle.
		if found := f.automaton.FindAll(text[start:end], 1); len(found) > 0 {
			return start + found[0].Start
		}
		start = end + 1
	}
	return -1
}

func distinct(texts []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(texts)))
}
