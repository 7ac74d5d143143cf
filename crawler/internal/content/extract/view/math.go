package view

import (
	"cmp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawler/crawler/internal/content/extract/markup"
)

// formula adds the TeX of n if it is a formula, and reports whether it is.
func (b *builder) formula(parent *Node, n *html.Node, marks mark) bool {
	tex, display := "", marks&displayed != 0
	switch {
	case isTeXScript(n):
		tex, display = PlainText(n), strings.Contains(markup.Attribute(n, "type"), "display")
	case n.DataAtom == atom.Math:
		tex, display = b.texOf(n), markup.Attribute(n, "display") == "block"
	case marks&typeset != 0 || n.Data == "mjx-container":
		if isTeXScript(n.NextSibling) { // MathJax 2 leaves the source after what it made of it
			return true
		}
		for below := range b.within(n) {
			if below.DataAtom == atom.Math {
				tex, display = b.texOf(below), display || markup.Attribute(below, "display") == "block"
				break
			}
			tex = cmp.Or(tex, markup.Attribute(below, "alt"), markup.Attribute(below, "data-latex"))
		}
	case marks&texSource != 0 && n.DataAtom == atom.Img:
		tex = markup.Attribute(n, "alt")
	case marks&texSource != 0 && strings.IndexAny(b.start(n), `\$`) == 0: // left for a script to typeset
		source := strings.TrimSpace(PlainText(n))
		b.budget -= len(source)
		for _, pair := range [][2]string{{`\[`, `\]`}, {"$$", "$$"}, {`\(`, `\)`}, {"$", "$"}} {
			inner, opened := strings.CutPrefix(source, pair[0])
			inner, closed := strings.CutSuffix(inner, pair[1])
			if opened && closed && tex == "" {
				tex, display = inner, pair[0] == `\[` || pair[0] == "$$"
			}
		}
		if strings.HasPrefix(source, `\begin{`) {
			tex, display = source, true
		}
	}
	if tex == "" {
		return false
	}
	tex = OneLine(tex)
	inner, styled := strings.CutPrefix(tex, `{\displaystyle `) // as MediaWiki wraps every formula
	if styled {
		tex = strings.TrimSpace(strings.TrimSuffix(inner, "}"))
	}
	if tex != "" {
		b.add(parent, atom.Math, tex, n).Display = display
	}
	return true
}

func isTeXScript(n *html.Node) bool {
	return n != nil && n.DataAtom == atom.Script && strings.HasPrefix(markup.Attribute(n, "type"), "math/tex")
}

// texOf returns the source that a math element carries, or else translates its MathML.
func (b *builder) texOf(math *html.Node) string {
	for n := range b.within(math) {
		if n.Data == "annotation" && strings.Contains(strings.ToLower(markup.Attribute(n, "encoding")), "tex") {
			return PlainText(n)
		}
	}
	if markup.Attribute(math, "alttext") != "" {
		return markup.Attribute(math, "alttext")
	}
	var tex strings.Builder
	translate(&tex, math)
	return tex.String()
}

// texForms says what stands before, between and after the children of a MathML element. The last
// but one repeats.
var texForms = map[string][]string{
	"mfrac": {`\frac{`, "}{", "}"}, "msqrt": {`\sqrt{`, "", "}"}, "mroot": {"{", "}^{1/{", "}}"}, "mtext": {`\text{`, "", "}"},
	"msup": {"{", "}^{", "}"}, "msub": {"{", "}_{", "}"}, "msubsup": {"{", "}_{", "}^{", "}"},
	"mover": {"{", "}^{", "}"}, "munder": {"{", "}_{", "}"}, "munderover": {"{", "}_{", "}^{", "}"},
	"mfenced": {"(", ",", ")"}, "mtable": {`\begin{matrix}`, ` \\ `, `\end{matrix}`}, "mtr": {"", " & ", ""},
}

var texEscaper = strings.NewReplacer("{", `\{`, "}", `\}`, "%", `\%`, "#", `\#`, "&", `\&`, "$", `\$`, "_", `\_`, `\`, `\backslash `,
	"\u2061", " ", "\u2062", "", "\u2063", "")

func translate(tex *strings.Builder, n *html.Node) {
	if n.Type == html.TextNode {
		tex.WriteString(texEscaper.Replace(n.Data))
		return
	}
	var parts []*html.Node
	for child := range n.ChildNodes() {
		if child.Type == html.TextNode && !isBlank(child.Data) || child.Type == html.ElementNode && !strings.HasPrefix(child.Data, "annotation") && child.Data != "mphantom" {
			parts = append(parts, child)
		}
	}
	form := texForms[n.Data]
	if form == nil {
		form = []string{"", "", ""}
	}
	// A base of one symbol needs no braces: x^{2}.
	bare := form[0] == "{" && len(parts) > 1 && parts[0].FirstChild != nil && parts[0].FirstChild == parts[0].LastChild && parts[0].FirstChild.Type == html.TextNode
	for i, part := range parts {
		before := form[min(i, len(form)-2)]
		if bare && i < 2 {
			before = before[1:]
		}
		tex.WriteString(before)
		translate(tex, part)
	}
	if len(parts) > 0 {
		tex.WriteString(form[len(form)-1])
	}
}
