// Package markup builds the tree of an HTML or XHTML page, in time and memory that are linear in
// its size.
//
// The tree is made of golang.org/x/net/html's nodes, so CSS selectors work on it. That package's
// own parser copies every string, and alone takes twice as long as all the work on a page may. This
// one points into the page. It follows the HTML Standard with scripts turned off, except that it
// never copies a formatting element that was left open, which is what makes the Standard's
// algorithm quadratic.
package markup

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Limits past which the rest of a page is left out.
const (
	MaxBytes      = 16 << 20
	MaxNodes      = 1_000_000
	maxAttributes = 2_000_000
	maxSteps      = 64_000_000 // of searches among the open elements
)

// maxOwnAttributes keeps looking up an attribute cheap. An element's further ones are left out.
const maxOwnAttributes = 128

// Parse returns the tree of a page in UTF-8, and whether the page was cut at a limit. Content that
// was streamed in after its placeholder is put in its place.
func Parse(text string, xml bool) (root *html.Node, cut bool) {
	if len(text) > MaxBytes {
		text, cut = strings.ToValidUTF8(text[:MaxBytes], ""), true
	}
	// Most XHTML is served as HTML.
	start := text[:min(len(text), 512)]
	xml = xml || strings.Contains(start, "<?xml ") || strings.Contains(start, "//DTD XHTML") || strings.Contains(start, "/1999/xhtml")
	t := tokenizer{rest: text, xml: xml, tree: newBuilder()}
	for t.rest != "" && t.tree.nodes < MaxNodes && t.attributes < maxAttributes && t.tree.steps < maxSteps {
		t.next()
	}
	placeStreamed(t.tree.root, t.tree.segments)
	return t.tree.root, cut || t.rest != ""
}

// tokenizer hands the texts and tags of a page to a builder.
type tokenizer struct {
	rest       string
	xml        bool
	tree       *builder
	attributes int              // how many have been read
	slab       []html.Attribute // backs the attributes of many elements
}

func (t *tokenizer) next() {
	s := t.rest
	switch {
	case !startsMarkup(s):
		end := indexFrom(s, 1, '<')
		for end < len(s) && !startsMarkup(s[end:]) {
			end = indexFrom(s, end+1, '<')
		}
		t.tree.text(unescape(unixLines(s[:end]), false))
		t.rest = s[end:]
	case isLetter(s[1]):
		t.startTag()
	case s[1] == '/' && len(s) > 2 && isLetter(s[2]):
		name, _, _ := t.tag(s[2:])
		t.tree.end(atom.Lookup([]byte(name)), name)
	case strings.HasPrefix(s, "<!--"):
		end := indexFrom(s, 4, '>')
		for end < len(s) && s[end-2:end] != "--" && (end < 7 || s[end-3:end] != "--!") {
			end = indexFrom(s, end+1, '>')
		}
		t.tree.comment(strings.TrimSuffix(s[4:end], "--"))
		t.rest = s[min(end+1, len(s)):]
	case strings.HasPrefix(s, "<![CDATA[") && (t.xml || t.tree.current().Namespace != ""):
		var text string
		text, t.rest, _ = strings.Cut(s[len("<![CDATA["):], "]]>")
		t.tree.text(unixLines(text))
	default:
		_, t.rest, _ = strings.Cut(s, ">")
	}
}

func (t *tokenizer) startTag() {
	name, attributes, selfClosing := t.tag(t.rest[1:])
	if name == "" {
		return
	}
	tag := atom.Lookup([]byte(name))
	// <a id="top"/> is meant to be empty on whatever page it stands.
	empty := selfClosing && (t.xml || tag == atom.A && len(attributes) == 1 && attributes[0].Key != "href")
	n := t.tree.start(tag, name, attributes, empty, selfClosing)
	if n == nil || empty || selfClosing && n.Namespace != "" {
		return
	}
	switch tag {
	case atom.Script, atom.Style, atom.Iframe, atom.Noembed, atom.Noframes, atom.Xmp, atom.Title, atom.Textarea:
		end := rawTextEnd(t.rest, name)
		// A browser that runs scripts never sees <noscript><iframe/></noscript>, so pages get away with it.
		if t.tree.find(0, atom.Noscript) > 0 {
			t.tree.steps += end / 16
			end = rawTextEnd(t.rest[:end], "noscript")
		}
		text := t.rest[:end]
		if tag == atom.Title || tag == atom.Textarea {
			text = unescape(text, false)
		}
		n.AppendChild(t.tree.node(html.TextNode, text))
		t.rest = t.rest[end:]
	case atom.Pre, atom.Listing:
		t.rest = strings.TrimPrefix(strings.TrimPrefix(t.rest, "\r"), "\n")
	}
}

var (
	spaces    = byteSet(" \t\n\f\r")
	gaps      = byteSet(" \t\n\f\r/")
	endsName  = byteSet(" \t\n\f\r/>")
	endsKey   = byteSet(" \t\n\f\r/>=")
	endsValue = byteSet(" \t\n\f\r>")
)

