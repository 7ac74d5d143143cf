package extract

import (
	"slices"
	"strconv"

	readability "codeberg.org/readeck/go-readability/v2"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Readability's time grows faster than a page. Past these it is not asked, and all is kept.
const (
	maxReadableNodes = 10_000
	maxReadableWork  = 8 << 20
)

// findArticle returns the least element of page that holds all that readability keeps.
func findArticle(page *html.Node) (article *html.Node) {
	if b := measure(page); b.nodes > maxReadableNodes || b.work > maxReadableWork || !canNarrow(page, b) {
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
		n.Attr = slices.Concat([]html.Attribute{{Key: mark, Val: strconv.Itoa(i)}}, n.Attr)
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

// canNarrow reports whether an element that leaves out some of the page holds enough of it. If
// none does, widen ends at the whole whatever readability says, and that need not be asked.
func canNarrow(page *html.Node, all bulk) bool {
	for n := page; ; {
		var inner *html.Node
		children := 0
		for child := range n.ChildNodes() {
			b := measure(child)
			if child.Type == html.ElementNode && b.enoughOf(all) {
				inner = child
			}
			if child.Type == html.ElementNode || b.text > 0 {
				children++
			}
		}
		if n = inner; inner == nil || children > 1 {
			return inner != nil
		}
	}
}

// enoughOf reports whether b has every landmark of a page and most of its prose.
func (b bulk) enoughOf(page bulk) bool {
	return b.landmarks == page.landmarks && 3*b.prose >= 2*page.prose
}

// widen returns the least element around article that has enough of the page, and is not one
// section among others.
func widen(article, page *html.Node) *html.Node {
	all := measure(page)
	for ; article != page; article = article.Parent {
		if measure(article).enoughOf(all) && !isPart(article) {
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
