package view

import (
	"bytes"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Separator returns what sets an element's text apart from the text around it: a line break for
// a block, a space for a table cell, and zero for an element that flows with the text.
func Separator(tag atom.Atom) byte {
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

// Text returns the text of n less what is dropped, a line for each block, with white space as a
// browser shows it.
func Text(n *Node) string {
	var w textWriter
	w.node(n)
	return w.String()
}

// PlainText returns all the text within an element of the page, as it stands there.
func PlainText(n *html.Node) string {
	var w textWriter
	w.source(n, n.DataAtom == atom.Pre)
	return w.String()
}

type textWriter struct {
	out     []byte
	struck  bool
	pending byte // the separator to write before more text
}

func (w *textWriter) String() string { return string(bytes.TrimRight(w.out, " \t\n")) }

func (w *textWriter) node(n *Node) {
	separator := Separator(n.Tag)
	if n.Display {
		separator = '\n'
	}
	w.separate(separator)
	switch {
	case n.Dropped || n.Tag == atom.Img:
	case n.Tag == atom.Math:
		w.text(n.delimited(), false)
	case n.First == nil:
		w.text(printable(n.Text), n.Tag == atom.Pre)
	default:
		start, strikes := len(w.out), n.Tag == atom.Del && !w.struck
		w.struck = w.struck || strikes
		for child := n.First; child != nil; child = child.Next {
			w.node(child)
		}
		if strikes {
			w.strike(start)
		}
	}
	w.separate(separator)
}

// strike marks the text from start on as withdrawn, so that an old price is not taken for the price.
func (w *textWriter) strike(start int) {
	w.struck = false
	struck := bytes.TrimLeft(w.out[start:], " \n")
	if len(struck) > 0 {
		w.out = append(w.out[:len(w.out)-len(struck)], "~~"+string(struck)+"~~"...)
	}
}

// delimited returns a formula between its dollar signs.
func (n *Node) delimited() string {
	if n.Display {
		return "$$" + n.Text + "$$"
	}
	return "$" + n.Text + "$"
}

func (w *textWriter) source(parent *html.Node, verbatim bool) {
	for n := range parent.ChildNodes() {
		switch {
		case n.Type == html.TextNode:
			w.text(n.Data, verbatim)
		case n.Type == html.ElementNode && n.DataAtom != atom.Script && n.DataAtom != atom.Style:
			w.separate(Separator(n.DataAtom))
			w.source(n, verbatim || n.DataAtom == atom.Pre)
			w.separate(Separator(n.DataAtom))
		}
	}
}

func (w *textWriter) separate(with byte) {
	if with != 0 && w.pending != '\n' {
		w.pending = with
	}
}

func (w *textWriter) text(s string, verbatim bool) {
	for len(s) > 0 {
		if s[0] <= ' ' && !verbatim {
			w.separate(' ')
			s = s[1:]
			continue
		}
		if w.pending != 0 && len(w.out) > 0 && w.out[len(w.out)-1] != '\n' {
			w.out = append(w.out, w.pending)
		}
		// Words with single spaces between them are taken as they are.
		end := 1
		for end < len(s) && (s[end] > ' ' || verbatim || s[end] == ' ' && end+1 < len(s) && s[end+1] > ' ') {
			end++
		}
		w.out, w.pending, s = append(w.out, s[:end]...), 0, s[end:]
	}
}

// OneLine joins the words of s with single spaces, leaving out control characters.
func OneLine(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

// printable drops control characters, and the soft hyphens and zero-width spaces that split words
// unseen. A no-break space becomes a plain one.
func printable(s string) string {
	for i := range len(s) {
		c := s[i]
		if c-' ' < 0x7f-' ' {
			continue
		}
		if c < ' ' && c != '\n' && c != '\t' || c == 0x7f || c == 0xc2 || strings.HasPrefix(s[i:], "\u200b") || strings.HasPrefix(s[i:], "\ufeff") {
			return strings.Map(func(r rune) rune {
				switch {
				case r == '\u00a0' || r == '\f' || r == '\r':
					return ' '
				case unicode.IsControl(r) && r != '\n' && r != '\t' || r == '\u00ad' || r == '\u200b' || r == '\ufeff':
					return -1
				}
				return r
			}, s)
		}
	}
	return s
}
