package grep

import (
	"encoding/binary"
	"unicode"
	"unicode/utf8"
)

// fold appends text to dst[:0] with each letter in one case, and at the same index.
func fold(dst, text []byte) []byte {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	dst = append(dst[:0], text...)
	for i := 0; i < len(dst); {
		if i+8 <= len(dst) {
			if word := binary.LittleEndian.Uint64(dst[i:]); word&tops == 0 {
				capitals := (word + ones*(0x80-'A')) &^ (word + ones*(0x7F-'Z')) & tops
				binary.LittleEndian.PutUint64(dst[i:], word|capitals>>2)
				i += 8
				continue
			}
		}
		r, size := utf8.DecodeRune(dst[i:])
		if r != utf8.RuneError {
			utf8.EncodeRune(dst[i:], foldRune(r))
		}
		i += size
	}
	return dst
}

// foldRune returns the last of a letter's cases that is as long as r in UTF-8.
func foldRune(r rune) rune {
	last := r
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		if other > last && utf8.RuneLen(other) == utf8.RuneLen(r) {
			last = other
		}
	}
	return last
}

// casesOf returns r and the other cases of the same letter.
func casesOf(r rune) []rune {
	cases := []rune{r}
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		cases = append(cases, other)
	}
	return cases
}
