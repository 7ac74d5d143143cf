package links

import "bytes"

// HTML and CSS fold case and split words by ASCII alone, so the bytes package's Unicode rules do
// not fit.

var spaces = byteSet(" \t\n\f\r")

func byteSet(members string) (set [256]bool) {
	for i := range len(members) {
		set[members[i]] = true
	}
	return set
}

// skip returns the first index from i on whose byte is not in set, or len(b).
func skip(b []byte, i int, set *[256]bool) int {
	for i < len(b) && set[b[i]] {
		i++
	}
	return i
}

// seek returns the first index from i on whose byte is in set, or len(b).
func seek(b []byte, i int, set *[256]bool) int {
	for i < len(b) && !set[b[i]] {
		i++
	}
	return i
}

// find returns the first index from i on that holds c, or len(b).
func find(b []byte, i int, c byte) int {
	if n := bytes.IndexByte(b[i:], c); n >= 0 {
		return i + n
	}
	return len(b)
}

// after returns the index that follows the first occurrence of s from i on, or len(b).
func after(b []byte, i int, s string) int {
	if n := bytes.Index(b[i:], []byte(s)); n >= 0 {
		return i + n + len(s)
	}
	return len(b)
}

// at returns b[i], or zero past the end.
func at(b []byte, i int) byte {
	if i < len(b) {
		return b[i]
	}
	return 0
}

func trimSpace(b []byte) []byte {
	b = b[skip(b, 0, &spaces):]
	for len(b) > 0 && spaces[b[len(b)-1]] {
		b = b[:len(b)-1]
	}
	return b
}

// cutWord returns the first run of b between separators, which is empty only at the end.
func cutWord(b []byte, separators *[256]bool) (word, rest []byte) {
	start := skip(b, 0, separators)
	end := seek(b, start, separators)
	return b[start:end], b[end:]
}

func lower(c byte) byte {
	if c-'A' < 26 {
		return c | 0x20
	}
	return c
}

func isLetter(c byte) bool       { return (c|0x20)-'a' < 26 }
func isAlphanumeric(c byte) bool { return isLetter(c) || c-'0' < 10 }

// startsWith reports whether b starts with word in any case.
func startsWith(b []byte, word string) bool {
	if len(b) < len(word) {
		return false
	}
	for i := range len(word) {
		if lower(b[i]) != lower(word[i]) {
			return false
		}
	}
	return true
}

// is reports whether b is one of the names in any case.
func is(b []byte, names ...string) bool {
	for _, name := range names {
		if len(b) == len(name) && startsWith(b, name) {
			return true
		}
	}
	return false
}

// folded has room for the longest name of an element or attribute that matters.
type folded [24]byte

// of returns name in lower case, or nothing if it is too long to matter.
func (f *folded) of(name []byte) []byte {
	if len(name) > len(f) {
		return nil
	}
	for i, c := range name {
		f[i] = lower(c)
	}
	return f[:len(name)]
}
