package links

import "bytes"

// commentEnd returns the index after the comment whose text starts at start.
func commentEnd(b []byte, start int) int {
	for i := find(b, start, '>'); i < len(b); i = find(b, i+1, '>') {
		// The dashes of "<!--" may serve for "-->" too, but not for "--!>".
		if string(b[i-2:i]) == "--" || i >= start+3 && string(b[i-3:i]) == "--!" {
			return i + 1
		}
	}
	return len(b)
}

// rawTextEnd returns the index of the first end tag of an element from i on, or len(b). An iframe
// also ends with a noscript: a browser that runs scripts never sees that it was left open there.
func rawTextEnd(b []byte, i int, name []byte) int {
	for i = find(b, i, '<'); i < len(b); i = find(b, i+1, '<') {
		if at(b, i+1) == '/' && (isTagName(b[i+2:], string(name)) || string(name) == "iframe" && isTagName(b[i+2:], "noscript")) {
			break
		}
	}
	return i
}

// scriptEnd is rawTextEnd for a script. Between "<!--" and "-->" a script may write out another,
// whose end tag does not count.
func scriptEnd(b []byte, i int) int {
	escaped, nested := false, false
	for ; i < len(b); i++ {
		from := i
		i = find(b, i, '<')
		if i == len(b) {
			break
		}
		if escaped && bytes.Contains(b[from:i], []byte("-->")) {
			escaped, nested = false, false
		}
		switch rest := b[i+1:]; {
		case at(rest, 0) == '/' && isTagName(rest[1:], "script"):
			if !nested {
				return i
			}
			nested = false
		case escaped:
			nested = nested || isTagName(rest, "script")
		default:
			escaped = bytes.HasPrefix(rest, []byte("!--"))
		}
	}
	return len(b)
}

// isTagName reports whether b starts with the whole tag name.
func isTagName(b []byte, name string) bool {
	return startsWith(b, name) && endsTagName[at(b, len(name))]
}
