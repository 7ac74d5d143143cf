package weburl

import (
	"bytes"
	"errors"
	"math/bits"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"github.com/zeebo/xxh3"
)

// maxBaseHref bounds a base element's address, as its length is paid again for every link.
const maxBaseHref = 4 << 10

// Base resolves the links of one page. It is not safe for concurrent use. The zero value resolves
// only absolute references.
type Base struct {
	url     URL           // empty if the base is not a web address
	charset string        // empty where queries are in UTF-8
	parsed  *whatwg.Url   // url, once a reference has needed the library
	hashes  [parts]uint64 // of each part of url, once a key has needed it
}

// Reset makes b the base of a page. href is that of the page's base element, in UTF-8, or empty.
// charset is the page's, by its name in the Encoding Standard; empty means UTF-8.
func (b *Base) Reset(page URL, href []byte, charset string) {
	switch charset {
	case "utf-8", "utf-16be", "utf-16le", "replacement":
		charset = ""
	}
	*b = Base{url: page.Document(), charset: charset}
	if len(href) == 0 || len(href) > maxBaseHref {
		return
	}
	u, err := b.Resolve(href)
	if errors.Is(err, ErrNotWeb) {
		// Browsers ignore these two as a base. Under any other, relative links leave the web.
		if scheme, _ := cutScheme(dropBreaks(string(trim(href)))); scheme == "data" || scheme == "javascript" {
			return
		}
	} else if err != nil {
		return
	}
	*b = Base{url: u, charset: charset}
}

// Resolve returns the URL that ref, a reference in UTF-8, means on the page.
func (b *Base) Resolve(ref []byte) (URL, error) { return b.resolve(string(ref)) }

// Key hashes ref with as much of the base as its meaning depends on. Under one seed, references
// with equal keys resolve alike, on whichever pages they stand, but for a 64-bit collision.
func (b *Base) Key(seed uint64, ref []byte) uint64 {
	ref = trim(ref)
	if i := bytes.IndexByte(ref, '#'); i >= 0 {
		ref = ref[:i]
	}
	context := b.hash(partNeeded(ref))
	if b.charset != "" && !isASCII(ref) {
		context ^= xxh3.HashString(b.charset)
	}
	// On short input, xxh3 lets a small change of the seed cancel one of the input, so mix first.
	hi, lo := bits.Mul64(seed^0x9e3779b97f4a7c15, context|1)
	return xxh3.HashSeed(ref, hi^lo)
}

// part is a prefix of a base URL.
type part uint8

const (
	nothing part = iota
	toScheme
	toOrigin
	toFolder
	toPath
	whole
	parts
)

// partNeeded returns a part of the base beyond which the meaning of ref cannot depend on it.
func partNeeded(ref []byte) part {
	if len(ref) == 0 {
		return whole
	}
	switch ref[0] {
	case '/', '\\':
		if len(ref) > 1 && ref[1] == '/' {
			return toScheme
		}
		return toOrigin
	case '?':
		return toPath
	case 'h', 'H':
		if isAbsolute(ref) {
			return nothing
		}
		if bytes.IndexByte(ref, ':') >= 0 { // "http:" alone means the base itself
			return whole
		}
	}
	return toFolder
}

func (b *Base) hash(p part) uint64 {
	if b.hashes[p] == 0 {
		b.hashes[p] = xxh3.HashString(b.url.prefix(p))
	}
	return b.hashes[p]
}

func (u URL) prefix(p part) string {
	switch {
	case p == nothing, u == "":
		return ""
	case p == toScheme:
		return u.Scheme()
	case p == toOrigin:
		return u.Origin()
	case p == toFolder:
		return u.folder()
	case p == toPath:
		return u.withoutQuery()
	}
	return string(u)
}
