package view

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawler/crawler/internal/content/extract/markup"
)

// codeBlock adds the code within some elements, without its line numbers.
func (b *builder) codeBlock(parent *Node, source *html.Node, parts ...*html.Node) {
	w := codeWriter{builder: b}
	for _, part := range parts {
		w.element(part, part != source, false)
	}
	code := strings.TrimRight(strings.TrimLeft(printable(strings.ReplaceAll(string(w.out), "\u00a0", " ")), "\n"), " \t\n")
	if code != "" {
		b.add(parent, atom.Pre, code, source).Class = markup.Attribute(source, "class")
		b.image = ""
	}
}

// isPreformatted reports whether a pre element holds code, and not other code blocks.
func (b *builder) isPreformatted(pre *html.Node) bool {
	for n := range b.within(pre) {
		if n.DataAtom == atom.Table {
			break
		}
		if n.DataAtom == atom.Pre {
			return false
		}
	}
	return true
}

// isBlockOfCode reports whether a code element outside any pre stands alone and has several lines.
func (b *builder) isBlockOfCode(code *html.Node) bool {
	alone := func(n *html.Node) bool { return n == nil || n.Type == html.TextNode && isBlank(n.Data) }
	if code.Parent.DataAtom != atom.Div && code.Parent.DataAtom != atom.Figure || !alone(code.PrevSibling) || !alone(code.NextSibling) {
		return false
	}
	for n := range b.within(code) {
		if n.Type == html.TextNode && strings.Contains(strings.TrimSpace(n.Data), "\n") || n.DataAtom == atom.Br || n.Type == html.ElementNode && isLine(n) {
			return true
		}
	}
	return false
}

// codeTable adds a table that has line numbers in one column and code in another as a code block,
// and reports whether it is one.
func (b *builder) codeTable(parent *Node, table *html.Node) bool {
	var titles, cells []*html.Node
	for section := range table.ChildNodes() {
		for row := range section.ChildNodes() {
			first, last := row.FirstChild, row.LastChild
			switch {
			case section.DataAtom == atom.Caption || first == nil:
			case first == last && first.DataAtom == atom.Th:
				titles = append(titles, first)
			case first != last && b.isNumbers(first) && b.holdsCode(first, last, row.PrevSibling == nil && row.NextSibling == nil):
				cells = append(cells, last)
			default:
				return false
			}
		}
		if section.DataAtom == atom.Caption {
			titles = append(titles, section)
		}
	}
	if len(cells) == 0 {
		return false
	}
	for _, title := range titles {
		b.children(b.add(parent, atom.P, "", title), title)
	}
	b.codeBlock(parent, table, cells...)
	return true
}

func (b *builder) holdsCode(numbers, cell *html.Node, onlyRow bool) bool {
	marks := marksOf(markup.Attribute(cell, "class"))
	if marksOf(markup.Attribute(numbers, "class"))&gutter != 0 && (marks&(codeCell|codeLine) != 0 || b.start(numbers) != "") || markup.Has(numbers, "data-line-number") {
		return true
	}
	for n := range b.within(cell) {
		if n.DataAtom == atom.Pre {
			return onlyRow && b.start(numbers) != ""
		}
	}
	return false
}

// isNumbers reports whether an element holds nothing but numbers, as a gutter does.
func (b *builder) isNumbers(n *html.Node) bool {
	for below := range b.within(n) {
		if below.Type == html.TextNode && strings.Trim(below.Data, "0123456789.:| \t\n\u00a0") != "" || below.DataAtom == atom.Img {
			return false
		}
	}
	return b.budget > 0
}

func isLine(n *html.Node) bool {
	return n.DataAtom != atom.Br && Separator(n.DataAtom) == '\n' || marksOf(markup.Attribute(n, "class"))&codeLine != 0 || markup.Has(n, "data-line")
}

// codeWriter joins lines, whether line feeds, br elements, an element for each, or several of these
// part them.
type codeWriter struct {
	*builder
	out    []byte
	number int  // of the last line whose number had no telling name
	ended  bool // a line's element has closed, and its line feed is yet to be written
}

