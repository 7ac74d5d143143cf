package extract

import (
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
)

// The converter copies what is below an element once for each level, reads a run of like elements
// once for each of them, and a line once for each sign in it. Past these limits a page becomes a
// block of plain text.
const (
	maxMarkdownWork = 256 << 20
	maxSiblings     = 20_000
	maxLineWork     = 1 << 30
)

// maxIndents is how deep lists and quotations go. Deeper ones are plain blocks.
const maxIndents = 10

// placeholder surrounds the number of a link's target. The converter would re-encode a real one's
// query, which can change its meaning, but passes on a URL with a control character as it is.
const placeholder = "\x01"

// Markdown returns the main content of an HTML page as GitHub Flavored Markdown with absolute
// links, and "" for other types.
func (d *Document) Markdown() string {
	if d.tree == nil {
		return ""
	}
	content := d.mainContent()
	p := preparation{base: d.scan().Base, room: maxOutput}
	if measure(content).work <= maxMarkdownWork && p.prepare(content, setting{}) {
		if markdown, ok := convert(content); ok && markdown != "" {
			return p.fillIn(markdown)
		}
	}
	return codeBlock(textOf(d.mainContent()))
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
	// The converter parts the paragraphs of a cell by four line breaks.
	return strings.ReplaceAll(string(out), "<br /><br /><br /><br />", "<br />"), err == nil
}

func codeBlock(text string) string {
	if text == "" {
		return ""
	}
	// An indented block has no fence that the text could close.
	return "    " + strings.ReplaceAll(printable(text), "\n", "\n    ")
}
