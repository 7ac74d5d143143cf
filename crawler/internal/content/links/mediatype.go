package links

import (
	"bytes"
	"strings"
)

// MediaType returns the type and subtype of a Content-Type header in lower case, or "" if it does
// not start with them. Whatever follows is ignored, however malformed.
func MediaType(contentType string) string {
	s := strings.TrimLeft(contentType, " \t\"'")
	for i := range len(s) {
		if c := s[i]; !isAlphanumeric(c) && strings.IndexByte("/+-._*!#$&^", c) < 0 {
			s = s[:i]
			break
		}
	}
	if kind, subtype, _ := strings.Cut(s, "/"); kind == "" || subtype == "" {
		return ""
	}
	return strings.ToLower(s)
}

// Readable reports whether [Scanner.Scan] may find links in a body of this type.
func Readable(contentType string, assets bool) bool {
	format := formatOf(contentType)
	return format != formatOther && (format != formatCSS && format != formatScript || assets)
}

type format uint8

const (
	formatOther format = iota
	formatUnknown
	formatHTML
	formatXHTML
	formatCSS
	formatScript
)

func formatOf(contentType string) format {
	switch MediaType(contentType) {
	case "text/html":
		return formatHTML
	case "application/xhtml+xml":
		return formatXHTML
	case "text/css":
		return formatCSS
	case "text/javascript", "application/javascript", "application/x-javascript", "application/ecmascript", "text/ecmascript":
		return formatScript
	case "", "unknown/unknown", "application/unknown", "*/*":
		return formatUnknown
	}
	return formatOther
}

// looksLikeMarkup reports whether a body of no stated type starts with a tag.
func looksLikeMarkup(body []byte) bool {
	body, _ = cutBOM(body)
	return bytes.HasPrefix(bytes.TrimLeft(body, " \t\r\n\f\x00"), []byte("<")) // UTF-16 has NULs
}
