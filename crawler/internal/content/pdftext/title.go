package pdftext

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

const maxTitle = 300 // characters

// junkTitle matches what programs fill in when the author gives no title.
var junkTitle = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)` + strings.Join([]string{
		`^\PL*$`,
		`^\PL*(untitled|unknown|undefined|unnamed|none|null|no title( given)?|title|print|about:blank|` +
			`(untitled |new )?(do[ck]ument[o]?|presentation|spreadsheet)|powerpoint presentation|slide|sheet|book|layout|` +
			`unbenannt|ohne titel|sans titre|sin título|senza titolo|без названия|[无無][标標]?[题題]|未命名)[\PL\d]{0,3}$`,
		`^microsoft (office )?(word|powerpoint|excel) - `,
		`^\w*tex output `,
		`^([a-z]+://|[a-z]:\\|/)\S+$`,
		`\.(pdf|docx?|rtf|txt|md|od[tpsg]|pptx?|xlsx?|x?html?|tex|dvi|e?ps|indd|qx[dp]|p65|pmd|fm|cdr|ai|psd|pages|svg|png|jpe?g|tiff?|bmp|tmp)$`,
	}, "|"))
})

// title returns own unless it is junk, else the first prominent line.
func title(own string, lines []line) string {
	t := clean(own)
	if junkTitle().MatchString(t) {
		t = prominent(lines)
	}
	count := 0
	for i := range t {
		if count == maxTitle {
			return strings.TrimSpace(t[:i])
		}
		count++
	}
	return t
}

// prominent returns the first line in the largest type on the first page that has words.
func prominent(lines []line) string {
	// A stamp up the margin or a watermark is large too, but is turned against the rest of the page.
	letters := map[int]int{}
	var worded []int
	upright := 0
	for i, l := range lines {
		if len(worded) > 0 && l.page != lines[worded[0]].page {
			break
		}
		n := len(l.text) - len(strings.Map(dropLetter, l.text))
		if n < 3 { // bytes, so that one Chinese character is a word
			continue
		}
		worded = append(worded, i)
		letters[l.degrees] += n
		if letters[l.degrees] > letters[upright] {
			upright = l.degrees
		}
	}
	best := -1
	for _, i := range worded {
		if lines[i].degrees == upright && (best < 0 || lines[i].size > 1.05*lines[best].size) {
			best = i
		}
	}
	if best < 0 {
		return ""
	}

	// A title may take a few lines. More lines of one size are body text.
	end := best + 1
	for end < len(lines) && lines[best].sameStyle(lines[end]) && !startsParagraph(lines[end-1], lines[end], 1.5) {
		end++
	}
	smaller := func(i int) bool { return lines[i].size < lines[best].size/1.05 }
	if end-best > 4 || !slices.ContainsFunc(worded, smaller) {
		end = best + 1
	}
	return clean(text(lines[best:end]))
}

func dropLetter(r rune) rune {
	if unicode.IsLetter(r) {
		return -1
	}
	return r
}
