package links

import (
	"encoding/binary"
	"html"
	"math/bits"
	"strings"

	"golang.org/x/net/html/atom"

	"crawler/crawler/internal/content/extract/view"
)

const noBreakSpace = "\u00a0"

// VisibleText takes all the visible text out of HTML, with no tree: a line for each block, with
// white space as a browser shows it. The zero value is ready.
type VisibleText struct {
	out      []byte
	verbatim int // open pre elements
}

// Of returns the text of a page in UTF-8. It is valid until the next call.
func (r *VisibleText) Of(b []byte, xml bool) []byte {
	// The first line break saves asking whether there is a last byte.
	r.out, r.verbatim = append(r.out[:0], '\n'), 0
	t := &tokenizer{body: b, xml: xml}
	for t.pos < len(b) {
		switch c, next := b[t.pos], at(b, t.pos+1); {
		case c == '<' && t.pos+2 < len(b) && (isLetter(next) || next == '/' || next == '!' || next == '?'):
			r.markup(t)
		case c == '&':
			chars, length := entity(b[t.pos:])
			if chars == noBreakSpace {
				r.space(' ')
			} else if chars[0] <= ' ' {
				r.space(chars[0])
			} else {
				r.out = append(r.out, chars...)
			}
			t.pos += length
		case c <= ' ':
			r.space(c)
			t.pos++
		case c == noBreakSpace[0] && next == noBreakSpace[1]:
			r.space(' ')
			t.pos += len(noBreakSpace)
		default:
			t.pos = r.plain(b, t.pos)
		}
	}
	r.separate('\n')
	return r.out[1:]
}

// plain copies b[i], and eight bytes at a time those after it that need no care.
func (r *VisibleText) plain(b []byte, i int) int {
	out := append(r.out, b[i])
	for i++; i+8 <= len(b); i += 8 {
		word := binary.LittleEndian.Uint64(b[i:])
		spaces := equalBytes(word, ' ')
		if out[len(out)-1] == ' ' {
			spaces &= spaces<<8 | 0x80
		} else {
			spaces &= spaces << 8
		}
		controls := equalBytes(word&0xE0E0E0E0E0E0E0E0, 0)
		out = binary.LittleEndian.AppendUint64(out, word)
		if stops := spaces | controls | equalBytes(word, '<') | equalBytes(word, '&') | equalBytes(word, noBreakSpace[0]); stops != 0 {
			n := bits.TrailingZeros64(stops) / 8
			out, i = out[:len(out)-8+n], i+n
			break
		}
	}
	r.out = out
	return i
}

func (r *VisibleText) space(c byte) {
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
func (r *VisibleText) separate(with byte) {
	last := len(r.out) - 1
	for with == '\n' && r.out[last] == ' ' {
		last--
	}
	r.out = r.out[:last+1]
	if r.out[last] > ' ' || r.out[last] == '\t' {
		r.out = append(r.out, with)
	}
}

// markup reads the tag or comment at the tokenizer's position.
func (r *VisibleText) markup(t *tokenizer) {
	t.nameLength = 0
	opens := t.markup(t.pos)
	tag := atom.Lookup(t.name())
	if separator := view.Separator(tag); separator != 0 {
		r.separate(separator)
	}
	switch {
	case tag == atom.Pre && opens:
		r.verbatim++
	case tag == atom.Pre:
		r.verbatim = max(r.verbatim-1, 0)
	case opens && (tag == atom.Title || tag == atom.Textarea || tag == atom.Xmp):
		t.pos = t.text.start // its content is shown
	case opens && tag == atom.Template:
		t.pos = rawTextEnd(t.body, t.pos, t.name())
	}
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
