package robots

import (
	"strconv"
	"strings"
)

// match reports whether pattern matches the start of target, and at most how
// many bytes it searched. Taking each piece between stars at its first
// occurrence leaves the most room for the rest, so nothing is tried twice.
func match(pattern, target string) (ok bool, cost int) {
	pattern, anchored := strings.CutSuffix(pattern, "$")
	piece, pattern, starred := strings.Cut(pattern, "*")
	target, ok = strings.CutPrefix(target, piece)
	if !ok || !starred {
		return ok && (!anchored || target == ""), 0
	}
	cost = len(target)
	for starred {
		piece, pattern, starred = strings.Cut(pattern, "*")
		if !starred && anchored {
			return strings.HasSuffix(target, piece), cost
		}
		_, target, ok = strings.Cut(target, piece)
		if !ok {
			return false, cost
		}
	}
	return true, cost
}

// canonicalPattern spells the literal parts of a rule's path as canonical does,
// and keeps its stars and a final "$".
func canonicalPattern(path string) string {
	path, anchored := strings.CutSuffix(path, "$")
	pieces := strings.Split(path, "*")
	for i, piece := range pieces {
		pieces[i] = canonical(piece)
	}
	pattern := foldQuery(strings.Join(pieces, "*"))
	if anchored {
		pattern += "$"
	}
	return pattern
}

// canonical gives one spelling to the ways of writing a path (RFC 9309, 2.2.2):
// unreserved characters bare, delimiters as written, all else escaped in upper
// case. That includes "*" and "$", which a rule can only name by their escapes,
// and "'", which browsers escape in a query but not in a path.
func canonical(s string) string {
	i := 0
	for i < len(s) && (unreserved(s[i]) || delimiter(s[i])) {
		i++
	}
	if i == len(s) {
		return s
	}
	const hex = "0123456789ABCDEF"
	out := append(make([]byte, 0, len(s)+16), s[:i]...)
	for ; i < len(s); i++ {
		c, escaped := s[i], false
		if c == '%' && i+2 < len(s) {
			if value, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				c, escaped = byte(value), true
				i += 2
			}
		}
		if unreserved(c) || !escaped && delimiter(c) {
			out = append(out, c)
		} else {
			out = append(out, '%', hex[c>>4], hex[c&15])
		}
	}
	return string(out)
}

// foldQuery unescapes ":" and "/" in a query, where they delimit nothing.
func foldQuery(s string) string {
	path, query, _ := strings.Cut(s, "?")
	if !strings.Contains(query, "%") {
		return s
	}
	return path + "?" + strings.ReplaceAll(strings.ReplaceAll(query, "%3A", ":"), "%2F", "/")
}

func unreserved(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' ||
		c == '-' || c == '.' || c == '_' || c == '~'
}

func delimiter(c byte) bool {
	switch c {
	case '/', '?', ':', '@', '!', '&', '(', ')', '+', ',', ';', '=':
		return true
	}
	return false
}