// tag reads the tag whose name starts s. The name is empty if the page ends within the tag.
func (t *tokenizer) tag(s string) (name string, attributes []html.Attribute, selfClosing bool) {
	name = lowerUntil(s, 0, &endsName)
	end := len(name)
	if cap(t.slab)-len(t.slab) < 16 {
		t.slab = make([]html.Attribute, 0, min(32+t.attributes, 512))
	}
	attributes = t.slab[len(t.slab):]
	for {
		i := seek(s, end, &gaps, false)
		if i == len(s) {
			break
		}
		if s[i] == '>' {
			t.rest, t.slab = s[i+1:], attributes[len(attributes):]
			return name, attributes[:len(attributes):len(attributes)], i > end && s[i-1] == '/'
		}
		key, value := lowerUntil(s[i:], 1, &endsKey), ""
		end = i + len(key)
		i = seek(s, end, &spaces, false)
		if i < len(s) && s[i] == '=' {
			i = seek(s, i+1, &spaces, false)
			if i < len(s) && (s[i] == '"' || s[i] == '\'') {
				end = indexFrom(s, i+1, s[i])
				value, end = s[i+1:end], min(end+1, len(s))
			} else {
				end = seek(s, i, &endsValue, true)
				value = s[i:end]
			}
		}
		if len(attributes) < maxOwnAttributes {
			attributes = append(attributes, html.Attribute{Key: key, Val: unescape(value, true)})
			t.attributes++
		}
	}
	t.rest = ""
	return "", nil, false
}

// rawTextEnd returns the index of an element's end tag in its content. After "<!--" a script may
// write out another script, whose end tag does not count.
func rawTextEnd(s, name string) int {
	commented, nested := false, false
	for from := 0; ; {
		i := indexFrom(s, from, '<')
		if i == len(s) {
			return i
		}
		if commented && strings.Contains(s[from:i], "-->") {
			commented, nested = false, false
		}
		switch rest := s[i+1:]; {
		case strings.HasPrefix(rest, "/") && startsWithName(rest[1:], name):
			if !nested {
				return i
			}
			nested = false
		case commented:
			nested = nested || startsWithName(rest, name)
		default:
			commented = name == "script" && strings.HasPrefix(rest, "!--")
		}
		from = i + 1
	}
}

func startsWithName(s, name string) bool {
	return len(s) > len(name) && endsName[s[len(name)]] && strings.EqualFold(s[:len(name)], name)
}

var inReference = byteSet("#0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")

// unescape decodes character references. In an attribute a name needs its semicolon, so that
// "?a&copy=1" stays as it is.
func unescape(s string, inAttribute bool) string {
	i := strings.IndexByte(s, '&')
	if i < 0 {
		return s
	}
	var out strings.Builder
	out.Grow(len(s))
	for ; i >= 0; i = strings.IndexByte(s, '&') {
		out.WriteString(s[:i])
		end := seek(s, i+1, &inReference, false)
		closed := end < len(s) && s[end] == ';'
		if closed {
			end++
		}
		switch reference := s[i:end]; {
		case reference == "&amp;":
			out.WriteByte('&')
		case reference == "&quot;":
			out.WriteByte('"')
		case inAttribute && !closed && !strings.HasPrefix(reference, "&#"):
			out.WriteString(reference)
		default:
			out.WriteString(html.UnescapeString(reference))
		}
		s = s[end:]
	}
	out.WriteString(s)
	return out.String()
}

func unixLines(s string) string {
	if strings.IndexByte(s, '\r') < 0 {
		return s
	}
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
}

func startsMarkup(s string) bool {
	return len(s) > 1 && s[0] == '<' && (isLetter(s[1]) || s[1] == '/' || s[1] == '!' || s[1] == '?')
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// indexFrom returns the index of the first c from i on, or len(s).
func indexFrom(s string, i int, c byte) int {
	found := strings.IndexByte(s[i:], c)
	if found < 0 {
		return len(s)
	}
	return i + found
}

// seek returns the index of the first byte from i on that is in the set, or that is not.
func seek(s string, i int, set *[256]bool, in bool) int {
	for i < len(s) && set[s[i]] != in {
		i++
	}
	return i
}

// lowerUntil returns s up to the first byte of a set from i on, with its ASCII letters in lower case.
func lowerUntil(s string, i int, ends *[256]bool) string {
	small := s[0]
	for ; i < len(s) && !ends[s[i]]; i++ {
		small &= s[i]
	}
	if small&0x20 != 0 { // no capital has that bit
		return s[:i]
	}
	lower := []byte(s[:i])
	for i, c := range lower {
		if isLetter(c) {
			lower[i] |= 0x20
		}
	}
	return string(lower)
}

func byteSet(members string) (set [256]bool) {
	for _, c := range []byte(members) {
		set[c] = true
	}
	return set
}
