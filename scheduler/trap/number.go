package trap

import (
	"strconv"
	"strings"
)

const digits = "0123456789"

func isDigit(c byte) bool  { return c-'0' < 10 }
func notDigit(r rune) bool { return r < '0' || r > '9' }
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

func isNumber(s string) bool { return leadingDigits(s) == s }

func leadingDigits(s string) string {
	for i := range len(s) {
		if !isDigit(s[i]) {
			return s[:i]
		}
	}
	return s
}

// changedNumber reports whether two targets differ in nothing but numbers, and
// where the first number that differs starts.
func changedNumber(a, b string) (at int, only bool) {
	for at < len(a) && at < len(b) && a[at] == b[at] {
		at++
	}
	for at > 0 && isDigit(a[at-1]) {
		at--
	}
	for i, j := at, at; ; i, j = i+1, j+1 {
		for i < len(a) && (isDigit(a[i]) || a[i] == '-') {
			i++
		}
		for j < len(b) && (isDigit(b[j]) || b[j] == '-') {
			j++
		}
		if i == len(a) || j == len(b) || a[i] != b[j] {
			return at, i == len(a) && j == len(b)
		}
	}
}

// numberStep is the kind of a step that changes the number at a place.
func numberStep(from, to string, at int) uint8 {
	if at >= 3 && strings.EqualFold(from[at-3:at], "id=") {
		return nextID
	}
	x, y := leadingDigits(from[at:]), leadingDigits(to[at:])
	if len(y) > 30 { // no counter gets so far
		return growth
	}
	if len(x) >= 9 && len(y) >= 9 {
		// Unix times whole hours apart, in seconds or milliseconds.
		before, _ := strconv.ParseInt(x, 10, 64)
		if after, _ := strconv.ParseInt(y, 10, 64); after != before && (after-before)%3600 == 0 {
			return calendar
		}
	}
	return nextNumber
}
