package links

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
)

// text returns an attribute value in UTF-8, with its character references decoded.
func (s *Scanner) text(value []byte) []byte {
	if isLiteral(value) {
		return value
	}
	value = s.inUTF8(value)
	start := len(s.decoded)
	for i := 0; i < len(value); i++ {
		switch value[i] {
		case '&':
			chars, length := characterReference(value[i:])
			s.decoded = append(s.decoded, chars...)
			i += length - 1
		case 0:
			s.decoded = utf8.AppendRune(s.decoded, utf8.RuneError)
		default:
			s.decoded = append(s.decoded, value[i])
		}
	}
	text := s.decoded[start:]
	if !isASCII(text) {
		s.settleCharset() // a query is sent in it
	}
	return text
}

// inUTF8 converts a part of the body.
func (s *Scanner) inUTF8(b []byte) []byte {
	if s.isUTF8 || isASCII(b) {
		return b
	}
	s.settleCharset()
	return decode(b, s.charset)
}

func (s *Scanner) settleCharset() {
	if s.charset == "" {
		s.charset = pageCharset(s.body)
	}
}

// isLiteral reports whether a value is ASCII with no "&" or NUL, and so means what it says.
func isLiteral(b []byte) bool {
	for ; len(b) >= 8; b = b[8:] {
		word := binary.LittleEndian.Uint64(b)
		if word&0x8080808080808080|equalBytes(word, '&')|equalBytes(word, 0) != 0 {
			return false
		}
	}
	for _, c := range b {
		if c >= utf8.RuneSelf || c == '&' || c == 0 {
			return false
		}
	}
	return true
}

func isASCII(b []byte) bool { return asciiPrefix(b) == len(b) }

func asciiPrefix(b []byte) (length int) {
	for length < len(b) && b[length] < utf8.RuneSelf {
		length++
	}
	return length
}

var (
	digits    = byteSet("0123456789")
	hexDigits = byteSet("0123456789abcdefABCDEF")
)

// characterReference decodes the start of b, which is "&", and returns how many bytes that took.
// The library decodes by the rules for text. In an attribute only a whole name counts, and not one
// before "=", so that "?a&copy=1&region" stays as it is.
func characterReference(b []byte) (chars string, length int) {
	if bytes.HasPrefix(b, []byte("&amp;")) {
		return "&", len("&amp;")
	}
	start, end := 1, 1
	switch {
	case startsWith(b, "&#x"):
		start, end = 3, skip(b, 3, &hexDigits)
	case startsWith(b, "&#"):
		start, end = 2, skip(b, 2, &digits)
	default:
		for isAlphanumeric(at(b, end)) {
			end++
		}
	}
	numeric := start > 1
	if end == start || !numeric && at(b, end) == '=' {
		return "&", 1
	}
	length = end
	if at(b, end) == ';' {
		length++
	}
	if numeric {
		return html.UnescapeString(string(b[:end]) + ";"), length
	}
	chars = html.UnescapeString(string(b[:length]))
	// Two characters or more that end as the name does are a name that was not decoded whole.
	if len(chars) > 1 && strings.HasSuffix(chars, string(b[length-1:length])) {
		return "&", 1
	}
	return chars, length
}
