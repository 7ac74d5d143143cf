package markup

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// maxDepth is how many elements may be open. As in browsers, further ones become siblings.
const maxDepth = 512

// trait is a set of the ways in which the Standard treats an element.
type trait uint16

const (
	void    trait = 1 << iota // it has no content
	block                     // it ends a paragraph
	special                   // the end tag of an inline element does not close it
	scope                     // no end tag from within it reaches past it
	heading
	metadata   // before any content, it belongs to the head
	tablePart  // it stands only in a table
	formatting // its end tag counts also within a block that it holds
)

func is(tag atom.Atom, t trait) bool { return traitsOf(tag)&t != 0 }

func traitsOf(tag atom.Atom) trait {
	switch tag {
	case atom.Area, atom.Br, atom.Embed, atom.Frame, atom.Img, atom.Input, atom.Keygen, atom.Param, atom.Source, atom.Track,
		atom.Wbr:
		return void
	case atom.Base, atom.Link, atom.Meta:
		return void | metadata
	case atom.Col:
		return void | special | tablePart
	case atom.Hr:
		return void | block | special
	case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Center, atom.Dd, atom.Details, atom.Dialog, atom.Dir, atom.Div,
		atom.Dl, atom.Dt, atom.Fieldset, atom.Figcaption, atom.Figure, atom.Footer, atom.Form, atom.Header, atom.Hgroup, atom.Li,
		atom.Listing, atom.Main, atom.Menu, atom.Nav, atom.Ol, atom.P, atom.Pre, atom.Search, atom.Section, atom.Summary,
		atom.Ul, atom.Xmp:
		return block | special
	case atom.Table:
		return block | special | scope
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		return block | special | heading
	case atom.Button, atom.Select:
		return special
	case atom.Noscript:
		return special | metadata
	case atom.Applet, atom.Body, atom.Html, atom.Marquee, atom.Object:
		return special | scope
	case atom.Caption, atom.Td, atom.Th:
		return special | scope | tablePart
	case atom.Template:
		return special | scope | metadata
	case atom.Colgroup, atom.Tbody, atom.Tfoot, atom.Thead, atom.Tr:
		return special | tablePart
	case atom.Script, atom.Style, atom.Title:
		return metadata
	case atom.A, atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.Nobr, atom.S, atom.Small,
		atom.Strike, atom.Strong, atom.Tt, atom.U:
		return formatting
	}
	return 0
}

// builder puts texts and tags in their places.
type builder struct {
	root, head *html.Node
	open       []*html.Node // html, body, and what is open within that
	nodes      int
	steps      int
	slab       []html.Node
	segments   []*html.Node // see placeStreamed
}

func newBuilder() *builder {
	b := &builder{root: &html.Node{Type: html.DocumentNode}}
	top, body := b.element(atom.Html), b.element(atom.Body)
	b.head, b.open = b.element(atom.Head), []*html.Node{top, body}
	b.root.AppendChild(top)
	top.AppendChild(b.head)
	top.AppendChild(body)
	return b
}

func (b *builder) node(kind html.NodeType, data string) *html.Node {
	if len(b.slab) == 0 {
		b.slab = make([]html.Node, min(32+b.nodes, 256))
	}
	n := &b.slab[0]
	n.Type, n.Data, b.slab = kind, data, b.slab[1:]
	b.nodes++
	return n
}

func (b *builder) element(tag atom.Atom) *html.Node {
	n := b.node(html.ElementNode, tag.String())
	n.DataAtom = tag
	return n
}

func (b *builder) current() *html.Node { return b.open[len(b.open)-1] }

// inHead reports whether the page's content has yet to begin.
func (b *builder) inHead() bool { return len(b.open) == 2 && b.open[1].FirstChild == nil }

// betweenCells reports whether what comes next is in a table but in none of its cells.
func (b *builder) betweenCells() bool {
	tag := b.current().DataAtom
	return tag == atom.Table || tag == atom.Tr || tag == atom.Tbody || tag == atom.Thead || tag == atom.Tfoot || tag == atom.Colgroup
}

// add appends n to the open element. What strays between a table's cells goes before the table.
func (b *builder) add(n *html.Node) {
	if b.betweenCells() && !is(n.DataAtom, tablePart|metadata) {
		table := b.find(scope, atom.Table)
		if table > 0 {
			b.open[table].Parent.InsertBefore(n, b.open[table])
			return
		}
	}
	b.current().AppendChild(n)
}

func (b *builder) text(s string) {
	if s != "" && (!b.inHead() && !b.betweenCells() || seek(s, 0, &spaces, false) < len(s)) {
		b.add(b.node(html.TextNode, s))
	}
}

// comment keeps only those with which React marks a placeholder.
func (b *builder) comment(s string) {
	if len(s) <= 2 && strings.Contains(s, "$") {
		b.current().AppendChild(b.node(html.CommentNode, s))
	}
}

// find returns the index of the innermost open element with one of the tags, or 0 if one with the
// barrier's trait comes first.
func (b *builder) find(barrier trait, tags ...atom.Atom) int {
	for i := len(b.open) - 1; i > 1; i-- {
		b.steps++
		tag := b.open[i].DataAtom
		if slices.Contains(tags, tag) {
			return i
		}
		if is(tag, barrier) {
			break
		}
	}
	return 0
}

// closeFrom closes the open element that find returned, and all within it.
func (b *builder) closeFrom(i int) {
	if i > 0 {
		b.open = b.open[:i]
	}
}

