// Package words splits text into the terms that are indexed and searched for.
//
// The invariant: pages, queries and snippets are split by the one Splitter, so whatever a page
// says can be found by typing it, and is marked where it stands.
package words

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const (
	maxTerm   = 64      // bytes; a longer word is known by its start
	maxCached = 1 << 16 // terms that a Splitter remembers
)

// Kind is what sort of text a token is.
type Kind uint8

// The kinds of token.
const (
	// Word is a run of letters and digits, with the signs of names such as C++ and C#.
	Word Kind = iota
	// Character is one character of a script that has no spaces between words, such as Chinese.
	// A word of several characters is found as a phrase.
	Character
	// Pause is punctuation between two Characters, which keeps them from being taken for one word.
	Pause
)

// Token is a term, and the bytes of the text that it stands for.
type Token struct {
	Term       string
	Kind       Kind
	Start, End int
}

// Splitter splits texts. It remembers stems, which take long to work out. The zero value is ready,
// and is not safe for concurrent use.
type Splitter struct {
	// Initials, if set, is the first bytes of all terms that the caller looks for. A word that is sure to have another gets no Term, which is quicker.
	Initials string

	terms map[string]string
}

// Split yields the tokens of a text.
func (s *Splitter) Split(text string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		last := Token{Kind: Word}
		for i := 0; i < len(text); {
			r, size := utf8.DecodeRuneInString(text[i:])
			token := Token{Start: i}
			switch {
			case !isLetter(r):
				i += size
				continue
			case isUnspaced(r):
				token.Kind, token.End = Character, endOfCharacter(text, i+size)
			default:
				token.End = endOfWord(text, i+size)
			}
			// Space alone is no pause: lines of source wrap within words, and Korean is spaced in several ways.
			paused := last.Kind == Character && token.Kind == Character && strings.TrimSpace(text[last.End:i]) != ""
			if paused && !yield(Token{Term: ",", Kind: Pause, Start: last.End, End: i}) {
				return
			}
			token.Term = s.term(text[i:token.End])
			if !yield(token) {
				return
			}
			last, i = token, token.End+possessive(text[token.End:])
		}
	}
}

func isLetter(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9'
	}
	return unicode.IsLetter(r) || unicode.IsNumber(r)
}

func isUnspaced(r rune) bool {
	const thai = 0x0E00 // the first of these scripts
	return r >= thai && (r == 'ー' || r == 'ｰ' ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// endOfCharacter passes over what composes with a character: marks, halfwidth voicing signs, and the rest of a Korean syllable.
func endOfCharacter(text string, i int) int {
	return endOfRun(text, i, func(r rune) bool {
		return unicode.IsMark(r) || r == 'ﾞ' || r == 'ﾟ' || 0x1160 <= r && r <= 0x11FF
	})
}

func endOfWord(text string, i int) int {
	const softHyphen = '\u00AD'
	i = endOfRun(text, i, func(r rune) bool {
		return isLetter(r) && !isUnspaced(r) || r >= softHyphen && (r == softHyphen || unicode.IsMark(r))
	})
	if strings.HasPrefix(text[i:], "++") {
		return i + len("++")
	}
	if strings.HasPrefix(text[i:], "#") && !startsWord(text[i+1:]) {
		return i + len("#")
	}
	return i
}

func endOfRun(text string, i int, continues func(rune) bool) int {
	for n, r := range text[i:] {
		if !continues(r) {
			return i + n
		}
	}
	return len(text)
}

func startsWord(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return isLetter(r) && !isUnspaced(r)
}

// possessive is the length of the 's that the text starts with, or 0.
func possessive(text string) int {
	for _, suffix := range []string{"'s", "’s", "'S", "’S"} {
		if strings.HasPrefix(text, suffix) && !startsWord(text[len(suffix):]) {
			return len(suffix)
		}
	}
	return 0
}

func (s *Splitter) term(word string) string {
	if s.Initials != "" && word[0] < utf8.RuneSelf && strings.IndexByte(s.Initials, word[0]|0x20) < 0 {
		return ""
	}
	word = word[:min(len(word), maxTerm)]
	term, known := s.terms[word]
	if known {
		return term
	}
	if s.terms == nil || len(s.terms) >= maxCached {
		s.terms = map[string]string{}
	}
	word = strings.Clone(word) // not to hold on to the page
	term = Fold(word)
	if strings.Trim(term, "abcdefghijklmnopqrstuvwxyz") == "" {
		stemmer := snowballstem.NewEnv(term)
		english.Stem(stemmer)
		term = stemmer.Current()
	}
	s.terms[word] = term
	return term
}

// Fold takes away the differences of case, width and accents.
func Fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	return norm.NFC.String(strings.Map(func(r rune) rune {
		if 0x0300 <= r && r <= 0x036F || r == '\u00AD' || unicode.Is(unicode.Variation_Selector, r) {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKD.String(text))))
}
