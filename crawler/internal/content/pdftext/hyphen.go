package pdftext

import (
	"slices"
	"strings"
	"unicode"
)

// splitWord returns the two parts of a word that has a hyphen at the end of l and goes on in next.
func splitWord(l, next line) (head, tail string, ok bool) {
	head, ok = strings.CutSuffix(l.text, "-")
	if !ok {
		head, ok = strings.CutSuffix(l.text, "\u2010")
	}
	if !ok || !l.sameStyle(next) || !unicode.IsLetter(lastRune(head)) || !unicode.In(firstRune(next.text), unicode.L, unicode.Nd) {
		return "", "", false
	}
	tail, _, _ = strings.Cut(next.text, " ")
	return strings.TrimLeftFunc(head[strings.LastIndexByte(head, ' ')+1:], notLetter), strings.TrimRightFunc(tail, notWord), true
}

func notLetter(r rune) bool { return !unicode.IsLetter(r) }

func notWord(r rune) bool { return !unicode.In(r, unicode.L, unicode.M, unicode.Nd) }

// A vocabulary tells the hyphen of "exam-ple" from that of "read-only" by how the document spells words elsewhere.
type vocabulary struct {
	words map[string]bool
	// splits counts the words known to be split by the typesetter, less the compounds known to break at their hyphen.
	splits int
}

func newVocabulary(lines []line) vocabulary {
	v := vocabulary{words: map[string]bool{}}
	var broken [][2]string
	split := false
	for i, l := range lines {
		words := strings.Fields(strings.ToLower(l.text))
		if split {
			words = words[1:]
		}
		if i+1 < len(lines) {
			var head, tail string
			head, tail, split = splitWord(l, lines[i+1])
			if split {
				broken = append(broken, [2]string{strings.ToLower(head), strings.ToLower(tail)})
				words = words[:max(len(words)-1, 0)]
			}
		}
		for _, word := range words {
			v.words[strings.TrimFunc(word, notWord)] = true
		}
	}
	for _, parts := range broken {
		if v.words[parts[0]+parts[1]] {
			v.splits++
		} else if v.words[parts[0]+"-"+parts[1]] {
			v.splits--
		}
	}
	return v
}

// compounding has words that are far more often the first half of a compound than a syllable.
var compounding = []string{"all", "cross", "e", "full", "half", "high", "long", "low", "non", "real", "self", "short", "third", "well", "x"}

// isOneWord reports whether the hyphen between head and tail is there only because the line ended.
func (v vocabulary) isOneWord(head, tail string) bool {
	h, t := strings.ToLower(head), strings.ToLower(tail)
	switch {
	case v.words[h+"-"+t]:
		return false
	case v.words[h+t]:
		return true
	case !unicode.IsLower(lastRune(head)) || !unicode.IsLower(firstRune(tail)): // PDF-based, anti-American, x-2
		return false
	case strings.ContainsAny(h+t, "-/.@_="): // a longer compound, an address or code
		return false
	}
	return v.splits >= 0 && !slices.Contains(compounding, h) && (len(h) < 4 || len(t) < 4 || !v.words[h] || !v.words[t])
}