// start adds an element and returns it, or nil if its tag means nothing here.
func (b *builder) start(tag atom.Atom, name string, attributes []html.Attribute, empty, selfClosing bool) *html.Node {
	switch {
	case tag == atom.Html && b.open[0].Attr == nil:
		b.open[0].Attr = attributes
	case tag == atom.Body && b.open[1].Attr == nil:
		b.closeFrom(b.find(0, atom.Noscript))
		b.open[1].Attr = attributes
	}
	if tag == atom.Html || tag == atom.Head || tag == atom.Body || is(tag, tablePart) && !b.enterTable(tag) {
		return nil
	}
	b.closeBefore(tag)
	n := b.node(html.ElementNode, name)
	n.DataAtom, n.Attr = tag, attributes
	if tag == atom.Svg || tag == atom.Math {
		n.Namespace = name
	} else if b.current().Data != "foreignobject" {
		n.Namespace = b.current().Namespace
	}
	if b.inHead() && is(tag, metadata) && tag != atom.Noscript {
		b.head.AppendChild(n)
	} else {
		b.add(n)
	}
	if isSegment(n) {
		b.segments = append(b.segments, n)
	}
	// A form around rows would take them out of their table.
	empty = empty || is(tag, void) || selfClosing && n.Namespace != "" || tag == atom.Form && b.betweenCells()
	if !empty && len(b.open) < maxDepth {
		b.open = append(b.open, n)
	}
	return n
}

// closeBefore closes the elements whose end a start tag implies.
func (b *builder) closeBefore(tag atom.Atom) {
	for b.current().Namespace != "" && b.current().Data != "foreignobject" && (is(tag, block) || tag == atom.Span || tag == atom.Img) {
		b.closeFrom(len(b.open) - 1)
	}
	if is(tag, block) {
		b.closeFrom(b.find(special, atom.P))
	}
	switch tag {
	case atom.Li, atom.Dd, atom.Dt:
		i := b.find(scope, atom.Li, atom.Dd, atom.Dt, atom.Ul, atom.Ol, atom.Dl, atom.Menu, atom.Blockquote, atom.Section, atom.Nav)
		open := b.open[i].DataAtom
		if open == tag || tag != atom.Li && (open == atom.Dd || open == atom.Dt) {
			b.closeFrom(i)
		}
	case atom.A, atom.Button:
		b.end(tag, tag.String())
	case atom.Option, atom.Optgroup:
		b.closeFrom(b.find(special, atom.Option))
	case atom.Rt, atom.Rp, atom.Rb:
		b.closeFrom(b.find(special, atom.Rt, atom.Rp, atom.Rb))
	case atom.Table:
		if b.betweenCells() {
			b.closeFrom(b.find(scope, atom.Table))
		}
	default:
		if is(tag, heading) && is(b.current().DataAtom, heading) {
			b.closeFrom(len(b.open) - 1)
		}
	}
}

// enterTable closes and opens elements until a part of a table can follow. It reports whether a
// table is open.
func (b *builder) enterTable(part atom.Atom) bool {
	parents := []atom.Atom{atom.Table, atom.Template, atom.Tbody, atom.Thead, atom.Tfoot, atom.Tr}
	cell := part == atom.Td || part == atom.Th
	switch {
	case part == atom.Tr:
		parents = parents[:5]
	case part == atom.Col:
		parents = append(parents[:2], atom.Colgroup)
	case !cell:
		parents = parents[:2]
	}
	parent := b.find(0, parents...)
	if parent == 0 {
		return false
	}
	b.closeFrom(parent + 1)
	imply := func(tag atom.Atom) {
		n := b.element(tag)
		b.current().AppendChild(n)
		b.open = append(b.open, n)
	}
	if b.current().DataAtom == atom.Table && (cell || part == atom.Tr) {
		imply(atom.Tbody)
	}
	if b.current().DataAtom == atom.Table && part == atom.Col {
		imply(atom.Colgroup)
	}
	if b.current().DataAtom != atom.Tr && cell {
		imply(atom.Tr)
	}
	return true
}

func (b *builder) end(tag atom.Atom, name string) {
	switch {
	case len(b.open) > 2 && b.current().Data == name:
		b.closeFrom(len(b.open) - 1)
	case tag == atom.Br:
		b.add(b.element(tag))
	case tag == atom.Table || tag == atom.Template || tag == atom.Noscript:
		b.closeFrom(b.find(0, tag))
	case is(tag, tablePart):
		i := b.find(0, tag, atom.Table)
		if b.open[i].DataAtom == tag {
			b.closeFrom(i)
		}
	case is(tag, heading):
		b.closeFrom(b.find(scope, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6))
	case tag == atom.P:
		i := b.find(special, tag)
		if i == 0 && !b.inHead() {
			b.add(b.element(tag))
		}
		b.closeFrom(i)
	case tag == atom.Li:
		i := b.find(scope, tag, atom.Ul, atom.Ol)
		if b.open[i].DataAtom == tag {
			b.closeFrom(i)
		}
	case tag == atom.Form || is(tag, formatting):
		// The blocks within it stay open.
		i := b.find(scope, tag)
		if i > 0 && b.find(special, tag) == 0 {
			b.open = slices.Delete(b.open, i, i+1)
		} else {
			b.closeFrom(i)
		}
	case is(tag, special):
		b.closeFrom(b.find(scope, tag))
	default:
		for i := len(b.open) - 1; !is(b.open[i].DataAtom, special); i-- {
			b.steps++
			if b.open[i].Data == name {
				b.closeFrom(i)
				break
			}
		}
	}
}

// Attribute returns the value of an element's attribute, or "".
func Attribute(n *html.Node, name string) string {
	for i := range n.Attr {
		if n.Attr[i].Key == name {
			return n.Attr[i].Val
		}
	}
	return ""
}

// Has reports whether an element has an attribute.
func Has(n *html.Node, name string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
}
