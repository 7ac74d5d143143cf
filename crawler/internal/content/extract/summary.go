package extract

import (
	"strings"
	"unicode/utf8"

	"crawler/crawler/internal/content/extract/view"
)

const (
	summaryLength = 300 // characters
	proseLength   = 80  // bytes; shorter lines are mostly headings, dates and menus
)

// summarize returns the text from its first line of prose on, up to the end of a sentence.
func summarize(text string) string {
	rest := text
	for line := range strings.Lines(text) {
		if len(line) >= proseLength {
			text = rest
			break
		}
		rest = rest[len(line):]
	}
	start := view.OneLine(strings.ToValidUTF8(text[:min(len(text), 2*utf8.UTFMax*summaryLength)], ""))
	if utf8.RuneCountInString(start) <= summaryLength {
		return start
	}
	start = string([]rune(start)[:summaryLength-1])
	end := 0
	for _, stop := range []string{". ", "! ", "? ", "。", "！", "？"} {
		if i := strings.LastIndex(start, stop); i >= 0 {
			end = max(end, i+len(stop))
		}
	}
	if end > len(start)/3 {
		return strings.TrimSpace(start[:end])
	}
	if i := strings.LastIndexByte(start, ' '); i > len(start)/2 {
		start = start[:i]
	}
	return start + "…"
}
