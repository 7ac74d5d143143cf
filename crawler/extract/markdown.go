package extract

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawler/scheduler/weburl"
)

// The converter copies what is below an element once for each level, and reads a run of like
// elements once for each of them. Past these limits a page becomes a block of plain text.
const (
	maxMarkdownWork = 256 << 20
	maxSiblings     = 20_000
)

// placeholder surrounds the number of a link's target. The converter would re-encode a real one's
// query, which can change its meaning, but passes on a URL with a control character as it is.
const placeholder = "\x01"

// Markdown returns the main content of an HTML page as GitHub Flavored Markdown with absolute
// links, and "" for other types.
func (d *Document) Markdown() string {
	if d.tree == nil {
		return ""
	}
	content := mainContent(d.tree.Get(0))
	p := preparation{base: d.scan().Base, room: maxOutput}
	if measure(content).work <= maxMarkdownWork && p.prepare(content, false) {
		if markdown, ok := convert(content); ok {
			return p.fillIn(markdown)
		}
	}
	return codeBlock(textOf(mainContent(d.tree.Get(0))))
}

func convert(content *html.Node) (markdown string, ok bool) {
	defer func() { ok = recover() == nil && ok }()
	c := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(),
		commonmark.NewCommonmarkPlugin(
			commonmark.WithLinkEmptyHrefBehavior(commonmark.LinkBehaviorSkip),
			commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip),
			commonmark.WithListEndComment(false),
		),
		strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(
			table.WithHeaderPromotion(true),
			table.WithNewlineBehavior(table.NewlineBehaviorPreserve),
			table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal),
		),
	))
	root := &html.Node{Type: html.DocumentNode}
	if content.Parent != nil {
		content.Parent.RemoveChild(content)
	}
	root.AppendChild(content)
	out, err := c.ConvertNode(root)
	return string(out), err == nil
}

func codeBlock(text string) string {
	if text == "" {
		return ""
	}
	// An indented block has no fence that the text could close.
	return "    " + strings.ReplaceAll(printable(text), "\n", "\n    ")
}

// preparation rewrites a tree into one that the converter handles without loss.
type preparation struct {
	base    *weburl.Base
	targets []string
	room    int // for more bytes of targets
}

// prepare reports whether the tree is fit to be converted.
func (p *preparation) prepare(n *html.Node, inCell bool) bool {
	if n.Type == html.TextNode {
		n.Data = printable(n.Data)
	}
	var kept []html.Attribute
	keep := func(name, value string) { kept = append(kept, html.Attribute{Key: name, Val: value}) }
	switch n.DataAtom {
	case atom.A:
		keep("href", p.target(attribute(n, "href")))
	case atom.Img:
		keep("src", p.target(attribute(n, "src")))
		keep("alt", altEscaper.Replace(oneLine(attribute(n, "alt"))))
	case atom.Pre:
		keep("class", "language-"+codeLanguage(n))
	case atom.Ol:
		keep("start", strconv.Itoa(number(n, "start", 1e6)))
	case atom.Td, atom.Th:
		keep("colspan", strconv.Itoa(number(n, "colspan", maxSpan)))
		keep("rowspan", strconv.Itoa(number(n, "rowspan", maxSpan)))
		inCell = true
	case atom.Table:
		if !fitsMarkdown(n) {
			dissolve(n)
		}
	case atom.Code, atom.Tt, atom.Kbd, atom.Samp, atom.Var:
		if inCell {
			escapeBars(n)
		}
	case atom.Noscript, atom.Dt, atom.Dd, atom.Summary, atom.Figcaption:
		rename(n, atom.Div)
	}
	if inCell && (isHeading(n) || slices.Contains([]atom.Atom{atom.Ul, atom.Ol, atom.Li, atom.Blockquote, atom.Hr}, n.DataAtom)) {
		rename(n, atom.Div) // a cell can hold only lines
	}
	siblings := 0
	for child := range n.ChildNodes() {
		if siblings++; siblings > maxSiblings && Separator(child.DataAtom) == 0 && child.Type == html.ElementNode || !p.prepare(child, inCell) {
			return false
		}
	}
	n.Attr = kept
	return true
}

// printable drops control characters, which include the converter's own markers.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' && r != '\n' && r != '\t' || r == '\uf002' {
			return -1
		}
		return r
	}, s)
}

var (
	altEscaper    = strings.NewReplacer("<", "&lt;", `\`, "&#92;", "|", "&#124;", "`", "&#96;")
	targetEscaper = strings.NewReplacer(" ", "%20", "(", `\(`, ")", `\)`, "<", "%3C", ">", "%3E", `\`, "%5C", "|", "%7C", "`", "%60")
	otherSchemes  = regexp.MustCompile(`^(?i:mailto|tel|ftp|irc|news):`)
)

// target returns a placeholder for where a reference leads, or "" if it is a script or data.
func (p *preparation) target(ref string) string {
	if ref = strings.TrimSpace(ref); ref == "" || p.room < 0 {
		return ""
	}
	target := ref
	if !otherSchemes.MatchString(ref) {
		u, err := p.base.Resolve([]byte(ref))
		if err != nil {
			return ""
		}
		target = string(u)
		if _, fragment, _ := strings.Cut(ref, "#"); fragment != "" {
			target += "#" + fragment
		}
	}
	p.room -= len(target)
	p.targets = append(p.targets, targetEscaper.Replace(oneLine(target)))
	return placeholder + strconv.Itoa(len(p.targets)-1) + placeholder
}

func (p *preparation) fillIn(markdown string) string {
	parts := strings.Split(markdown, placeholder)
	for i := 1; i < len(parts); i += 2 {
		if n, err := strconv.Atoi(parts[i]); err == nil && n >= 0 && n < len(p.targets) {
			parts[i] = p.targets[n]
		}
	}
	return strings.Join(parts, "")
}

var languageClass = regexp.MustCompile(`(?:^|\s)(?:language|lang|highlight-source|highlight)-([\w+#-]{1,32})(?:\s|$)`)

// codeLanguage looks on a block, on its code element and on the wrappers that highlighters add.
func codeLanguage(pre *html.Node) string {
	places := []*html.Node{pre.FirstChild, pre, pre.Parent}
	if pre.Parent != nil {
		places = append(places, pre.Parent.Parent)
	}
	for _, n := range places {
		if n == nil {
			continue
		}
		class := attribute(n, "class")
		if found := languageClass.FindStringSubmatch(class[:min(len(class), 256)]); found != nil && found[1] != "default" && found[1] != "none" {
			return found[1]
		}
	}
	return ""
}

func rename(n *html.Node, tag atom.Atom) { n.DataAtom, n.Data = tag, tag.String() }
