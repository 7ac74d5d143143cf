package view

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html/atom"
)

// style is a set of the kinds of inline markup.
type style uint8

const (
	linked style = 1 << iota
	struck
	bold
	italic
	monospaced
)

var styles = map[atom.Atom]style{atom.Del: struck, atom.Strong: bold, atom.Em: italic, atom.Code: monospaced}

// run is a part of a paragraph in one style.
type run struct {
	text     string
	style    style
	link     string
	finished bool // text is Markdown already
}

func (w *markdownWriter) inline(n *Node) {
	switch n.Tag {
	case 0, atom.Pre:
		w.text(n.Text)
	case atom.Br:
		w.lineBreak()
	case atom.Input:
		w.finished(n.Text)
	case atom.Math:
		w.finished(escapeTeX(n.delimited()))
	case atom.Img:
		address := w.target(n.Text)
		if address != "" {
			w.finished("![" + escape(OneLine(n.Attribute("alt")), true) + "](" + address + ")")
		}
	default:
		outer, link := w.style, w.link
		if n.Tag == atom.Li && w.flat > 0 && (n.Next != nil || n.Parent.First != n) {
			w.text("• ")
		}
		w.style |= styles[n.Tag]
		if n.Tag == atom.A && n.Attribute("href") != "" {
			w.style, w.link = w.style|linked, n.Attribute("href")
		}
		w.children(n)
		w.style, w.link = outer, link
	}
}

func (w *markdownWriter) finished(markdown string) {
	w.runs = append(w.runs, run{markdown, w.style &^ monospaced, w.link, true})
}

// text adds words, with white space as a browser shows it.
func (w *markdownWriter) text(s string) {
	if s == "" {
		return
	}
	s = collapse(printable(s))
	if w.afterSpace() {
		s = strings.TrimPrefix(s, " ")
	}
	if s != "" {
		w.runs = append(w.runs, run{s, w.style, w.link, false})
	}
}

