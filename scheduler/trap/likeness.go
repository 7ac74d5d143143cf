package trap

import (
	"bytes"
	"strings"

	"github.com/zeebo/xxh3"

	"crawler/storage"
)

// wording sums up a body less what a page of a trap merely echoes or counts.
type wording struct {
	numbers bool // words with digits count too, but for times and fractions
	echoes  map[string]bool
	lengths uint64 // of the echoes, modulo 64, which spares most words the look-up
	stem    string // words that start so are echoes too
}

func (w *wording) ignore(words ...string) {
	if w.echoes == nil {
		w.echoes = map[string]bool{}
	}
	for _, word := range words {
		w.echoes[word] = true
		w.lengths |= 1 << (len(word) % 64)
	}
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r < 0x80 && !isWordByte(byte(r)) })
}

const inWord, inNumber = 1, 2

var byteClasses = func() (classes [256]uint8) {
	for c := range classes {
		if isDigit(byte(c)) {
			classes[c] = inWord | inNumber
		} else if isWordByte(byte(c)) {
			classes[c] = inWord
		}
	}
	return classes
}()

func (w *wording) sum(body []byte) (sum uint64) {
	for end := 0; end < len(body); end++ {
		start, classes := end, uint8(0)
		for ; end < len(body) && byteClasses[body[end]] != 0; end++ {
			classes |= byteClasses[body[end]]
		}
		word := body[start:end]
		switch {
		case len(word) == 0:
		case classes&inNumber != 0 && (!w.numbers || random(string(word)) || partOfTime(body, start, end)):
		case w.lengths&(1<<(len(word)%64)) != 0 && w.echoes[string(word)]:
		case w.stem != "" && bytes.HasPrefix(word, []byte(w.stem)):
		default:
			sum = xxh3.HashSeed(word, sum)
		}
	}
	return sum
}

func partOfTime(body []byte, start, end int) bool {
	joins := func(mark, digit int) bool {
		return digit >= 0 && digit < len(body) && (body[mark] == ':' || body[mark] == '.') && isDigit(body[digit])
	}
	return joins(start-1, start-2) || joins(end, end+1)
}

// likeness tells pages apart by a sum, within their kind and family.
func likeness(kind uint8, family uint32, sum uint64) storage.Digest {
	return xxh3.Uint128{Hi: uint64(kind)<<32 | uint64(family), Lo: sum}.Bytes()
}
