package pdftext

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A line is a line of a page. Its place is in points, along the text and down from it, however the text is turned.
type line struct {
	text                  string // clean and not empty
	page, degrees         int
	left, right, baseline float64
	size                  float64 // of the font
}

// lineBytes is the memory that a line takes beside its text.
const lineBytes = 64

// clean drops what cannot be printed, leaves single spaces, and gives the plain letters for typographic forms.
func clean(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case unicode.IsSpace(r):
			b.WriteByte(' ')
		case r >= 0xFB00 && r <= 0xFDFF, r >= 0xFE70 && r <= 0xFEFC, // ligatures and Arabic letter shapes
			r >= 0x2F00 && r <= 0x2FD5: // radicals, which fonts give for the Chinese characters that look the same
			b.WriteString(norm.NFKC.String(string(r)))
		case unicode.IsGraphic(r) && r != utf8.RuneError, r == '\u200C', r == '\u200D': // Joiners are part of spelling.
			b.WriteRune(r)
		}
	}
	return norm.NFC.String(strings.Join(strings.Fields(b.String()), " "))
}

// text sets lines as paragraphs. Prose that only wrapped becomes one line, so that a search finds its phrases.
// Lists, tables and code keep their lines.
func text(lines []line) string {
	words, spacing := newVocabulary(lines), lineSpacing(lines)
	var out []byte
	for len(lines) > 0 {
		n := 1
		for n < len(lines) && !startsParagraph(lines[n-1], lines[n], spacing) {
			n++
		}
		for i, l := range lines[:n] {
			out = append(out, l.text...)
			if i == n-1 {
				break
			}
			next := lines[i+1]
			head, tail, hyphenated := splitWord(l, next)
			switch {
			case hyphenated && words.isOneWord(head, tail):
				_, hyphen := utf8.DecodeLastRune(out)
				out = out[:len(out)-hyphen]
			case hyphenated:
			case l.sameRow(next):
				out = append(out, ' ')
			case !wraps(l, next, l.margin(lines[max(i-2, 0):min(i+3, n)])):
				out = append(out, '\n')
			case !unspaced(lastRune(l.text)) || !unspaced(firstRune(next.text)):
				out = append(out, ' ')
			}
		}
		out = append(out, "\n\n"...)
		lines = lines[n:]
	}
	return strings.TrimSuffix(string(out), "\n\n")
}

// margin is where l's column ends, to judge by the lines around it.
func (l line) margin(around []line) float64 {
	margin := l.right
	for _, other := range around {
		if other.left < l.right {
			margin = max(margin, other.right)
		}
	}
	return margin
}

// sameRow reports whether next goes on to the right of l. PDFium starts a line after a raised or lowered character.
func (l line) sameRow(next line) bool {
	size := max(l.size, next.size)
	return l.page == next.page && l.degrees == next.degrees &&
		math.Abs(next.baseline-l.baseline) < 0.6*size && next.left > l.right-size
}

// sameStyle reports whether next is set like l, on the same page.
func (l line) sameStyle(next line) bool {
	return l.page == next.page && l.degrees == next.degrees && math.Abs(l.size-next.size) <= 0.12*l.size
}

// lineSpacing is the usual distance between the lines of a paragraph, in font sizes.
func lineSpacing(lines []line) float64 {
	var steps []float64
	for i := 1; i < len(lines); i++ {
		l, next := lines[i-1], lines[i]
		step := (next.baseline - l.baseline) / l.size
		if l.sameStyle(next) && step > 0.8 && step < 2.5 && wraps(l, next, next.right) {
			steps = append(steps, step)
		}
	}
	if len(steps) == 0 {
		return 1.3
	}
	slices.Sort(steps)
	return max(steps[(len(steps)-1)/2], 1.15)
}

func startsParagraph(l, next line, spacing float64) bool {
	_, _, hyphenated := splitWord(l, next)
	if hyphenated || l.sameRow(next) {
		return false
	}
	step := (next.baseline - l.baseline) / l.size
	if !l.sameStyle(next) || step < 0 {
		return true
	}
	if step > 1.2*spacing {
		// A paragraph in another font or script may be spaced more widely than the rest.
		midSentence := unicode.IsLetter(lastRune(l.text)) && unicode.In(firstRune(next.text), unicode.Ll, unicode.Lo)
		return step > 1.8 || !midSentence || !wraps(l, next, next.right)
	}
	indent := (next.left - l.left) / l.size
	return indent > 0.7 && indent < 4 && next.isProse() && strings.ContainsRune(".!?”。！？", lastRune(l.text))
}

// isProse reports whether l is a long run of close-set characters. Table rows and code take more room.
func (l line) isProse() bool {
	halves := 0.0
	for _, r := range l.text {
		halves++
		if unspaced(r) || unicode.Is(unicode.Hangul, r) {
			halves++
		} else if unicode.In(r, unicode.Cyrillic, unicode.Greek) {
			halves += 0.15
		}
	}
	return halves >= 20 && l.right-l.left < 0.58*halves*l.size
}

// wraps reports whether a sentence goes on from l to next only because l is full.
func wraps(l, next line, margin float64) bool {
	end, start := lastRune(l.text), firstRune(next.text)
	word, _, _ := strings.Cut(next.text, " ")
	needed := 0.6 * float64(utf8.RuneCountInString(word)+2)
	if unspaced(start) {
		needed = 2
	}
	if margin-l.right > needed*l.size || !l.isProse() {
		return false
	}
	if unicode.IsLetter(end) || strings.ContainsRune(",，、", end) {
		return unicode.In(start, unicode.L, unicode.Nd, unicode.Ps, unicode.Pi)
	}
	return unicode.In(start, unicode.Ll, unicode.Lo) && !unicode.IsDigit(end) && !strings.ContainsRune(";{}>", end)
}

// unspaced reports whether r is of a script that puts no spaces between words.
func unspaced(r rune) bool {
	return r >= 0x3000 && r <= 0x30FF || r >= 0xFF00 && r <= 0xFF60 || // punctuation and kana
		unicode.In(r, unicode.Han, unicode.Thai)
}

func firstRune(s string) rune {
	r, _ := utf8.DecodeRuneInString(s)
	return r
}

func lastRune(s string) rune {
	r, _ := utf8.DecodeLastRuneInString(s)
	return r
}
