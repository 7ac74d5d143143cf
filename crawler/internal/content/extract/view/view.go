// Package view turns a page's tree into what a reader sees, and writes that as text or Markdown.
//
// Whatever a generator spells in its own way (a code block, a formula, a tab, a lazy image) gets one
// plain form here, so that both writers say the same thing.
package view

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawler/crawler/internal/content/extract/markup"
)

// maxDepth bounds recursion. Only streamed segments within one another can pass it.
const maxDepth = 2048

// Node is an element or a text. Code blocks, formulas, images and check boxes have no children.
type Node struct {
	Tag    atom.Atom  // zero for a text
	Text   string     // of a text, a code block or a check box; a formula's TeX; an image's address
	Source *html.Node // the element that it stands for; nil for a text
	Class  string

	Parent, First, Next *Node
	last                *Node

	Dropped bool // it is no part of the main content, and is not written
	Label   bool // it names the tab that follows
	Display bool // it is a formula on a line of its own
}

// Children yields the nodes directly within n, dropped or not.
func (n *Node) Children() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for child := n.First; child != nil && yield(child); child = child.Next {
		}
	}
}

// Attribute returns an attribute of the element that n stands for, or "".
func (n *Node) Attribute(name string) string {
	if n.Source == nil {
		return ""
	}
	return markup.Attribute(n.Source, name)
}

// Level returns a heading's level, and 0 for other nodes.
func (n *Node) Level() int {
	switch n.Tag {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		return int(n.Tag.String()[1] - '0')
	}
	return 0
}

// Of returns the view of some elements, less those in without.
func Of(elements []*html.Node, without map[*html.Node]bool) *Node {
	b := builder{without: without, labels: map[*html.Node]string{}, budget: 4 * markup.MaxNodes}
	root := &Node{Tag: atom.Div}
	for _, n := range elements {
		b.element(b.add(root, atom.Div, "", nil), n)
	}
	return root
}

type builder struct {
	without map[*html.Node]bool
	labels  map[*html.Node]string // of tab panels
	slab    []Node
	made    int
	budget  int // of nodes that searches may visit, since searches within one another repeat
	depth   int
	code    int    // inline code elements that are open
	image   string // the address of the image that was added last, if nothing has followed it
	tail    string // the text that was added last
}

func (b *builder) add(parent *Node, tag atom.Atom, text string, source *html.Node) *Node {
	if len(b.slab) == 0 {
		b.slab = make([]Node, min(32+b.made, 256))
	}
	n := &b.slab[0]
	b.slab, b.made = b.slab[1:], b.made+1
	n.Tag, n.Text, n.Source, n.Parent = tag, text, source, parent
	if parent.last == nil {
		parent.First = n
	} else {
		parent.last.Next = n
	}
	parent.last = n
	return n
}

func (b *builder) text(parent *Node, s string) {
	if !isBlank(s) {
		b.image, b.tail = "", s
	} else if parent.last == nil && Separator(parent.Tag) != 0 || parent.last != nil && Separator(parent.last.Tag) != 0 {
		return
	}
	b.add(parent, 0, s, nil)
}

func (b *builder) children(parent *Node, source *html.Node) {
	for n := source.FirstChild; n != nil; n = n.NextSibling {
		if n.Type == html.TextNode {
			b.text(parent, n.Data)
		} else if n.Type == html.ElementNode && b.depth < maxDepth {
			b.depth++
			b.element(parent, n)
			b.depth--
		}
	}
}

func (b *builder) element(parent *Node, n *html.Node) {
	tag, class := n.DataAtom, markup.Attribute(n, "class")
	marks := marksOf(class)
	if b.without[n] || b.formula(parent, n, marks) || b.isUnseen(n, marks, parent) || b.takeTabs(n, marks) {
		return
	}
	if b.labels[n] != "" {
		label := b.add(parent, atom.P, "", nil)
		label.Label = true
		b.text(b.add(label, atom.Strong, "", nil), b.labels[n])
	}
	if marks&codeEditor != 0 {
		b.codeBlock(parent, n, n)
		return
	}
	switch tag {
	case atom.Img:
		b.addImage(parent, n)
		return
	case atom.Input:
		b.checkBox(parent, n)
		return
	case atom.Pre, atom.Xmp, atom.Listing:
		if b.isPreformatted(n) {
			b.codeBlock(parent, n, n)
			return
		}
		tag = atom.Div
	case atom.Table:
		if b.codeTable(parent, n) {
			return
		}
	case atom.Code, atom.Tt, atom.Kbd, atom.Samp:
		if tag == atom.Code && b.isBlockOfCode(n) {
			b.codeBlock(parent, n, n)
			return
		}
		tag = atom.Code
		b.code++
		defer func() { b.code-- }()
	case atom.Sup, atom.Sub:
		b.script(parent, n)
		return
	case atom.Q:
		b.text(parent, "“")
		defer b.text(parent, "”")
	case atom.A:
		if parent.Level() > 0 && strings.HasPrefix(markup.Attribute(n, "href"), "#") { // the heading links to itself
			tag = atom.Span
		}
	case atom.B:
		tag = atom.Strong
	case atom.I, atom.Var:
		tag = atom.Em
	case atom.S, atom.Strike:
		tag = atom.Del
	case 0:
		tag = atom.Span
	}
	if b.code == 0 && b.standsApart(n, parent.last) {
		b.text(parent, " ")
	}
	element := b.add(parent, tag, "", n)
	element.Class = class
	b.children(element, n)
	if tag == atom.Table && !isDataTable(element) {
		dissolve(element)
	}
}

