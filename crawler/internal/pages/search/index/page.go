package index

import (
	"cmp"
	"math"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/zeebo/xxh3"

	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/pages/feed"
	"crawler/crawler/internal/pages/search/segment"
	"crawler/crawler/internal/pages/search/words"
	"crawler/scheduler/weburl"
	"crawler/storage"
	"crawler/storage/codec"
)

// The fields, each by the prefix of its terms.
const (
	textField   = "" // the title, and then the main text
	titleField  = "\x01"
	urlField    = "\x02"
	anchorField = "\x03"
	// nameField has whole strings by which a page is called: the start of its title, the end of its URL, the text of a link.
	nameField = "\x04"
	siteField = "\x05" // the host, and each domain above it
)

const maxTitle = 300 // bytes

// Page is what the index takes of a stored page.
type Page struct {
	URL, Canonical weburl.URL
	At             feed.Position
	IsError        bool // its status is not 2xx
	Title, Text    string
	// KeepText keeps the text in the index, for a page that would take too long to read again for a snippet.
	KeepText bool
	// Body, if set, tells copies apart in place of the text. That of a long PDF ends where the time to read it did.
	Body  storage.Digest
	Links []Link
}

// Key names a URL in six bytes: its slot, and a hash. Two URLs with one key only share their anchor text.
type Key uint64

const keyBytes, hashBits = 6, 38

// KeyOf is the key of a URL.
func KeyOf(u weburl.URL) Key {
	return Key(u.Slot())<<hashBits | Key(xxh3.HashString(string(u))>>(64-hashBits))
}

// Slot is the slot of the key's URL.
func (k Key) Slot() weburl.Slot { return weburl.Slot(k >> hashBits) }

// summary is what is kept in memory of a page.
type summary struct {
	key         Key
	links       uint32 // a hash of its key and its links
	length      uint16 // in terms
	titleLength uint8
	isError     bool
	isCopy      bool // it names another URL as its canonical one
	urlLength   uint8
}

// weight makes the canonical one of a page's copies the best, or else the one with the shortest URL.
func (s *summary) weight() float32 {
	weight := 1 - float32(s.urlLength)/8192
	if s.isCopy {
		weight *= 0.8
	}
	return weight
}

// record is what is stored with a page.
type record struct {
	summary
	at     feed.Position
	url    weburl.URL
	title  string
	copies [2]uint64 // a page that shares one of these is a copy of it
	// The rest is compressed, and is read only if asked for.
	packedLinks, packedText []byte
}

func (r *record) encode() []byte {
	var w codec.Writer
	for _, n := range []uint64{uint64(r.links), uint64(r.length), uint64(r.titleLength), uint64(r.at.Epoch), uint64(r.at.Seq), r.copies[0], r.copies[1]} {
		w.Uint(n)
	}
	w.Bool(r.isError)
	w.Bool(r.isCopy)
	w.String(string(r.url))
	w.String(r.title)
	w.Bytes(r.packedLinks)
	w.Bytes(r.packedText)
	return w.B
}

// readRecord reads a page's record, whole or up to its title.
func readRecord(s *segment.Segment, doc int, whole bool) (r record, err error) {
	limit := 1024 // is enough for all but very long URLs
	if whole {
		limit = math.MaxInt
	}
	data, err := s.Record(doc, limit)
	in := codec.Reader{B: data, Err: err}
	r.links, r.length, r.titleLength = uint32(in.Uint()), uint16(in.Uint()), uint8(in.Uint())
	r.at = feed.Position{Epoch: storage.Epoch(in.Uint()), Seq: storage.Seq(in.Uint())}
	r.copies = [2]uint64{in.Uint(), in.Uint()}
	r.isError, r.isCopy, r.url, r.title = in.Bool(), in.Bool(), weburl.URL(in.String()), in.String()
	if whole {
		r.packedLinks, r.packedText = in.Bytes(), in.Bytes()
	} else if in.Err != nil {
		return readRecord(s, doc, true)
	}
	if in.Err == nil {
		r.key, r.urlLength = KeyOf(r.url), uint8(min(len(r.url), math.MaxUint8))
	}
	return r, in.Err
}

