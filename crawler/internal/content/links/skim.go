package links

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// landmarks are the tags that hold a Page link, say how to read the page, or change how what
// follows is tokenized. A final space stands for the end of the name.
var landmarks = []string{
	"a ", "area", "base", "frame", "iframe", "link", "meta",
	"script", "style", "title", "textarea", "noembed", "noframes", "xmp", "plaintext",
	"svg", "/svg", "math", "/math", "!",
}

// landmarkBytes[i][c] has a bit for each landmark that allows c as its byte i.
var landmarkBytes = func() (table [3][256]uint32) {
	for bit, name := range landmarks {
		for i := range table {
			for c := range 256 {
				if i >= len(name) || name[i] == lower(byte(c)) || name[i] == ' ' && endsTagName[c] {
					table[i][c] |= 1 << bit
				}
			}
		}
	}
	return table
}()

// skim moves to the next landmark without reading the tags on the way, which are most of a page.
// If the landmark may be a part of one of them, it stays put and leaves that stretch to be read
// tag by tag.
func (t *tokenizer) skim() {
	landmark := nextLandmark(t.body, t.pos)
	if landmark == len(t.body) || endsBetweenTags(t.body[t.pos:landmark]) {
		t.pos = landmark
	}
	t.skimFrom = landmark + 1
}

// nextLandmark returns the index of the first "<" from i on that may start a landmark, or len(b).
func nextLandmark(b []byte, i int) int {
	for ; i+len(window{}) <= len(b); i += 64 {
		w := (*window)(b[i:])
		for found := w.brackets(); found != 0; found &= found - 1 {
			n := bits.TrailingZeros64(found) & 63
			if mayBeLandmark(w[n+1], w[n+2], w[n+3]) {
				return i + n
			}
		}
	}
	for i = find(b, i, '<'); i < len(b); i = find(b, i+1, '<') {
		if mayBeLandmark(at(b, i+1), at(b, i+2), at(b, i+3)) {
			break
		}
	}
	return i
}

func mayBeLandmark(c0, c1, c2 byte) bool {
	return landmarkBytes[0][c0]&landmarkBytes[1][c1]&landmarkBytes[2][c2] != 0
}

// window is 64 bytes, and enough beyond them to recognize a landmark that starts in the last.
type window [64 + 3]byte

// brackets returns a bit for each of the 64 bytes that is "<".
func (w *window) brackets() uint64 {
	return gather(w[0:]) | gather(w[8:])<<8 | gather(w[16:])<<16 | gather(w[24:])<<24 |
		gather(w[32:])<<32 | gather(w[40:])<<40 | gather(w[48:])<<48 | gather(w[56:])<<56
}

func gather(b []byte) uint64 {
	return equalBytes(binary.LittleEndian.Uint64(b), '<') * 0x0002040810204081 >> 56
}

// equalBytes sets the top bit of each byte of word that equals c, and no other bit.
func equalBytes(word uint64, c byte) uint64 {
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	x := word ^ ones*uint64(c)
	return ^(x&low + low | x | low)
}

// endsBetweenTags reports whether markup with no landmark in it surely ends outside any tag. It
// does if a ">" follows the last "<", since only a quoted value can hide a ">".
func endsBetweenTags(b []byte) bool {
	open := lastIndex(b, '<')
	if open < 0 {
		return true
	}
	end := find(b, open, '>')
	return end < len(b) && !mayBeQuoted(b[:end], '"') && !mayBeQuoted(b[:end], '\'')
}

// mayBeQuoted reports whether the last quote in b may open a value, which takes an "=" before it.
func mayBeQuoted(b []byte, quote byte) bool {
	if bytes.IndexByte(b, quote) < 0 {
		return false
	}
	return bytes.HasSuffix(trimSpace(b[:lastIndex(b, quote)]), []byte("="))
}

// lastIndex is bytes.LastIndexByte, eight bytes at a time.
func lastIndex(b []byte, c byte) int {
	for ; len(b) >= 8; b = b[:len(b)-8] {
		if found := equalBytes(binary.LittleEndian.Uint64(b[len(b)-8:]), c); found != 0 {
			return len(b) - 1 - bits.LeadingZeros64(found)/8
		}
	}
	return bytes.LastIndexByte(b, c)
}