// isUnseen reports whether an element is no part of what a visitor reads. Hidden blocks are kept,
// as pages hide all tabs but one.
func (b *builder) isUnseen(n *html.Node, marks mark, parent *Node) bool {
	switch n.DataAtom {
	case atom.Head, atom.Title, atom.Meta, atom.Link, atom.Script, atom.Style, atom.Svg, atom.Iframe, atom.Noembed, atom.Noframes,
		atom.Select, atom.Datalist, atom.Textarea, atom.Video, atom.Audio, atom.Canvas, atom.Source, atom.Wbr, atom.Col, atom.Colgroup,
		atom.Rt, atom.Rp, atom.Rtc: // a reading would split the word that it stands over
		return true
	case atom.Template:
		return !markup.Has(n, "shadowrootmode")
	case atom.Dialog:
		return !markup.Has(n, "open")
	case atom.A: // the sign beside a heading that links to it
		if marks&permalink != 0 || parent.Level() > 0 && strings.Contains(markup.Attribute(n, "href"), "#") || strings.HasPrefix(markup.Attribute(n, "href"), "#") {
			sign := strings.Trim(b.start(n), " \u200b\ufe0e\ufe0f")
			if utf8.RuneCountInString(sign) == 1 && strings.Contains("¶#§🔗⚓↩∞\uf0c1", sign) || marks&permalink != 0 && sign == "" {
				return true
			}
		}
	case atom.Span:
		if marks&spoken != 0 && (parent.Tag == atom.A || parent.Tag == atom.Button) ||
			marks&languageLabel != 0 && n.NextSibling != nil && n.NextSibling.DataAtom == atom.Pre ||
			IsHidden(n) && len(b.start(n)) < startLength {
			return true
		}
	}
	return marks&control != 0 && len(b.start(n)) < startLength || marks&(gutter|numbersBeside) == gutter|numbersBeside && b.isNumbers(n)
}

// IsHidden reports whether an element's own attributes hide it.
func IsHidden(n *html.Node) bool {
	for i := range n.Attr {
		a := &n.Attr[i]
		if a.Key == "hidden" || a.Key == "style" && (strings.Contains(a.Val, "display:none") || strings.Contains(a.Val, "display: none")) {
			return true
		}
	}
	return false
}

// standsApart reports whether style sheets most likely part n from the element before it, though
// the markup has no space there: two links, two buttons, or a label and its value.
func (b *builder) standsApart(n *html.Node, before *Node) bool {
	if before == nil || before.Source == nil || before.Source != n.PrevSibling || before.First == nil || Separator(n.DataAtom) != 0 || Separator(before.Tag) != 0 {
		return false
	}
	left, _ := utf8.DecodeLastRuneInString(b.tail)
	right, _ := utf8.DecodeRuneInString(b.start(n))
	switch {
	case left == ' ' || left >= 0x2e80 || right >= 0x2e80:
		return false
	case n.DataAtom == atom.Button || n.DataAtom == atom.Label || before.Tag == atom.Button || before.Tag == atom.Label:
		return true
	case n.DataAtom == atom.A && before.Tag == atom.A:
		return markup.Attribute(n, "href") != before.Attribute("href")
	}
	styled := before.Class != "" && before.Class != markup.Attribute(n, "class")
	return styled && (unicode.IsLower(left) || unicode.IsDigit(left)) && unicode.IsUpper(right)
}

// within yields the nodes below n in the page's order, while the budget lasts.
func (b *builder) within(n *html.Node) iter.Seq[*html.Node] {
	return func(yield func(*html.Node) bool) {
		for at := n.FirstChild; at != nil && b.budget > 0 && yield(at); b.budget-- {
			if at.FirstChild != nil && at.DataAtom != atom.Script && at.DataAtom != atom.Style && at.DataAtom != atom.Svg {
				at = at.FirstChild
				continue
			}
			for at != n && at.NextSibling == nil {
				at = at.Parent
			}
			if at == n {
				return
			}
			at = at.NextSibling
		}
	}
}

const startLength = 80

// start returns an element's text on one line, or the first startLength bytes or more of it.
func (b *builder) start(n *html.Node) string {
	text := ""
	for below := range b.within(n) {
		if below.Type != html.TextNode || text == "" && isBlank(below.Data) {
			continue
		}
		b.budget -= len(below.Data) / 64
		if isBlank(below.Data) {
			text = strings.TrimSuffix(text, " ") + " "
		} else {
			text += below.Data
		}
		if len(strings.TrimSpace(text)) >= startLength {
			break
		}
	}
	return strings.TrimSpace(text)
}

func isBlank(s string) bool {
	for i := range len(s) {
		if s[i] > ' ' {
			return false
		}
	}
	return true
}
