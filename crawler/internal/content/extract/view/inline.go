package view

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawler/crawler/internal/content/extract/markup"
)

var (
	plainScript = regexp.MustCompile(`^[-−+]?[\pL\pN]+$`)
	subscripts  = strings.NewReplacer("0", "₀", "1", "₁", "2", "₂", "3", "₃", "4", "₄", "5", "₅", "6", "₆", "7", "₇", "8", "₈", "9", "₉")
)

// script adds a superscript or a subscript in a form that cannot merge with its base: 10^3,
// x^(n+1), H₂O, x_i, and [1] for a note.
func (b *builder) script(parent *Node, n *html.Node) {
	text, sign := b.start(n), "^"
	if n.DataAtom == atom.Sub {
		sign = "_"
	}
	base, _ := utf8.DecodeLastRuneInString(b.tail)
	var next rune
	if n.NextSibling != nil && n.NextSibling.Type == html.TextNode {
		next, _ = utf8.DecodeRuneInString(n.NextSibling.Data)
	}
	before, after := sign+"(", ")"
	switch {
	case !strings.ContainsFunc(text, isWordRune) && text != "+" && text != "-" && text != "−", text[0] == '[', len(text) >= startLength:
		before, after = "", ""
	case sign == "^" && (parent.Tag == atom.A && parent.First == nil || n.FirstChild.DataAtom == atom.A):
		before, after = "[", "]"
	case sign == "^" && unicode.IsDigit(base) && slices.Contains([]string{"st", "nd", "rd", "th", "er", "re", "ème"}, text):
		before, after = "", ""
	case sign == "_" && strings.Trim(text, "0123456789") == "":
		b.text(parent, subscripts.Replace(text))
		return
	case plainScript.MatchString(text) && (!isWordRune(next) || next >= 0x2e80):
		before, after = sign, ""
	}
	b.text(parent, before)
	b.children(parent, n)
	b.text(parent, after)
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// checkBox adds the state of a box that starts a list item.
func (b *builder) checkBox(parent *Node, input *html.Node) {
	if !strings.EqualFold(markup.Attribute(input, "type"), "checkbox") {
		return
	}
	for n := parent; n.First == n.last && (n != parent || n.First == nil || n.First.Tag == 0 && isBlank(n.First.Text)) && n.Parent != nil; n = n.Parent {
		if n.Tag == atom.Li || n.Tag == atom.Td {
			state := "[ ]"
			if markup.Has(input, "checked") {
				state = "[x]"
			}
			b.add(parent, atom.Input, state, input)
			b.text(parent, " ")
			return
		}
	}
}

// addImage adds an image by the address that it has once it is loaded.
func (b *builder) addImage(parent *Node, img *html.Node) {
	alt := markup.Attribute(img, "alt")
	if alt != "" && strings.Contains(markup.Attribute(img, "class"), "emoji") {
		b.text(parent, alt)
		return
	}
	width, height := markup.Attribute(img, "width"), markup.Attribute(img, "height")
	address := imageAddress(img)
	if address == "" && img.Parent.DataAtom == atom.Picture {
		for source := range b.within(img.Parent) {
			address = cmp.Or(address, imageAddress(source))
		}
	}
	pixel := (width == "0" || width == "1") && (height == "0" || height == "1") && address == markup.Attribute(img, "src")
	// A lazy image is often followed by itself, in a noscript element.
	if address != "" && !pixel && (address != b.image || img.Parent.DataAtom != atom.Noscript) {
		b.add(parent, atom.Img, address, img)
		b.image = address
	}
}

func imageAddress(img *html.Node) string {
	best, address := 0, ""
	for _, a := range img.Attr {
		rank := 1 + slices.Index([]string{"srcset", "src", "data-lazy-srcset", "data-srcset", "data-actualsrc", "data-echo", "data-lazy", "data-original", "data-lazy-src", "data-src"}, a.Key)
		value := strings.TrimSpace(a.Val)
		if rank <= best || value == "" || strings.HasPrefix(value, "data:") {
			continue
		}
		if strings.HasSuffix(a.Key, "srcset") { // the last is mostly the largest
			for field := range strings.FieldsSeq(value) {
				descriptor, rest, _ := strings.Cut(field, ",")
				if strings.Trim(descriptor, "0123456789.wx") != "" {
					value = strings.TrimSuffix(field, ",")
				} else if rest != "" {
					value = rest
				}
			}
		}
		best, address = rank, value
	}
	return address
}

// takeTabs notes the labels of a row of tabs for their panels, and reports whether n is such a row.
func (b *builder) takeTabs(n *html.Node, marks mark) bool {
	if marks&tabList == 0 && markup.Attribute(n, "role") != "tablist" {
		return false
	}
	var labels []string
	var tab *html.Node
	for below := range b.within(n) {
		isTab := markup.Attribute(below, "role") == "tab" || below.DataAtom == atom.Label || below.DataAtom == atom.A || below.DataAtom == atom.Button
		switch {
		case isPanel(below) || below.DataAtom == atom.Pre:
			return false
		case isTab && (tab == nil || below.Parent != tab && below.Parent.Parent != tab):
			tab, labels = below, append(labels, OneLine(b.start(below)))
		}
	}
	// The panels follow the row, or a wrapper of it.
	var panels []*html.Node
	var search func(*html.Node, int)
	search = func(first *html.Node, depth int) {
		for at := first; at != nil && len(panels) < len(labels) && b.budget > 0; at = at.NextSibling {
			b.budget--
			if isPanel(at) {
				panels = append(panels, at)
			} else if depth < 3 {
				search(at.FirstChild, depth+1)
			}
		}
	}
	for row, i := n, 0; row != nil && i < 3 && len(panels) == 0; row, i = row.Parent, i+1 {
		search(row.NextSibling, 0)
	}
	if len(panels) == 0 || len(panels) != len(labels) {
		return false
	}
	for i, panel := range panels {
		b.labels[panel] = labels[i]
	}
	return true
}

func isPanel(n *html.Node) bool {
	return n.Type == html.ElementNode && (markup.Attribute(n, "role") == "tabpanel" ||
		marksOf(markup.Attribute(n, "class"))&tabPanel != 0 || marksOf(markup.Attribute(n.Parent, "class"))&tabPanels != 0)
}
