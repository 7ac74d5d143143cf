package sitemap

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/net/html"

	"crawler/scheduler/weburl"
)

// maxToken leaves room for a feed's entry with pictures written into it.
const maxToken = 8 << 20

// layout says where a format keeps its addresses.
type layout struct {
	root    string
	entry   string
	address string // an element within the entry
	spare   string // used if the entry has no address, and this element's text is an absolute URL
}

// layoutOf returns the layout under a root element, with the root's namespace prefix on each name.
// That keeps out the loc and link elements of extensions.
func layoutOf(root string, rawTag []byte) (layout, bool) {
	prefix := root[:strings.IndexByte(root, ':')+1]
	switch root[len(prefix):] {
	case "urlset":
		return layout{root, prefix + "url", prefix + "loc", prefix + "url"}, true
	case "sitemapindex":
		return layout{root, prefix + "sitemap", prefix + "loc", prefix + "sitemap"}, true
	case "feed":
		return layout{root, prefix + "entry", prefix + "link", ""}, true
	case "rss":
		return layout{root, "item", "link", "guid"}, true
	case "rdf":
		if bytes.Contains(rawTag, []byte("/rss/")) {
			return layout{root, "item", "link", ""}, true
		}
	}
	return layout{}, false
}

// newTokenizer returns an HTML tokenizer. encoding/xml gives up at the first stray "&", "<" or
// control code, and sitemaps are full of them.
func newTokenizer(r io.Reader) *html.Tokenizer {
	z := html.NewTokenizer(r)
	z.AllowCDATA(true)
	z.SetMaxBuf(maxToken)
	return z
}

func startsWithRoot(r io.Reader) bool {
	for z := newTokenizer(r); ; {
		switch z.Next() {
		case html.ErrorToken:
			return false
		case html.StartTagToken, html.SelfClosingTagToken:
			name, _ := z.TagName()
			_, ok := layoutOf(string(name), z.Raw())
			return ok
		}
	}
}

// xmlReader keeps no stack of elements, so unclosed ones neither confuse it nor take memory.
type xmlReader struct {
	z *html.Tokenizer
	layout
	yield   func(Entry) bool
	stopped bool // by yield
	closed  bool // the root has ended
	inEntry bool
	found   bool   // the entry has given an address
	spare   string // the entry's spare address
	reading string // the element whose text is being collected
	text    []byte

	rootBase, entryBase weburl.URL // from xml:base
}

func readXML(r io.Reader, yield func(Entry) bool) error {
	x := xmlReader{z: newTokenizer(r), yield: yield}
	for !x.stopped {
		switch token := x.z.Next(); token {
		case html.ErrorToken:
			return x.outcome(x.z.Err())
		case html.TextToken:
			if x.reading != "" && len(x.text) <= weburl.MaxLength {
				x.text = appendText(x.text, x.z.Raw())
			}
		case html.StartTagToken, html.SelfClosingTagToken:
			x.z.NextIsNotRawText()
			name, _ := x.z.TagName()
			if x.root == "" && string(name) == "html" {
				return ErrNotSitemap
			}
			x.start(string(name))
			if token == html.SelfClosingTagToken {
				x.end(string(name))
			}
		case html.EndTagToken:
			name, _ := x.z.TagName()
			x.end(string(name))
		}
	}
	return nil
}

func (x *xmlReader) outcome(err error) error {
	switch {
	case x.closed:
		return nil
	case errors.Is(err, html.ErrBufferExceeded):
		return fmt.Errorf("the sitemap has a tag or text of over %d MiB, and its rest was not read", maxToken>>20)
	case !errors.Is(err, io.EOF):
		return err
	case x.root == "":
		return ErrNotSitemap
	}
	return fmt.Errorf("the sitemap is cut short: %w", io.ErrUnexpectedEOF)
}

func (x *xmlReader) start(name string) {
	x.reading, x.text = "", x.text[:0]
	switch {
	case x.root == "" || x.closed:
		if layout, ok := layoutOf(name, x.z.Raw()); ok {
			x.layout, x.closed = layout, false
			x.rootBase = x.attributes("").base
		}
		return
	case name == x.entry:
		x.inEntry, x.found, x.spare = true, false, ""
		x.entryBase = x.attributes(x.rootBase).base
	case x.inEntry && name == x.address:
		if link := x.attributes(x.entryBase); link.href != "" && (link.rel == "" || link.rel == "alternate") {
			x.emit(link.href, link.base)
		}
	}
	if x.inEntry && (name == x.address || name == x.layout.spare) {
		x.reading = name
	}
}

func (x *xmlReader) end(name string) {
	if name == x.reading && len(x.text) <= weburl.MaxLength {
		if text := strings.TrimSpace(string(x.text)); name == x.address {
			x.emit(text, x.entryBase)
		} else if isAbsolute(text) {
			x.spare = text
		}
	}
	x.reading = ""
	switch name {
	case x.entry:
		if x.inEntry && !x.found {
			x.emit(x.spare, "")
		}
		x.inEntry = false
	case x.root:
		x.closed, x.inEntry = true, false
	}
}

func (x *xmlReader) emit(address string, base weburl.URL) {
	if address == "" || x.stopped {
		return
	}
	if base != "" {
		if u, err := base.Resolve(address); err == nil {
			address = string(u)
		}
	}
	x.found = true
	x.stopped = !x.yield(Entry{Location: address, Sitemap: strings.HasSuffix(x.root, "sitemapindex")})
}

type attributes struct {
	href, rel string
	base      weburl.URL
}

// maxBase bounds xml:base, as its length is paid again for every address.
const maxBase = 1 << 10

// attributes reads those of the current tag, whose parent has this base.
func (x *xmlReader) attributes(base weburl.URL) attributes {
	a := attributes{base: base}
	for more := true; more; {
		var name, value []byte
		name, value, more = x.z.TagAttr()
		switch string(name) {
		case "href":
			a.href = strings.TrimSpace(string(value))
		case "rel":
			a.rel = string(value)
		case "xml:base":
			if u, err := base.Resolve(string(value)); err == nil && len(u) <= maxBase {
				a.base = u
			}
		}
	}
	return a
}

// entity needs its semicolon, unlike in HTML, so that an unescaped "&copy=1" stays as it is.
var entity = regexp.MustCompile(`&#?[0-9A-Za-z]+;`)

func appendText(dst, raw []byte) []byte {
	if data, ok := bytes.CutPrefix(raw, []byte("<![CDATA[")); ok {
		return append(dst, bytes.TrimSuffix(data, []byte("]]>"))...)
	}
	if bytes.IndexByte(raw, '&') >= 0 {
		raw = entity.ReplaceAllFunc(raw, func(e []byte) []byte { return []byte(html.UnescapeString(string(e))) })
	}
	return append(dst, raw...)
}
