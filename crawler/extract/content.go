package extract

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// mainContent returns a copy of the part of a page that is about its subject.
//
// A page that marks that part is believed. Otherwise readability says where it lies, but not what
// to drop within it: it is made for news, and takes reference lists, short sections and code
// comments for clutter.
func (d *Document) mainContent() *html.Node {
	if main := markedMain(d.tree.Get(0)); main != nil {
		return main
	}
	page := copyOf(d.tree.Get(0), isUnseen)
	page.Type = html.ElementNode
	rename(page, atom.Div)
	markHeadline(page, d.Metadata().Title)
	content := copyOf(page, func(n *html.Node) bool { return isNavigation(n) || isSurrounding(n) })
	if measure(content).text == 0 {
		return page // a page of nothing but navigation is about that
	}
	return widen(findArticle(content), content)
}

// copyOf copies a tree without its comments and the elements that drop names. The copies share
// their attributes with the originals, so those are replaced and never edited.
func copyOf(n *html.Node, drop func(*html.Node) bool) *html.Node {
	clone := &html.Node{Type: n.Type, DataAtom: n.DataAtom, Data: n.Data, Attr: slices.Clip(n.Attr)}
	run := make([]string, 0, 4) // of texts that have become neighbours
	endRun := func() {
		if len(run) > 0 {
			clone.AppendChild(&html.Node{Type: html.TextNode, Data: strings.Join(run, "")})
			run = run[:0]
		}
	}
	for child := range n.ChildNodes() {
		switch {
		case child.Type == html.TextNode:
			run = append(run, child.Data)
		case child.Type == html.ElementNode && !drop(child):
			endRun()
			clone.AppendChild(copyOf(child, drop))
		}
	}
	endRun()
	return clone
}

// isUnseen reports whether an element is no part of what a visitor reads. Hidden elements are
// kept, as documentation hides all tabs but one.
func isUnseen(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Head, atom.Title, atom.Meta, atom.Link, atom.Script, atom.Style, atom.Template, atom.Svg, atom.Iframe,
		atom.Noembed, atom.Noframes, atom.Input, atom.Select, atom.Textarea, atom.Dialog:
		return true
	case atom.A: // the sign beside a heading that links to it
		sign := n.FirstChild
		return strings.HasPrefix(attribute(n, "href"), "#") &&
			(sign == nil || sign == n.LastChild && slices.Contains([]string{"¶", "#", "§", "🔗", "\u200b"}, strings.TrimSpace(sign.Data)))
	}
	return false
}

func isNavigation(n *html.Node) bool {
	role := attribute(n, "role")
	return n.DataAtom == atom.Nav || role == "navigation" || role == "search"
}

// isSurrounding reports whether an element frames all pages of a site.
func isSurrounding(n *html.Node) bool {
	switch attribute(n, "role") {
	case "banner", "contentinfo":
		return true
	}
	if n.DataAtom == atom.Header || n.DataAtom == atom.Footer {
		for parent := range n.Ancestors() {
			if parent.DataAtom == atom.Article || parent.DataAtom == atom.Section {
				return false
			}
		}
		return measure(n).landmarks == 0
	}
	// DocBook and Publican, whose pages are older than the nav element.
	class, _, _ := strings.Cut(attribute(n, "class"), " ")
	return class == "navheader" || class == "navfooter" || class == "docnav"
}

// markedMain returns a copy of the element that the page calls main, or of the fullest of them,
// without its navigation.
func markedMain(root *html.Node) (main *html.Node) {
	most := 0
	var search func(*html.Node)
	search = func(parent *html.Node) {
		for n := range parent.ChildNodes() {
			switch {
			case n.Type != html.ElementNode || isUnseen(n):
			case n.DataAtom != atom.Main && attribute(n, "role") != "main":
				search(n)
			default:
				content := copyOf(n, func(n *html.Node) bool { return isUnseen(n) || isNavigation(n) })
				if text := measure(content).text; text > most {
					main, most = content, text
				}
			}
		}
	}
	search(root)
	return main
}

const headlineClass = "\x00headline" // no page can spell it

// markHeadline marks the longest heading that the title repeats, or else the first of the highest.
func markHeadline(page *html.Node, title string) {
	var headline *html.Node
	longest := 0
	var search func(*html.Node)
	search = func(n *html.Node) {
		if !isHeading(n) {
			for child := range n.ChildNodes() {
				search(child)
			}
		} else if text := oneLine(textOf(n)); len(text) > longest && strings.Contains(title, text) {
			headline, longest = n, len(text)
		} else if longest == 0 && (headline == nil || n.Data < headline.Data) {
			headline = n
		}
	}
	if search(page); headline != nil {
		headline.Attr = []html.Attribute{{Key: "class", Val: headlineClass}}
	}
}

// bulk is how much a tree holds.
type bulk struct {
	text      int // bytes, less the white space around each text
	prose     int // of those, outside links
	landmarks int // the headline, code blocks, table headers and tables of contents
	nodes     int
	work      int // of an algorithm that reads all that is below each element
}

func measure(n *html.Node) bulk {
	b := bulk{nodes: 1}
	if n.Type == html.TextNode {
		b.text = len(strings.TrimSpace(n.Data))
		b.prose = b.text
	}
	for child := range n.ChildNodes() {
		c := measure(child)
		b = bulk{b.text + c.text, b.prose + c.prose, b.landmarks + c.landmarks, b.nodes + c.nodes, b.work + c.work}
	}
	switch n.DataAtom {
	case atom.A:
		b.prose = 0
	case atom.Pre, atom.Th:
		b.landmarks++
	default:
		if class := attribute(n, "class"); class == headlineClass || class == "toc" {
			b.landmarks++
		}
	}
	b.work += b.text + 16*b.nodes
	return b
}
