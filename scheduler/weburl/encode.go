package weburl

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
)

// encodeQuery percent-encodes the query of ref in a page's charset, as browsers do. The library
// can do so only for single-byte charsets.
func encodeQuery(ref, charset string) string {
	path, query, _ := strings.Cut(ref, "?")
	if charset == "" || isASCII(query) {
		return ref
	}
	enc, err := htmlindex.Get(charset)
	if err != nil {
		return ref
	}
	encoder := enc.NewEncoder()
	var encodable []byte
	for _, r := range query {
		if _, err := encoder.String(string(r)); err != nil {
			encodable = fmt.Appendf(encodable, "%%26%%23%d%%3B", r) // "&#r;"
		} else {
			encodable = utf8.AppendRune(encodable, r)
		}
	}
	encoded, _ := encoder.Bytes(encodable) // each character has just been tried
	out := []byte(path + "?")
	for _, c := range encoded {
		if c >= utf8.RuneSelf || c == '#' { // ISO-2022-JP uses "#" within characters
			out = appendEscape(out, c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

// escapeStrayBytes percent-encodes bytes that are not UTF-8, as browsers do in a Location header.
// The library would turn each into U+FFFD, and so merge different addresses.
func escapeStrayBytes(ref string) string {
	if utf8.ValidString(ref) {
		return ref
	}
	var out []byte
	for len(ref) > 0 {
		r, size := utf8.DecodeRuneInString(ref)
		if r == utf8.RuneError && size == 1 {
			out = appendEscape(out, ref[0])
		} else {
			out = append(out, ref[:size]...)
		}
		ref = ref[size:]
	}
	return string(out)
}

func appendEscape(dst []byte, c byte) []byte {
	const hex = "0123456789ABCDEF"
	return append(dst, '%', hex[c>>4], hex[c&15])
}

func isASCII[T string | []byte](s T) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