func pack(plain []byte) []byte { return coding.Pack(nil, plain) }

func unpack(packed []byte) ([]byte, error) {
	if len(packed) == 0 {
		return nil, nil
	}
	return coding.Decode(nil, packed, "zstd", math.MaxInt32)
}

// addPage adds a page to a segment in the making.
func addPage(b *segment.Builder, s *words.Splitter, p *Page) {
	title := strings.ToValidUTF8(p.Title[:min(len(p.Title), maxTitle)], "")
	titleLength := addText(b, s, titleField, title, 0)
	addText(b, s, textField, title, 0)
	length := addText(b, s, textField, p.Text, titleLength+1)
	address := plainAddress(p.URL)
	addText(b, s, urlField, address, 0)
	for i, name := range []string{nameOf(titleStart(title)), nameOf(trimExtension(path.Base(strings.TrimSuffix(address, "/index.html"))))} {
		if name != "" {
			b.Add(nameField, name, i)
		}
	}
	for domain := p.URL.Host(); domain != ""; _, domain, _ = strings.Cut(domain, ".") {
		b.Add(siteField, domain, 0)
	}

	r := record{at: p.At, url: p.URL, title: title, packedLinks: packLinks(p)}
	r.isCopy = p.Canonical != "" && p.Canonical != p.URL
	r.links = uint32(xxh3.HashSeed(r.packedLinks, uint64(KeyOf(p.URL))))
	r.length, r.titleLength, r.isError = uint16(min(length, math.MaxUint16)), uint8(min(titleLength, math.MaxUint8)), p.IsError
	// The title counts beside the canonical URL, as some sites give every page that of their home page.
	r.copies[0] = xxh3.HashStringSeed(string(cmp.Or(p.Canonical, p.URL)), xxh3.HashString(title))
	r.copies[1] = xxh3.HashStringSeed(cmp.Or(p.Text, string(p.URL)), xxh3.HashString(title))
	if p.Body != (storage.Digest{}) {
		r.copies[1] = xxh3.Hash(p.Body[:])
	}
	if p.KeepText {
		r.packedText = pack([]byte(p.Text + "\n"))
	}
	b.End(r.encode())
}

// addText adds the terms of a text from a position on, and returns the next.
func addText(b *segment.Builder, s *words.Splitter, field, text string, position int) int {
	for token := range s.Split(text) {
		b.Add(field, token.Term, position)
		position++
	}
	return position
}

// plainAddress is a URL with no scheme and no escapes.
func plainAddress(u weburl.URL) string {
	_, address, _ := strings.Cut(string(u), "://")
	if plain, err := url.PathUnescape(address); err == nil {
		return plain
	}
	return address
}

var (
	pageExtension = regexp.MustCompile(`(?i)\.([sx]?html?|php|aspx?|jsp|pdf|txt|md)$`)
	// A title such as "8.1. Numeric Types | The Manual" starts with "Numeric Types".
	titleParts = regexp.MustCompile(`^(?:(?:\p{L}+[\s\x{A0}])?[\dA-Z]{1,3}\.(?:\d+\.?)*[\s\x{A0}]+)?(.*?)(?:\s[-–—|·»:]+\s|[|｜]|:\s|$)`)
)

func trimExtension(file string) string { return pageExtension.ReplaceAllString(file, "") }

func titleStart(title string) string {
	if parts := titleParts.FindStringSubmatch(title); parts != nil {
		return parts[1]
	}
	return ""
}

// nameOf is the term for a whole string, or "" if it is too long for a name. It has no stems, and keeps the
// signs that tell _thread from threading.
func nameOf(text string) string {
	const longest = 48
	name := strings.Trim(strings.Join(strings.Fields(words.Fold(text)), " "), `"'“”‘’()[].,:;!?`)
	if len(name) > longest {
		return ""
	}
	return name
}
