package links

import (
	"bytes"
	"strconv"
	"unicode/utf8"
)

var startsCSSToken = byteSet("/\\\"'@();{")

// scanCSS takes the addresses of a style sheet in UTF-8.
func (s *Scanner) scanCSS(b []byte) {
	eachCSSAddress(b, func(address []byte) {
		if bytes.IndexByte(address, '\\') >= 0 {
			start := len(s.decoded)
			s.decoded = unescapeCSS(s.decoded, address)
			address = s.decoded[start:]
		}
		s.add(address, Asset)
	})
}

// eachCSSAddress visits the parts of b that are addresses in url(), @import and image-set().
func eachCSSAddress(b []byte, visit func(address []byte)) {
	var (
		importing bool // the next string is an address
		namespace bool // this rule's url() is only a name
		setDepth  int  // open parentheses, from those of an image-set() on
	)
	for i := seek(b, 0, &startsCSSToken); i < len(b); i = seek(b, min(i+1, len(b)), &startsCSSToken) {
		switch c := b[i]; c {
		case '/':
			if at(b, i+1) == '*' {
				i = after(b, i+2, "*/") - 1
			}
		case '\\':
			i++
		case '@':
			importing, namespace = startsWith(b[i:], "@import"), startsWith(b[i:], "@namespace")
		case ';', '{':
			importing, namespace, setDepth = false, false, 0
		case '"', '\'':
			start := i + 1
			i = cssValueEnd(b, start, c)
			if at(b, i) != '\n' && (importing || setDepth == 1) {
				visit(b[start:i])
			}
			importing = false
		case '(':
			importing = false
			if isFunction(b[:i], "url") {
				var address []byte
				address, i = cssURL(b, i+1)
				if !namespace {
					visit(address)
				}
			} else if setDepth > 0 || isFunction(b[:i], "image-set") {
				setDepth++
			}
		case ')':
			setDepth = max(setDepth-1, 0)
		}
	}
}

// isFunction reports whether b ends in the name, with or without a vendor's prefix.
func isFunction(b []byte, name string) bool {
	start := len(b) - len(name)
	return start >= 0 && is(b[start:], name) && (start == 0 || !isAlphanumeric(b[start-1]))
}

// cssURL reads the argument of url(), which starts at i, and returns the index of its last byte.
func cssURL(b []byte, i int) (address []byte, last int) {
	i = skip(b, i, &spaces)
	quote := at(b, i)
	if quote != '"' && quote != '\'' {
		last = cssValueEnd(b, i, ')')
		address = b[i:last]
		if bytes.IndexByte(address, '\\') < 0 && bytes.ContainsAny(trimSpace(address), " \t\n\"'(") {
			return nil, last // browsers drop it
		}
		return address, last
	}
	last = cssValueEnd(b, i+1, quote)
	if at(b, last) == '\n' {
		return nil, last
	}
	address = b[i+1 : last]
	if end := skip(b, min(last+1, len(b)), &spaces); at(b, end) == ')' {
		last = end
	}
	return address, last
}

// cssValueEnd returns the index of the first unescaped closer from i on, or len(b). A line break
// ends a string too, and spoils it.
func cssValueEnd(b []byte, i int, closer byte) int {
	for ; i < len(b); i++ {
		switch c := b[i]; {
		case c == closer, c == '\n' && closer != ')':
			return i
		case c == '\\':
			i++
			if at(b, i) == '\r' && at(b, i+1) == '\n' {
				i++
			}
		}
	}
	return len(b)
}

// unescapeCSS appends b to dst with its escapes undone.
func unescapeCSS(dst, b []byte) []byte {
	for i := 0; i < len(b); i++ {
		if b[i] != '\\' {
			dst = append(dst, b[i])
			continue
		}
		hex := b[i+1 : skip(b[:min(i+7, len(b))], i+1, &hexDigits)]
		if len(hex) > 0 {
			code, _ := strconv.ParseUint(string(hex), 16, 32) // one to six hex digits
			dst = utf8.AppendRune(dst, rune(code))
			i += len(hex)
			if spaces[at(b, i+1)] {
				i++
			}
			continue
		}
		i++
		if i < len(b) && b[i] != '\n' {
			dst = append(dst, b[i])
		}
	}
	return dst
}
