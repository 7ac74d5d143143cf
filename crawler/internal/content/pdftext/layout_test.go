package pdftext

import (
	"strings"
	"testing"
)

// set lays out rows in a 10-point font whose letters are 5 points wide. An empty row leaves a gap.
func set(rows ...string) []line {
	var lines []line
	for i, row := range rows {
		if row == "" {
			continue
		}
		right := 0.0
		for _, r := range row {
			right += 5
			if unspaced(r) {
				right += 5
			}
		}
		indent := len(row) - len(strings.TrimLeft(row, " "))
		lines = append(lines, line{text: clean(row), left: float64(5 * indent), right: right, baseline: float64(12 * i), size: 10})
	}
	return lines
}

func TestClean(t *testing.T) {
	for in, want := range map[string]string{
		"oﬃce ﬂoor":                        "office floor",
		"a\x1b[31m\x00b\u009b\u202e\ufffd": "a[31mb",
		" a\t\r\n\u00a0b\u2028c ":          "a b c",
		"co\u00adop\ue000":                 "coop",
		"⽂⽹，x² ½":                          "文网，x² ½",
		"u\u0308 می\u200cرود":              "ü می\u200cرود",
	} {
		if got := clean(in); got != want {
			t.Errorf("clean(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestParagraphs(t *testing.T) {
	for name, c := range map[string]struct {
		lines []line
		want  string
	}{
		"prose is unwrapped, and a gap ends it": {
			set("The quick brown fox jumps over", "the lazy dog.", "", "It sleeps."),
			"The quick brown fox jumps over the lazy dog.\n\nIt sleeps.",
		},
		"an indent starts a paragraph": {
			set("That was all there was to it.", "   Then came another day and", "another."),
			"That was all there was to it.\n\nThen came another day and another.",
		},
		"Chinese gets no space": {
			set("网络爬虫是一种用来自动浏览万维", "网的机器人。"),
			"网络爬虫是一种用来自动浏览万维网的机器人。",
		},
		"a list keeps its lines": {
			set("• the first thing on the list", "• the second thing on the list"),
			"• the first thing on the list\n• the second thing on the list",
		},
		"a line that ends early stays a line": {
			set("roses are red and violets", "are blue, and this line is a great deal longer"),
			"roses are red and violets\nare blue, and this line is a great deal longer",
		},
		"a table keeps its rows": {
			set("apples and pears          red", "plums and grapes         blue"),
			"apples and pears red\nplums and grapes blue",
		},
	} {
		if got := text(c.lines); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestHyphens(t *testing.T) {
	for _, c := range []struct{ elsewhere, first, second, want string }{
		{"", "an exam-", "ple.", "an example."},
		{"", "an exam\u2010", "ple", "an example"},
		{"", "well-", "known", "well-known"},
		{"", "anti-", "American", "anti-American"},
		{"", "PDF-", "based", "PDF-based"},
		{"", "utf-", "8", "utf-8"},
		{"", "state-of-", "the-art", "state-of-the-art"},
		{"", "example.org/my-", "page", "example.org/my-page"},
		{"", "1990-", "1995", "1990-\n1995"},
		{"Re-sign it.", "re-", "sign", "re-sign"},
		{"JavaScript", "Java-", "Script", "JavaScript"},
		{"read it only", "read-", "only", "read-only"},
		{"opt-in opt-\nin", "built-", "ins", "built-ins"}, // This document breaks lines only at its own hyphens.
	} {
		got := text(set(append(strings.Split(c.elsewhere, "\n"), "", c.first, c.second)...))
		if !strings.HasSuffix(got, c.want) {
			t.Errorf("%q + %q: got %q, want %q", c.first, c.second, got, c.want)
		}
	}
}

func TestTitle(t *testing.T) {
	page := []line{
		{text: "arXiv:1234.5678", size: 30, degrees: 90},
		{text: "Journal of Examples", size: 9, baseline: 10},
		{text: "12", size: 40, baseline: 50},
		{text: "Crawling the Web", size: 20, baseline: 100},
		{text: "Politely", size: 20, baseline: 124},
		{text: "Ann Author", size: 12, baseline: 150},
		{text: "Chapter One", size: 30, page: 1},
	}
	for _, junk := range []string{
		"", " - ", "untitled", "(Untitled 2)", "Document1", "无标题", "about:blank", "Microsoft Word - plan",
		"final draft.DOCX", "paper.dvi", `C:\docs\plan`, "https://example.org/a",
	} {
		if got := title(junk, page); got != "Crawling the Web Politely" {
			t.Errorf("title(%q) = %q", junk, got)
		}
	}
	for _, own := range []string{"Title IX", "Untitled Goose", "Learning Node.js", "参考手册"} {
		if got := title(own+"\x00\n", page); got != own {
			t.Errorf("title(%q) = %q", own, got)
		}
	}
	if got := title("", set("Dear Ann,", "thank you.")); got != "Dear Ann," {
		t.Errorf("the title of a page in one size is %q", got)
	}
	if got := title(strings.Repeat("é", 1000), nil); got != strings.Repeat("é", maxTitle) {
		t.Errorf("a long title has %d bytes", len(got))
	}
}

func TestTurnWords(t *testing.T) {
	for _, step := range []float64{5, -5} {
		word := []rune("שלום")
		glyphs := make([]glyph, len(word))
		for i := range glyphs {
			glyphs[i] = glyph{r: word[i], left: float64(i) * step, right: float64(i)*step + 4}
			if step > 0 {
				glyphs[i].r = word[len(word)-1-i]
			}
		}
		turnWords(glyphs)
		for i, g := range glyphs {
			if g.r != word[i] {
				t.Errorf("step %v: letter %d is %c, want %c", step, i, g.r, word[i])
			}
		}
	}
}
