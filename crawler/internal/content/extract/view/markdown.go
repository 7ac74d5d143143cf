package view

import (
	"strconv"
	"strings"

	"golang.org/x/net/html/atom"
)

const (
	// maxIndents is how deep lists and quotations go. Deeper ones are plain blocks.
	maxIndents = 10
	// maxIndented is the size past which blocks are not indented, as that would multiply their size.
	maxIndented = 32 << 20
)

// Markdown returns n less what is dropped as GitHub Flavored Markdown. resolve returns where a
// reference leads, or "" to leave it out.
func Markdown(n *Node, resolve func(ref string) string) string {
	w := markdownWriter{resolve: resolve}
	w.node(n)
	w.paragraph()
	return string(w.out)
}

type markdownWriter struct {
	resolve func(string) string
	out     []byte
	indents []indent
	started int  // how many of the indents have had their first line
	inItem  bool // the last block was the first of a list item
	flat    int  // open cells and headings, in which a block is only a line

	runs  []run // of the paragraph so far
	style style
	link  string // the reference of the open link
}

// indent is what a list item or a quotation puts before its first line, and before the others.
type indent struct {
	first, rest string
	tight       bool // it may follow the line before it without an empty one
}

func (w *markdownWriter) children(n *Node) {
	for child := n.First; child != nil; child = child.Next {
		w.node(child)
	}
}

func (w *markdownWriter) node(n *Node) {
	isBlock := Separator(n.Tag) != 0 && n.Tag != atom.Br || n.Display
	if isBlock {
		w.paragraph()
	}
	switch {
	case n.Dropped:
	case !isBlock || w.flat > 0:
		w.inline(n)
	case n.Display:
		w.block("$$\n" + escapeLineStart(escapeTeX(n.Text)) + "\n$$")
	case n.Tag == atom.Pre:
		fence := strings.Repeat("`", max(3, longestRun(n.Text, '`')+1))
		w.block(fence + language(n.Source) + "\n" + n.Text + "\n" + fence)
	case n.Tag == atom.Hr:
		w.block("* * *")
	case n.Tag == atom.Table:
		w.table(n)
	case n.Level() > 0:
		w.heading(n)
	case n.Tag == atom.Blockquote:
		w.indented(n, indent{first: "> ", rest: "> "})
	case n.Tag == atom.Ul || n.Tag == atom.Ol || n.Tag == atom.Menu:
		w.list(n)
	default:
		w.children(n)
	}
	if isBlock {
		w.paragraph()
	}
}

func (w *markdownWriter) heading(n *Node) {
	var held contents
	held.add(n)
	if held.code || held.tables { // its end tag is missing
		w.children(n)
		return
	}
	w.flat++
	w.children(n)
	w.flat--
	line := strings.ReplaceAll(w.takeLine(), "\n", " ")
	if strings.HasSuffix(strings.TrimRight(line, "#"), " ") || line != "" && strings.Trim(line, "#") == "" {
		line = line[:len(line)-1] + `\#`
	}
	if line != "" {
		w.block(strings.Repeat("#", n.Level()) + " " + line)
	}
}

func (w *markdownWriter) list(list *Node) {
	number, written := 1, len(w.out)
	for item := range list.Children() {
		if item.Tag != atom.Li {
			w.node(item)
			continue
		}
		marker := "- "
		if list.Tag == atom.Ol {
			given := item.Attribute("value")
			if given == "" && len(w.out) == written && number == 1 {
				given = list.Attribute("start")
			}
			value, err := strconv.Atoi(given)
			if err == nil && value >= 0 && value < 1e8 {
				number = value
			}
			marker = strconv.Itoa(number) + ". "
		}
		// A list that starts with another number than 1 cannot interrupt a paragraph.
		tight := len(w.out) > written || len(w.indents) > 0 && number == 1
		w.paragraph()
		w.indented(item, indent{marker, strings.Repeat(" ", len(marker)), tight})
		number++
	}
}

func (w *markdownWriter) indented(n *Node, by indent) {
	outer := len(w.indents)
	if outer < maxIndents {
		w.indents = append(w.indents, by)
	}
	w.children(n)
	w.paragraph()
	w.indents, w.started = w.indents[:outer], min(w.started, outer)
}

// paragraph ends the paragraph, if there is one. Within a cell or a heading it only ends a line.
func (w *markdownWriter) paragraph() {
	switch {
	case len(w.runs) == 0:
	case w.flat > 0:
		w.lineBreak()
	default:
		lines := strings.Split(w.takeLine(), "\n")
		for i, line := range lines {
			lines[i] = escapeLineStart(line)
		}
		// Two line breaks part paragraphs.
		for part := range strings.SplitSeq(strings.Join(lines, "\n"), "\n\n") {
			w.block(strings.ReplaceAll(strings.Trim(part, "\n"), "\n", "  \n"))
		}
	}
}

// block writes lines after an empty one, within the open lists and quotations.
func (w *markdownWriter) block(lines string) {
	if lines == "" {
		return
	}
	opens := w.started < len(w.indents)
	if len(w.out) > 0 && (!opens || !w.inItem || !w.indents[w.started].tight) {
		w.line("", w.indents[:w.started])
	}
	w.inItem = opens && w.indents[len(w.indents)-1].first != "> " && lines[0] != '<' && lines[0] != '|'
	indents := w.indents
	if len(indents) > 0 && len(w.out)+strings.Count(lines, "\n")*len(indents)*4 > maxIndented {
		indents = nil
	}
	for line := range strings.SplitSeq(lines, "\n") {
		w.line(line, indents)
		w.started = len(w.indents)
	}
}

func (w *markdownWriter) line(text string, indents []indent) {
	if len(w.out) > 0 {
		w.out = append(w.out, '\n')
	}
	for i, indent := range indents {
		if i < w.started {
			w.out = append(w.out, indent.rest...)
		} else {
			w.out = append(w.out, indent.first...)
		}
	}
	for text == "" && len(indents) > 0 && w.out[len(w.out)-1] == ' ' {
		w.out = w.out[:len(w.out)-1]
	}
	w.out = append(w.out, text...)
}

// escapeLineStart keeps a line of a paragraph from being read as a heading, a list or the like.
func escapeLineStart(line string) string {
	if line == "" {
		return line
	}
	endsMarker := func(rest string) bool { return rest == "" || rest[0] == ' ' }
	rest := strings.TrimLeft(line, "0123456789")
	switch c := line[0]; {
	case c == '>', c == '#' && endsMarker(strings.TrimLeft(line, "#")), (c == '-' || c == '+' || c == '*') && endsMarker(line[1:]),
		strings.Trim(line, "-=|: ") == "" && c != ' ':
		return `\` + line
	case rest != line && rest != "" && (rest[0] == '.' || rest[0] == ')') && endsMarker(rest[1:]):
		return line[:len(line)-len(rest)] + `\` + rest
	}
	return line
}

func longestRun(s string, c byte) (longest int) {
	length := 0
	for i := range len(s) {
		length++
		if s[i] != c {
			length = 0
		}
		longest = max(longest, length)
	}
	return longest
}
