package grep

import (
	"bytes"
	"encoding/binary"
	"html"
	"math/bits"
	"strings"

	"golang.org/x/net/html/atom"
)

// textReader takes the visible text out of HTML: a line for each block, with white space as a
// browser shows it. A tokenizer from a library takes several times as long as inflating the page.
type textReader struct {
	out      []byte
	verbatim int // open pre elements
	names    [256]knownName
}

// knownName remembers an element by the bytes of its name.
type knownName struct {
	key       uint64
	tag       atom.Atom
	separator byte
}

const (
	noBreakSpace = "\u00a0"
	// golden is 2⁶⁴ over the golden ratio. A product with it has a hash in its top bits.
	golden = 0x9E3779B97F4A7C15
)

// read returns the text, which is valid until the next call.
func (r *textReader) read(b []byte, xml bool) []byte {
	// The first line break saves asking whether there is a last byte.
	r.out, r.verbatim = append(r.out[:0], '\n'), 0
	for i := 0; i < len(b); {
		switch c := b[i]; {
		case c == '<':
			i = r.markup(b, i, xml)
		case c == '&':
			chars, length := entity(b[i:])
			if chars == noBreakSpace {
				r.space(' ')
			} else if chars[0] <= ' ' {
				r.space(chars[0])
			} else {
				r.out = append(r.out, chars...)
			}
			i += length
		case c <= ' ':
			r.space(c)
			i++
		case c == noBreakSpace[0] && bytes.HasPrefix(b[i:], []byte(noBreakSpace)):
			r.space(' ')
			i += len(noBreakSpace)
		default:
			i = r.plain(b, i)
		}
	}
	r.separate('\n')
	return r.out[1:]
}

// plain copies b[i], and eight bytes at a time those after it that need no care.
func (r *textReader) plain(b []byte, i int) int {
	out := append(r.out, b[i])
	for i++; i+8 <= len(b); i += 8 {
		word := binary.LittleEndian.Uint64(b[i:])
		spaces := equal(word, ' ')
		if out[len(out)-1] == ' ' {
			spaces &= spaces<<8 | 0x80
		} else {
			spaces &= spaces << 8
		}
		controls := equal(word&0xE0E0E0E0E0E0E0E0, 0)
		out = binary.LittleEndian.AppendUint64(out, word)
		if stops := spaces | controls | equal(word, '<') | equal(word, '&') | equal(word, noBreakSpace[0]); stops != 0 {
			n := bits.TrailingZeros64(stops) / 8
			out, i = out[:len(out)-8+n], i+n
			break
		}
	}
	r.out = out
	return i
}

// equal sets the top bit of each byte of word that is c.
func equal(word uint64, c byte) uint64 {
	const rest = 0x7F7F7F7F7F7F7F7F
	word ^= 0x0101010101010101 * uint64(c)
	return ^(word&rest + rest | word | rest)
}

func (r *textReader) space(c byte) {
	switch {
	case r.verbatim == 0:
		r.separate(' ')
	case c == '\n':
		r.separate(c)
	case c == '\t':
		r.out = append(r.out, c)
	case c != '\r':
		r.out = append(r.out, ' ')
	}
}

// separate ends a word with a space, or a line with a line break.
func (r *textReader) separate(with byte) {
	last := len(r.out) - 1
	for with == '\n' && r.out[last] == ' ' {
		last--
	}
	r.out = r.out[:last+1]
	if r.out[last] > ' ' || r.out[last] == '\t' {
		r.out = append(r.out, with)
	}
}

// markup reads what starts with the "<" at i, and returns where it ends.
func (r *textReader) markup(b []byte, i int, xml bool) int {
	name := i + 1
	closing := name < len(b) && b[name] == '/'
	if closing {
		name++
	}
	switch {
	case name < len(b) && isLetter(b[name]):
	case bytes.HasPrefix(b[i:], []byte("<!--")):
		if n := bytes.Index(b[i+2:], []byte("-->")); n >= 0 {
			return i + 2 + n + len("-->")
		}
		return len(b)
	case name < len(b) && (closing || b[name] == '!' || b[name] == '?'):
		return indexFrom(b, name, '>') + 1
	default:
		r.out = append(r.out, '<')
		return i + 1
	}
	known, end := r.name(b, name)
	if end == len(b) || b[end] != '>' {
		end = tagEnd(b, end)
	}
	if known.separator != 0 {
		r.separate(known.separator)
	}
	switch known.tag {
	case atom.Pre:
		if closing {
			r.verbatim = max(r.verbatim-1, 0)
		} else {
			r.verbatim++
		}
	case atom.Script, atom.Style, atom.Template, atom.Iframe, atom.Noembed, atom.Noframes:
		if empty := xml && b[end-1] == '/'; !closing && !empty {
			return endTag(b, end, known.tag.String())
		}
	}
	return end + 1
}

