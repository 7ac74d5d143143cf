package extract

import (
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	maxSpan = 100 // rows or columns of one cell
	// maxPadding is how many places a table's grid may have for each of its cells.
	maxPadding = 8
)

// fitsMarkdown reports whether a table is a grid of short texts. Others lay out the page, hold
// what a Markdown cell cannot, or would be mostly padding.
func fitsMarkdown(table *html.Node) bool {
	if attribute(table, "role") == "presentation" {
		return false
	}
	var rows, cells, width, widest, spanned int
	headed := false
	for n := range table.Descendants() {
		switch n.DataAtom {
		case atom.Table, atom.Pre, atom.H1, atom.H2:
			return false
		case atom.Tr:
			rows, width = rows+1, 0
		case atom.Td, atom.Th:
			columns := number(n, "colspan", maxSpan)
			cells, width, spanned = cells+1, width+columns, spanned+columns*number(n, "rowspan", maxSpan)
			widest, headed = max(widest, width), headed || n.DataAtom == atom.Th
		}
	}
	return (headed || rows > 1 && widest > 1) && max(rows*widest, spanned) <= maxPadding*cells
}

// dissolve makes blocks of a table's rows and cells, but not of those of tables within it.
func dissolve(n *html.Node) {
	isCell := n.DataAtom == atom.Td || n.DataAtom == atom.Th || n.DataAtom == atom.Caption
	rename(n, atom.Div)
	for child := range n.ChildNodes() {
		if !isCell && child.Type == html.ElementNode {
			dissolve(child)
		}
	}
}

// escapeBars keeps a "|" in code from ending its cell. The converter does so only in other text.
func escapeBars(code *html.Node) {
	for n := range code.Descendants() {
		if n.Type == html.TextNode {
			n.Data = strings.ReplaceAll(n.Data, "|", `\|`)
		}
	}
}

// number returns an attribute that counts from 1, at most limit.
func number(n *html.Node, name string, limit int) int {
	value, _ := strconv.Atoi(attribute(n, name))
	return min(max(value, 1), limit)
}
