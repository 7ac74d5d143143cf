package extract

import (
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawler/scheduler/weburl"
)

// preparation rewrites a tree into one that the converter handles without loss.
type preparation struct {
	base    *weburl.Base
	targets []string
	room    int // for more bytes of targets

	lineLength, lineSigns, lineWork int
}

// setting is what a node is within.
type setting struct {
	cell, code bool
	indents    int
}

// prepare reports whether the tree is fit to be converted.
func (p *preparation) prepare(n *html.Node, in setting) bool {
	if n.Type == html.TextNode {
		n.Data = printable(n.Data)
		return in.code || p.extendLine(n.Data)
	}
	if Separator(n.DataAtom) == '\n' {
		p.lineLength, p.lineSigns = 0, 0
	}
	if n.DataAtom == atom.Li || n.DataAtom == atom.Blockquote || n.DataAtom == atom.Ul || n.DataAtom == atom.Ol {
		// A list and its item make one indent.
		if in.indents++; in.indents > 2*maxIndents || in.cell {
			rename(n, atom.Div)
		}
	}
	if in.cell && (isHeading(n) || n.DataAtom == atom.Hr) {
		rename(n, atom.Div) // a cell can hold only lines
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
		in.code = true
	case atom.Ol:
		keep("start", strconv.Itoa(number(n, "start", 1e6)))
	case atom.Td, atom.Th:
		keep("colspan", strconv.Itoa(number(n, "colspan", maxSpan)))
		keep("rowspan", strconv.Itoa(number(n, "rowspan", maxSpan)))
		in.cell = true
	case atom.Table:
		if !fitsMarkdown(n) {
			dissolve(n)
		}
	case atom.Code, atom.Tt, atom.Kbd, atom.Samp, atom.Var:
		if in.cell && !in.code {
			escapeBars(n)
		}
		in.code = true
	case atom.Noscript, atom.Dt, atom.Dd, atom.Summary, atom.Figcaption:
		rename(n, atom.Div)
	}
	siblings := 0
	for child := range n.ChildNodes() {
		if siblings++; siblings > maxSiblings && Separator(child.DataAtom) == 0 && child.Type == html.ElementNode || !p.prepare(child, in) {
			return false
		}
	}
	n.Attr = kept
	return true
}

// extendLine reports whether the lines so far are within maxLineWork.
func (p *preparation) extendLine(text string) bool {
	p.lineWork -= p.lineLength * p.lineSigns
	for _, c := range []byte(text) {
		switch c {
		case '*', '_', '-', '+', '#', '=', '[', '!', '~', '`':
			p.lineSigns++
		}
	}
	p.lineLength += len(text)
	p.lineWork += p.lineLength * p.lineSigns
	return p.lineWork <= maxLineWork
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
