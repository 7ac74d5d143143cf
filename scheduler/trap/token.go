package trap

import (
	"strings"

	"github.com/zeebo/xxh3"
)

// tokened is a URL's target with what looks like a random ID in it.
type tokened struct {
	before, value, after string
	named                bool // what stands before the value calls it a session
}

func isWordByte(c byte) bool { return isDigit(c) || isLetter(c) || c == '-' || c == '_' || c >= 0x80 }

// tokenIn finds the first value that is called a session, or else the first that looks random or is a folder with a long number.
func tokenIn(target string) (t tokened, found bool) {
	name, start := "", 0
	for i := 0; i <= len(target); i++ {
		if i < len(target) && isWordByte(target[i]) {
			continue
		}
		if value := target[start:i]; namesSession(name, value) {
			return tokened{target[:start], value, target[i:], true}, true
		} else if !found && (random(value) || len(value) >= 8 && isNumber(value) && len(target) > i+1 && target[i] == '/') {
			t, found = tokened{target[:start], value, target[i:], false}, true
		}
		name, start = target[start:i], i+1
	}
	return t, found
}

func namesSession(name, value string) bool {
	numbered := strings.ContainsAny(value, digits)
	if !numbered && len(value) < 12 {
		return false
	}
	name, value = strings.ToLower(name), strings.ToLower(value)
	switch name {
	case "sess", "session":
		return true
	case "s":
		return random(value)
	}
	// A short sid is as often a story's.
	return len(value) >= 6 && (strings.HasSuffix(name, "sid") || strings.HasSuffix(name, "sessionid") || strings.HasSuffix(name, "session_id") ||
		numbered && (strings.HasPrefix(value, "sess") || strings.HasPrefix(value, "sid")))
}

// random reports whether a word looks drawn by lot: hexadecimal, or often changing between digits and cases.
func random(word string) bool {
	if len(word) < 8 {
		return false
	}
	const digit, lower, upper = 1, 2, 4
	var met, last, changes int
	hex, parts := true, 1
	for i := range len(word) {
		class, c := upper, word[i]
		switch {
		case c == '-' || c == '_':
			parts++
			continue
		case isDigit(c):
			class = digit
		case c >= 'a':
			class = lower
		}
		hex = hex && (class == digit || c|0x20 <= 'f')
		if class != last && last != 0 {
			changes++
		}
		met, last = met|class, class
	}
	switch {
	case met == digit:
		return false
	case hex && (parts == 1 || len(word) == 36):
		return met&digit != 0
	case met&digit != 0:
		return changes >= 2+parts
	}
	return parts == 1 && len(word) >= 24 || changes >= 2*parts+len(word)/3
}

// in finds the token of a target that a page with this one links to. One in the same place counts whatever it looks like.
func (t *tokened) in(target string) (tokened, bool) {
	rest, samePlace := strings.CutPrefix(target, t.before)
	n := 0
	for n < len(rest) && isWordByte(rest[n]) {
		n++
	}
	if samePlace && n == len(t.value) && n > 0 {
		return tokened{t.before, rest[:n], rest[n:], t.named}, true
	}
	return tokenIn(target)
}

// family is the same for one page under any token.
func (t *tokened) family() uint32 {
	return uint32(xxh3.HashStringSeed(strings.ReplaceAll(t.after, t.value, ""), xxh3.HashString(t.before)))
}

// last reports whether the token ends the target, as the name of a thing does.
func (t *tokened) last() bool {
	return len(t.after) <= 1 || t.after[0] == '.' && len(t.after) <= len(".html")
}
