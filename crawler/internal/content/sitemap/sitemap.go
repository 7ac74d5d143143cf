// Package sitemap reads the addresses in sitemaps, sitemap indexes and feeds.
//
// It goes by the bytes, never by a file name or a media type, and holds one token in memory at a
// time. A malformed entry costs only itself, and an address that was cut short is never given out.
package sitemap

import (
	"bytes"
	"errors"
	"io"
	"strings"
)

// Entry is an address as the file spells it, with entities decoded. It may be relative or invalid.
type Entry struct {
	Location string
	Sitemap  bool // it comes from an index, and names another sitemap
}

var (
	// ErrNotSitemap marks content in none of the formats, such as an error page.
	ErrNotSitemap = errors.New("the content is not a sitemap, a sitemap index or a feed")
	// ErrTooLarge marks a file that unpacks to more than the limit.
	ErrTooLarge = errors.New("the sitemap is larger than the limit, and its rest was not read")
)

// sniffLength is how much of a body, unpacked, decides whether it is a sitemap.
const sniffLength = 16 << 10

// Read passes each entry of an XML sitemap, an index, a text sitemap, or an RSS or Atom feed to
// yield, until that returns false. It unpacks gzip, and reads at most limit unpacked bytes.
// The entries that came before an error are good.
func Read(r io.Reader, limit int64, yield func(Entry) bool) error {
	text, isXML, err := open(r, limit)
	switch {
	case err != nil:
		return err
	case isXML:
		return readXML(text, yield)
	}
	found, other := false, false
	err = readLines(text, func(line string) bool {
		if !isAbsolute(line) {
			other = true
			return true
		}
		found = true
		return yield(Entry{Location: line})
	})
	if err == nil && other && !found {
		return ErrNotSitemap
	}
	return err
}

// Sniff reports whether a body, gzipped or not, starts as a sitemap, an index or a feed does, or
// with nothing but lines that are URLs.
func Sniff(body []byte) bool {
	text, isXML, err := open(bytes.NewReader(body), sniffLength)
	if err != nil {
		return false
	}
	if isXML {
		return startsWithRoot(text)
	}
	onlyURLs := false
	_ = readLines(text, func(line string) bool { // it ends with an error at sniffLength
		onlyURLs = isAbsolute(line) && !strings.ContainsAny(line, " \t")
		return onlyURLs
	})
	return onlyURLs
}

func isAbsolute(address string) bool {
	scheme, _, ok := strings.Cut(address, "://")
	return ok && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}