// collapse replaces each stretch of white space by one space.
func collapse(s string) string {
	if !strings.Contains(s, "  ") && strings.IndexByte(s, '\n') < 0 && strings.IndexByte(s, '\t') < 0 {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := range len(s) {
		if s[i] > ' ' {
			out = append(out, s[i])
		} else if i == 0 || s[i-1] > ' ' {
			out = append(out, ' ')
		}
	}
	return string(out)
}

func (w *markdownWriter) afterSpace() bool {
	if len(w.runs) == 0 {
		return true
	}
	last := w.runs[len(w.runs)-1].text
	return last[len(last)-1] <= ' '
}

func (w *markdownWriter) lineBreak() {
	if len(w.runs) > 0 && (w.flat == 0 || w.runs[len(w.runs)-1].text != "\n") {
		w.runs = append(w.runs, run{text: "\n", finished: true})
	}
}

// takeLine returns the Markdown of the runs so far, with a line feed for each line break.
func (w *markdownWriter) takeLine() string {
	line := w.render(w.runs, 0)
	w.runs = w.runs[:0]
	return strings.Trim(strings.ReplaceAll(line, " \n", "\n"), " \n")
}

// render writes runs within the styles that are open around them.
func (w *markdownWriter) render(runs []run, open style) string {
	type piece struct {
		markdown string
		style    style
	}
	pieces := make([]piece, 0, 8)
	for len(runs) > 0 {
		next, length := w.widest(runs, open)
		var markdown string
		switch next {
		case 0:
			markdown = joinRuns(runs[:length])
			if !runs[0].finished {
				markdown = escape(markdown, open&linked != 0)
			}
		case monospaced:
			markdown = codeSpan(joinRuns(runs[:length]))
		case linked:
			markdown = w.linkTo(runs[0].link, runs[:length], open)
		default:
			markdown = w.render(runs[:length], open|next)
		}
		pieces, runs = append(pieces, piece{markdown, next &^ (monospaced | linked)}), runs[length:]
	}
	if len(pieces) == 1 && pieces[0].style == 0 {
		return pieces[0].markdown
	}
	var out []byte
	for i, p := range pieces {
		after := ' '
		if i+1 < len(pieces) {
			after, _ = utf8.DecodeRuneInString(pieces[i+1].markdown)
		}
		switch before, _ := utf8.DecodeLastRune(out); {
		case p.style != 0:
			p.markdown = emphasize(p.markdown, p.style, before, after)
		case before == '!' && strings.HasPrefix(p.markdown, "["):
			out = append(out[:len(out)-1], `\!`...)
		case before == '`' && strings.HasPrefix(p.markdown, "`"):
			out = append(out, "<!---->"...)
		}
		out = append(out, p.markdown...)
	}
	return string(out)
}

// widest returns the style of the first run that goes on for most runs, and for how many. Code is
// innermost, since it can hold no markup.
func (w *markdownWriter) widest(runs []run, open style) (widest style, length int) {
	first := runs[0]
	extent := func(alike func(run) bool) (n int) {
		for n < len(runs) && alike(runs[n]) {
			n++
		}
		return n
	}
	for s := linked; s < monospaced; s <<= 1 {
		if first.style&^open&s == 0 {
			continue
		}
		n := extent(func(r run) bool { return r.style&s != 0 && (s != linked || r.link == first.link) })
		if n > length {
			widest, length = s, n
		}
	}
	if length > 0 {
		return widest, length
	}
	return first.style & monospaced, extent(func(r run) bool { return r.style == first.style && r.finished == first.finished })
}

func joinRuns(runs []run) string {
	if len(runs) == 1 {
		return runs[0].text
	}
	var text strings.Builder
	for _, r := range runs {
		text.WriteString(r.text)
	}
	return text.String()
}

// splitSpace parts s into the white space before it, its core and the white space after it.
func splitSpace(s string) (before, core, after string) {
	rest := strings.TrimLeftFunc(s, unicode.IsSpace)
	core = strings.TrimRightFunc(rest, unicode.IsSpace)
	return s[:len(s)-len(rest)], core, rest[len(core):]
}

func codeSpan(code string) string {
	before, code, after := splitSpace(code)
	if code == "" {
		return before
	}
	ticks := strings.Repeat("`", longestRun(code, '`')+1)
	if code[0] == '`' || code[len(code)-1] == '`' {
		code = " " + code + " "
	}
	return before + ticks + code + ticks + after
}

var targetEscaper = strings.NewReplacer(" ", "%20", "(", `\(`, ")", `\)`, "<", "%3C", ">", "%3E", `\`, "%5C", "|", "%7C", "`", "%60")

func (w *markdownWriter) target(ref string) string {
	target := targetEscaper.Replace(w.resolve(ref))
	if strings.IndexByte(target, ';') >= 0 {
		return entity.ReplaceAllString(target, "&amp;$1")
	}
	return target
}

func (w *markdownWriter) linkTo(ref string, runs []run, open style) string {
	before, label, after := splitSpace(w.render(runs, open|linked))
	target := w.target(ref)
	if label == "" || target == "" {
		return before + label + after
	}
	return before + "[" + label + "](" + target + ")" + after
}

// emphasize puts delimiters around Markdown. CommonMark ignores one that has punctuation on its
// inner side and a letter on its outer, as in **注意：**每天, so such punctuation moves out. Where
// that is not enough, HTML's tags serve.
func emphasize(markdown string, s style, before, after rune) string {
	lead, core, trail := splitSpace(markdown)
	if core == "" {
		return markdown
	}
	isLetter := func(r rune) bool { return r != utf8.RuneError && !unicode.IsSpace(r) && !unicode.IsPunct(r) }
	letterBefore, letterAfter := lead == "" && isLetter(before), trail == "" && isLetter(after)
	movable := func(r rune) bool {
		return r >= utf8.RuneSelf && unicode.IsPunct(r) || strings.ContainsRune(`:.,?"'`, r)
	}
	inner := core
	if letterBefore {
		inner = strings.TrimLeftFunc(inner, movable)
	}
	start := len(core) - len(inner)
	if letterAfter {
		inner = strings.TrimRightFunc(inner, movable)
	}
	delimiter, tag := "*", "em"
	switch s {
	case bold:
		delimiter, tag = "**", "strong"
	case struck:
		delimiter, tag = "~~", "del"
	}
	first, _ := utf8.DecodeRuneInString(inner)
	last, _ := utf8.DecodeLastRuneInString(inner)
	// Stars within stars pair up safely only if the outer ones stand clear of letters.
	nested := last == '~' || s != struck && strings.Contains(inner, "*") && (letterBefore || letterAfter || s == italic && (first == '*') != (last == '*'))
	if inner == "" || nested || letterBefore && !isWordRune(first) || letterAfter && !isWordRune(last) || lead == "" && (before == '*' || before == '~') {
		return lead + "<" + tag + ">" + core + "</" + tag + ">" + trail
	}
	return lead + core[:start] + delimiter + inner + delimiter + core[start+len(inner):] + trail
}

var (
	entity      = regexp.MustCompile(`&(#?\w{1,32};)`)
	entityStart = regexp.MustCompile(`^&#?\w{1,32};`)
	texMarkup   = regexp.MustCompile("<[a-zA-Z/!?]|\\][(:]|`|~~~")
)

// escapeTeX keeps a formula from holding a tag, a link or a fence where it is read as plain
// Markdown. TeX ignores the spaces that this adds.
func escapeTeX(tex string) string {
	return texMarkup.ReplaceAllStringFunc(tex, func(s string) string {
		if s == "`" {
			return "‘"
		}
		return s[:1] + " " + s[1:]
	})
}

// escape keeps text from being read as inline markup, and leaves alone the signs that cannot be.
func escape(s string, inLink bool) string {
	var out []byte
	done := 0
	alphanumeric := func(i int) bool {
		return i >= 0 && i < len(s) && s[i] < utf8.RuneSelf && isWordRune(rune(s[i]))
	}
	for i := range len(s) {
		with := `\`
		switch s[i] {
		case '*', '`', '[', '~':
		case ']':
			if !inLink {
				continue
			}
		case '_':
			if alphanumeric(i-1) && alphanumeric(i+1) {
				continue
			}
		case '\\':
			if alphanumeric(i + 1) {
				continue
			}
		case '&':
			if !entityStart.MatchString(s[i:min(i+36, len(s))]) {
				continue
			}
		case '<':
			if i+1 < len(s) && (s[i+1] == ' ' || s[i+1] == '=') {
				continue
			}
			with = "&lt;"
		default:
			continue
		}
		out, done = append(append(out, s[done:i]...), with...), i
		if s[i] == '<' {
			done++
		}
	}
	if out == nil {
		return s
	}
	return string(append(out, s[done:]...))
}
