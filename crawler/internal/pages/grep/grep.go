// Package grep finds the lines of a page that match a regular expression or hold one of many
// fixed strings.
//
// A search for strings that every match must hold picks lines, and the expression decides. The
// first only saves time: it never passes over a line that the expression would accept.
package grep

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/content/links"
)

const (
	maxLines      = 100 // returned for one page
	maxLineLength = 240 // bytes
	lead          = 80  // bytes of a long line that are kept before the match
)

// Matcher searches pages. It is not safe for concurrent use.
type Matcher struct {
	options    api.GrepOptions
	finder     *finder        // nil if any line may match
	expression *regexp.Regexp // nil if what the finder finds is a match
	reader     links.VisibleText
	folded     []byte
	windows    windows
}

// New checks the options and prepares the search.
func New(o api.GrepOptions) (*Matcher, error) {
	m := &Matcher{options: o, windows: usualWindows}
	var needles needles
	var err error
	switch {
	case o.Pattern != "" && len(o.Fixed) > 0:
		return nil, errors.New("there are both a pattern and fixed strings: give one of them")
	case o.Pattern != "":
		needles, err = m.compile()
	default:
		needles, err = fixedNeedles(o.Fixed, o.IgnoreCase)
	}
	if err != nil {
		return nil, err
	}
	if len(needles.texts) > 0 {
		m.finder, err = newFinder(needles)
		if err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (m *Matcher) compile() (needles, error) {
	pattern := m.options.Pattern
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err == nil && m.options.IgnoreCase {
		pattern = "(?i)" + pattern
		tree, err = syntax.Parse(pattern, syntax.Perl)
	}
	if err == nil {
		m.expression, err = regexp.Compile(pattern)
	}
	if err != nil {
		return needles{}, fmt.Errorf("the pattern is not a regular expression (%w): put a backslash before each sign that is meant literally", err)
	}
	required, sufficient := requiredBy(tree)
	if sufficient {
		m.expression = nil
	}
	return required, nil
}

// Search returns how many lines of a decoded body match and, unless only counting, the first 100
// of them. Without Raw, a body that is not text has no lines.
func (m *Matcher) Search(contentType string, body []byte) (count int, lines []api.Line) {
	return m.searchText(m.textOf(contentType, body))
}

func (m *Matcher) searchText(text []byte) (count int, lines []api.Line) {
	haystack := text
	if m.finder != nil && m.finder.folds {
		m.folded = fold(m.folded, text)
		haystack = m.folded
	}
	number, numbered := 1, 0
	for start, end := 0, 0; start < len(text); start = end + 1 {
		at := start
		if m.finder != nil {
			at = m.finder.find(haystack, start)
			if at < 0 {
				break
			}
			start += bytes.LastIndexByte(text[start:at], '\n') + 1
		}
		end = indexFrom(text, at, '\n')
		line := bytes.TrimSuffix(text[start:end], []byte("\r"))
		if m.expression != nil && !m.expression.Match(line) {
			continue
		}
		count++
		if m.options.CountOnly || count > maxLines {
			continue
		}
		at -= start
		if m.expression != nil && len(line) > maxLineLength {
			at = m.expression.FindIndex(line)[0]
		}
		number, numbered = number+bytes.Count(text[numbered:start], []byte("\n")), start
		lines = append(lines, api.Line{Number: number, Text: excerpt(line, at)})
	}
	return count, lines
}

// textOf returns what is to be searched.
func (m *Matcher) textOf(contentType string, body []byte) []byte {
	mediaType := links.MediaType(contentType)
	switch {
	case m.options.Raw:
		return body
	case extract.IsHTML(contentType, body):
		return m.reader.Of(links.Text(body, contentType), mediaType == "application/xhtml+xml")
	case isText(mediaType):
		return links.Text(body, contentType)
	}
	return nil
}

func isText(mediaType string) bool {
	for _, suffix := range []string{"/json", "+json", "/xml", "+xml", "javascript", "/yaml", "/x-ndjson"} {
		if strings.HasSuffix(mediaType, suffix) {
			return true
		}
	}
	return strings.HasPrefix(mediaType, "text/")
}

// excerpt returns the part of a line around a match, fit to be shown in a terminal.
func excerpt(line []byte, match int) string {
	start := max(0, min(match-lead, len(line)-maxLineLength))
	end := min(len(line), start+maxLineLength)
	text := string(line[start:end])
	if len(text) < len(line) {
		text = strings.ToValidUTF8(text, "")
	}
	text = strings.Map(func(r rune) rune {
		if r != '\t' && unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
	if start > 0 {
		text = "…" + text
	}
	if end < len(line) {
		text += "…"
	}
	return text
}

// indexFrom returns the index of the first c from i on, or len(b).
func indexFrom(b []byte, i int, c byte) int {
	if n := bytes.IndexByte(b[i:], c); n >= 0 {
		return i + n
	}
	return len(b)
}
