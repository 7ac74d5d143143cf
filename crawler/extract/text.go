package extract

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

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

// textOf returns the text within root, a line for each block, with white space as a browser
// shows it.
func textOf(root *html.Node) string {
	var w textWriter
	w.children(root, root.DataAtom == atom.Pre)
	return string(bytes.TrimRight(w.out, " \t\n"))
}

type textWriter struct {
	out     []byte
	pending byte // the separator to write before more text
}

func (w *textWriter) children(parent *html.Node, verbatim bool) {
	for n := range parent.ChildNodes() {
		switch {
		case n.Type == html.TextNode:
			w.text(n.Data, verbatim)
		case n.Type == html.ElementNode && n.DataAtom != atom.Script && n.DataAtom != atom.Style:
			w.separate(Separator(n.DataAtom))
			w.children(n, verbatim || n.DataAtom == atom.Pre)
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

// oneLine joins the words of s with single spaces, leaving out control characters.
func oneLine(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

const (
	summaryLength = 300 // characters
	proseLength   = 80  // bytes; shorter lines are mostly headings, dates and menus
)

// summarize returns the text from its first line of prose on, up to the end of a sentence.
func summarize(text string) string {
	rest := text
	for line := range strings.Lines(text) {
		if len(line) >= proseLength {
			text = rest
			break
		}
		rest = rest[len(line):]
	}
	start := oneLine(strings.ToValidUTF8(text[:min(len(text), 2*utf8.UTFMax*summaryLength)], ""))
	if utf8.RuneCountInString(start) <= summaryLength {
		return start
	}
	start = string([]rune(start)[:summaryLength-1])
	end := 0
	for _, stop := range []string{". ", "! ", "? ", "。", "！", "？"} {
		if i := strings.LastIndex(start, stop); i >= 0 {
			end = max(end, i+len(stop))
		}
	}
	if end > len(start)/3 {
		return strings.TrimSpace(start[:end])
	}
	if i := strings.LastIndexByte(start, ' '); i > len(start)/2 {
		start = start[:i]
	}
	return start + "…"
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