// name reads the name of a tag.
func (r *textReader) name(b []byte, start int) (known *knownName, end int) {
	var key uint64
	for end = start; end < len(b) && !endsName(b[end]); end++ {
		key = bits.RotateLeft64(key, 7) ^ uint64(b[end])
	}
	known = &r.names[key*golden>>56]
	if known.key != key {
		tag := atom.Lookup(bytes.ToLower(b[start:end]))
		*known = knownName{key, tag, separatorOf(tag)}
	}
	return known, end
}

func endsName(c byte) bool { return c <= '>' && (c <= ' ' || c == '/' || c == '>') }
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// tagEnd returns the index of the ">" that ends a tag, or len(b).
func tagEnd(b []byte, i int) int {
	for i < len(b) && b[i] != '>' {
		i++
		if b[i-1] != '=' {
			continue
		}
		for i < len(b) && b[i] <= ' ' {
			i++
		}
		if i < len(b) && (b[i] == '"' || b[i] == '\'') {
			i = min(indexFrom(b, i+1, b[i])+1, len(b))
			continue
		}
		for i < len(b) && b[i] > ' ' && b[i] != '>' {
			i++
		}
	}
	return i
}

// endTag returns the index of an element's next end tag, or len(b).
func endTag(b []byte, i int, name string) int {
	for i = indexFrom(b, i, '<'); i+2+len(name) < len(b); i = indexFrom(b, i+1, '<') {
		if end := i + 2 + len(name); b[i+1] == '/' && endsName(b[end]) && bytes.EqualFold(b[i+2:end], []byte(name)) {
			return i
		}
	}
	return len(b)
}

// entity decodes the start of b, which is "&", and returns how many bytes that took.
func entity(b []byte) (chars string, length int) {
	const longest = 40
	length = 1
	for length < min(len(b), longest) && (isLetter(b[length]) || b[length]-'0' < 10 || length == 1 && b[length] == '#') {
		length++
	}
	if length < len(b) && b[length] == ';' {
		length++
	}
	switch string(b[:length]) {
	case "&amp;":
		return "&", length
	case "&lt;":
		return "<", length
	case "&gt;":
		return ">", length
	case "&quot;":
		return `"`, length
	}
	// An entity needs no semicolon, so letters that follow it come back as they were.
	source := string(b[:length])
	chars = html.UnescapeString(source)
	if chars == source {
		return "&", 1
	}
	for len(chars) > 1 && strings.HasSuffix(source[:length], chars[len(chars)-1:]) {
		chars, length = chars[:len(chars)-1], length-1
	}
	return chars, length
}

// separatorOf returns what sets an element's text apart from the text around it: a line break for
// a block, a space for a table cell, and zero for an element that flows with the text.
func separatorOf(tag atom.Atom) byte {
	switch tag {
	case atom.Td, atom.Th:
		return ' '
	case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Body, atom.Br, atom.Caption,
		atom.Center, atom.Dd, atom.Details, atom.Dialog, atom.Div, atom.Dl, atom.Dt, atom.Fieldset,
		atom.Figcaption, atom.Figure, atom.Footer, atom.Form, atom.H1, atom.H2, atom.H3, atom.H4,
		atom.H5, atom.H6, atom.Header, atom.Hgroup, atom.Hr, atom.Legend, atom.Li, atom.Main,
		atom.Menu, atom.Nav, atom.Ol, atom.Option, atom.P, atom.Pre, atom.Section, atom.Summary,
		atom.Table, atom.Textarea, atom.Title, atom.Tr, atom.Ul:
		return '\n'
	}
	return 0
}
