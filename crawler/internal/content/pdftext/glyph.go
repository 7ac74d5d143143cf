package pdftext

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// A glyph is a character of a line.
type glyph struct {
	r           rune
	unit        int     // its index in the page's text, in UTF-16 units
	left, right float64 // known only in lines that need mending
}

func (g glyph) visible() bool { return unicode.IsGraphic(g.r) && !unicode.IsSpace(g.r) }

func (g glyph) middle() float64 { return (g.left + g.right) / 2 }

func (g glyph) rightToLeft() bool {
	return g.r >= 0x590 && unicode.In(g.r, unicode.Arabic, unicode.Hebrew) && !unicode.IsDigit(g.r)
}

// The accents that TeX prints over or under a letter, and the combining mark for each.
const (
	accents = "`´ˆ˜¯˘˙¨˚˝ˇ¸˛"
	marks   = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030A\u030B\u030C\u0327\u0328"
)

func (g glyph) isAccent() bool { return strings.ContainsRune(accents, g.r) }

// needsMending reports whether the line has characters that PDFium may give in the wrong place.
func needsMending(glyphs []glyph) bool {
	const longest = 500 // No real line is longer, and mending takes quadratic time.
	return len(glyphs) <= longest &&
		slices.ContainsFunc(glyphs, func(g glyph) bool { return g.rightToLeft() || g.isAccent() })
}

// turnWords puts right-to-left words in the order in which they are read. PDFium gives Chromium's Arabic backwards.
func turnWords(glyphs []glyph) {
	for len(glyphs) > 0 {
		n := 0
		for n < len(glyphs) && glyphs[n].rightToLeft() {
			n++
		}
		if n > 1 && glyphs[0].middle() < glyphs[n-1].middle() {
			slices.SortStableFunc(glyphs[:n], func(a, b glyph) int { return cmp.Compare(b.middle(), a.middle()) })
		}
		glyphs = glyphs[max(n, 1):]
	}
}

// attachAccents moves each accent that is printed on a letter to that letter: "kummern ¨" becomes "kümmern".
func attachAccents(glyphs []glyph, size float64) []glyph {
	for i := 0; i < len(glyphs); i++ {
		accent := glyphs[i]
		if !accent.isAccent() {
			continue
		}
		at := slices.IndexFunc(glyphs, func(g glyph) bool {
			return unicode.In(g.r, unicode.Ll, unicode.Lu) && g.left < accent.middle() && accent.middle() < g.right
		})
		if at < 0 {
			continue
		}
		if glyphs[at].r == 'ı' { // The accent takes the place of the dot.
			glyphs[at].r = 'i'
		}
		mark := glyphs[at]
		mark.r = []rune(marks)[slices.Index([]rune(accents), accent.r)]

		// PDFium puts spaces round a stray accent, also in the middle of a word.
		from, to := i, i+1
		for from > 0 && glyphs[from-1].r == ' ' {
			from--
		}
		for to < len(glyphs) && glyphs[to].r == ' ' {
			to++
		}
		if from == 0 || to == len(glyphs) || glyphs[to].left-glyphs[from-1].right > size/5 {
			from, to = i, i+1
		}
		glyphs = slices.Delete(glyphs, from, to)
		if at > i {
			at -= to - from
		}
		glyphs = slices.Insert(glyphs, at+1, mark)
		i = from - 1
	}
	return glyphs
}