func (w *codeWriter) write(s string) {
	if w.ended && s[0] != '\n' {
		w.out = append(w.out, '\n')
	}
	w.out, w.ended = append(w.out, s...), false
}

func (w *codeWriter) element(n *html.Node, line, verbatim bool) {
	if line && (w.ended || Separator(n.DataAtom) == '\n' && len(w.out) > 0 && !bytes.HasSuffix(w.out, []byte("\n"))) {
		w.write("\n")
	}
	start := len(w.out)
	verbatim = verbatim || n.DataAtom == atom.Pre
	for child := range n.ChildNodes() {
		switch {
		case child.Type == html.TextNode:
			if child.Data != "" && (verbatim || !isIndentOfMarkup(child)) {
				w.write(child.Data)
			}
		case child.DataAtom == atom.Br:
			w.write("\n")
		case child.Type == html.ElementNode && !w.isBesideCode(child) && !w.takeNumber(child):
			w.element(child, isLine(child), verbatim)
		}
	}
	w.ended = w.ended || line && !bytes.HasSuffix(w.out[start:], []byte("\n"))
}

// isIndentOfMarkup reports whether a text is only the space between blocks.
func isIndentOfMarkup(text *html.Node) bool {
	isBlock := func(n *html.Node) bool { return n != nil && n.DataAtom != atom.Br && Separator(n.DataAtom) != 0 }
	return isBlank(text.Data) && (isBlock(text.PrevSibling) || isBlock(text.NextSibling))
}

// takeNumber reports whether n is the next line's number by its place: a line is two elements, the
// first of which holds just that number, and the second is no single token.
func (w *codeWriter) takeNumber(n *html.Node) bool {
	code := n.NextSibling
	if n.PrevSibling != nil || code == nil || code.NextSibling != nil || code.Type != html.ElementNode || w.start(n) != strconv.Itoa(w.number+1) {
		return false
	}
	if w.number == 0 && Separator(code.DataAtom) == 0 && (code.FirstChild == nil || code.FirstChild.Type == html.TextNode && code.FirstChild == code.LastChild) {
		return false
	}
	w.number++
	return true
}

func (w *codeWriter) isBesideCode(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Button, atom.Script, atom.Style, atom.Svg, atom.Template:
		return true
	case atom.Code:
		return false
	}
	class, style := markup.Attribute(n, "class"), markup.Attribute(n, "style")
	marks := marksOf(class)
	// Without classes, Chroma and Shiki make numbers unselectable, and Pygments pads them.
	numbers := marks&gutter != 0 || strings.Contains(style, "user-select") || strings.Contains(style, "padding-right: 5px") ||
		strings.Contains(class, "ine-number") || strings.Contains(class, "ineNumber")
	return w.without[n] || marks&control != 0 || numbers && w.isNumbers(n)
}

var languageClass = regexp.MustCompile(`(?:^|\s)(?:language-|lang-|highlight-source-|highlight-|brush: ?|sourceCode |mw-highlight-lang-)([\w+#-]{1,32})(?:[\s;]|$)`)
var languageName = regexp.MustCompile(`^[\w+#-]{1,32}$`)

// language looks on a code block, on the elements that it starts with, and on its wrappers.
func language(block *html.Node) string {
	places := []*html.Node{block}
	for n := block.LastChild; n != nil && n.DataAtom != atom.Span && len(places) < 8; n = n.LastChild {
		places = append(places, n)
	}
	for n, i := block.Parent, 0; n != nil && i < 3; n, i = n.Parent, i+1 {
		places = append(places, n)
	}
	for _, n := range places {
		if n.DataAtom == atom.Body {
			break
		}
		class := markup.Attribute(n, "class")
		names := []string{markup.Attribute(n, "data-lang"), markup.Attribute(n, "data-language"), markup.Attribute(n, "data-tagsearch-lang")}
		found := languageClass.FindStringSubmatch(class[:min(len(class), 256)])
		if found != nil {
			names = append(names, found[1])
		}
		for _, name := range names {
			if name != "" && name != "default" && name != "none" && languageName.MatchString(name) {
				return strings.ToLower(name)
			}
		}
	}
	return ""
}
