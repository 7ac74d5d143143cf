package robots

import (
	"slices"
	"strings"
)

// Token returns the name by which robots.txt files address a crawler that sends
// the given User-Agent. That is its first product, unless it poses as a browser:
// "Mozilla/5.0 (compatible; FooBot/1.0; +https://foo.example)" gives "FooBot".
func Token(userAgent string) string {
	first := product(strings.TrimSpace(userAgent))
	if !strings.EqualFold(first, "Mozilla") {
		return first
	}
	words := strings.FieldsFunc(userAgent, func(r rune) bool { return strings.ContainsRune(" \t();,", r) })
	for _, word := range words {
		name := strings.ToLower(product(word))
		robotic := strings.Contains(name, "bot") || strings.Contains(name, "crawl") || strings.Contains(name, "spider")
		if robotic && !strings.Contains(word, "@") {
			return product(word)
		}
	}
	if i := slices.Index(words, "compatible"); i >= 0 && i+1 < len(words) {
		return product(words[i+1])
	}
	return first
}

// product returns the name that s starts with. RFC 9309 has no digits or dots
// in a name, but real ones do (MJ12bot, archive.org_bot).
func product(s string) string {
	end := 0
	for end < len(s) && unreserved(s[end]) {
		end++
	}
	return s[:end]
}
