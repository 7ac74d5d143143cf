package extract

import (
	"slices"
	"strconv"
	"strings"

	readability "codeberg.org/readeck/go-readability/v2"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// mainContent returns a copy of the part of a page that is about its subject.
//
// A page that marks that part is believed. Otherwise readability says where it lies, but not what
// to drop within it: it is made for news, and takes reference lists, short sections and code
// comments for clutter.
func mainContent(root *html.Node) *html.Node {
	page := copyOf(root, isUnseen)
	content := markedMain(page)
	if content != nil {
		return copyOf(content, isNavigation)
	}
	content = copyOf(page, func(n *html.Node) bool { return isNavigation(n) || isSurrounding(n) })
	if measure(content).text == 0 {
		return page // a page of nothing but navigation is about that
	}
	return widen(findArticle(content), content)
}

// copyOf copies a tree without its comments and the elements that drop names.
func copyOf(n *html.Node, drop func(*html.Node) bool) *html.Node {
	clone := &html.Node{Type: n.Type, DataAtom: n.DataAtom, Data: n.Data, Attr: slices.Clone(n.Attr)}
	var run []string // of texts that have become neighbours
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

// markedMain returns the element that the page calls main, or the fullest of them.
func markedMain(page *html.Node) (main *html.Node) {
	most := 0
	var search func(*html.Node)
	search = func(n *html.Node) {
		if n.DataAtom != atom.Main && attribute(n, "role") != "main" {
			for child := range n.ChildNodes() {
				search(child)
			}
		} else if text := measure(n).text; text > most {
			main, most = n, text
		}
	}
	search(page)
	return main
}

// bulk is how much a tree holds.
type bulk struct {
	text      int // bytes, less the white space around each text
	prose     int // of those, outside links
	landmarks int // top headings, code blocks and table headers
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
	case atom.H1, atom.Pre, atom.Th:
		b.landmarks++
	}
	b.work += b.text + 16*b.nodes
	return b
}

// Readability's time grows faster than a page. Past these it is not asked, and all is kept.
const (
	maxReadableNodes = 10_000
	maxReadableWork  = 8 << 20
)

// findArticle returns the least element of page that holds all that readability keeps.
func findArticle(page *html.Node) (article *html.Node) {
	if b := measure(page); b.nodes > maxReadableNodes || b.work > maxReadableWork {
		return page
	}
	defer func() {
		if recover() != nil {
			article = page
		}
	}()
	const mark = "data-original-node"
	originals := slices.Collect(page.Descendants())
	marked, i := copyOf(page, func(*html.Node) bool { return false }), 0
	for n := range marked.Descendants() {
		n.Attr = slices.Insert(n.Attr, 0, html.Attribute{Key: mark, Val: strconv.Itoa(i)})
		i++
	}
	parser := readability.NewParser()
	kept, err := parser.ParseAndMutate(marked, nil)
	if err != nil || kept.Node == nil {
		return page
	}
	var found []int
	for n := range kept.Node.Descendants() {
		if i, err := strconv.Atoi(attribute(n, mark)); err == nil && n.Type == html.ElementNode {
			found = append(found, i)
		}
	}
	if len(found) == 0 {
		return page
	}
	first, last := originals[slices.Min(found)], originals[slices.Max(found)]
	aboveLast := slices.AppendSeq([]*html.Node{last}, last.Ancestors())
	for article = first; !slices.Contains(aboveLast, article); {
		article = article.Parent
	}
	return article
}

// widen returns the least element around article that has every landmark of the page and most of
// its prose, and is not one section among others.
func widen(article, page *html.Node) *html.Node {
	all := measure(page)
	for ; article != page; article = article.Parent {
		if b := measure(article); b.landmarks == all.landmarks && 3*b.prose >= 2*all.prose && !isPart(article) {
			break
		}
	}
	return article
}

// isPart reports whether n, or a wrapper of it, is beside a heading or another of its kind.
func isPart(n *html.Node) bool {
	for ; n.Parent != nil; n = n.Parent {
		alone := true
		for sibling := range n.Parent.ChildNodes() {
			if sibling == n || measure(sibling).text == 0 {
				continue
			}
			alone = false
			class := attribute(n, "class")
			if isHeading(sibling) || sibling.DataAtom == n.DataAtom && attribute(sibling, "class") == class && (class != "" || n.DataAtom != atom.Div) {
				return true
			}
		}
		if !alone {
			break
		}
	}
	return false
}

func isHeading(n *html.Node) bool {
	return slices.Contains([]atom.Atom{atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6}, n.DataAtom)
}
