package index

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"crawler/crawler/internal/pages/search/words"
)

// A snippet has about snippetSize bytes, of which up to leadSize come before its first mark.
const snippetSize, leadSize = 260, 80

// Snippet is a passage of a page, on one line.
type Snippet struct {
	Text string
	// Marks is where the query's words stand in it, each from a character to before another, counted from 0.
	Marks [][2]int
}

// occurrence is the bytes at which one of the phrases that are looked for stands.
type occurrence struct{ start, end, phrase int }

var splitters = sync.Pool{New: func() any { return new(words.Splitter) }}

// Snippet cuts from a page's text the first passage with the most of the query's words.
func (q *Query) Snippet(title, text string) Snippet {
	// The heading that repeats the title would say nothing new.
	if heading, rest, found := strings.Cut(text, "\n"); found && strings.HasPrefix(title, strings.TrimSpace(heading)) && strings.TrimSpace(rest) != "" {
		text = rest
	}
	phrases := q.phrases()
	found := occurrences(text, phrases)
	var best []occurrence
	for i := range found {
		if window := within(found[i:]); variety(window) > variety(best) {
			best = window
		}
	}
	start, end := passage(text, best)
	return render(text, start, end, found)
}

// phrases is what a snippet marks.
func (q *Query) phrases() (phrases [][]string) {
	for _, w := range q.words {
		phrases = append(phrases, w.terms)
		for i := 2; w.unspaced && len(w.terms) > 2 && i <= len(w.terms); i++ {
			phrases = append(phrases, w.terms[i-2:i])
		}
	}
	return phrases
}

// occurrences finds the phrases in a text, in the order of their ends. It stops a little after a passage that has them all.
func occurrences(text string, phrases [][]string) (found []occurrence) {
	const enough = 2000
	splitter := splitters.Get().(*words.Splitter)
	defer splitters.Put(splitter)
	splitter.Initials = ""
	for _, term := range slices.Concat(phrases...) {
		splitter.Initials += term[:min(1, len(term))]
	}
	var recent []words.Token
	lastAt, limit := slices.Repeat([]int{-snippetSize}, len(phrases)), len(text)
	for token := range splitter.Split(text) {
		if token.Start > limit || len(phrases) == 0 {
			break
		}
		if len(recent) == 2*maxTerms {
			recent = slices.Delete(recent, 0, maxTerms)
		}
		recent = append(recent, token)
		for i, phrase := range phrases {
			last := recent[max(0, len(recent)-len(phrase)):]
			if token.Term != phrase[len(phrase)-1] || !slices.EqualFunc(last, phrase, func(t words.Token, term string) bool { return t.Term == term }) {
				continue
			}
			if len(found) < enough || lastAt[i] < 0 {
				found = append(found, occurrence{last[0].Start, token.End, i})
			}
			lastAt[i] = last[0].Start
			if token.End-slices.Min(lastAt) <= snippetSize-leadSize {
				limit = min(limit, token.End+snippetSize)
			}
		}
	}
	return found
}

// within is the first occurrence, and those after it that fit into a snippet with it.
func within(found []occurrence) []occurrence {
	n := 1
	for n < len(found) && found[n].end-found[0].start <= snippetSize-leadSize {
		n++
	}
	return found[:n]
}

// variety counts the different phrases among some occurrences.
func variety(found []occurrence) (n int) {
	for i, o := range found {
		if !slices.ContainsFunc(found[:i], func(earlier occurrence) bool { return earlier.phrase == o.phrase }) {
			n++
		}
	}
	return n
}

// passage is the bytes around some occurrences, from the start of a sentence or else of a word, to the end of a word.
func passage(text string, found []occurrence) (start, end int) {
	first, last := 0, 0
	if len(found) > 0 {
		first, last = found[0].start, found[len(found)-1].end
	}
	start = max(0, first-leadSize)
	lead, sentence := text[start:first], -1
	for _, stop := range []string{"\n", ". ", "? ", "! ", "。", "？", "！"} {
		if i := strings.LastIndex(lead, stop); i >= 0 {
			sentence = max(sentence, i+len(stop))
		}
	}
	if sentence >= 0 {
		start += sentence
	} else if start > 0 {
		start += strings.IndexByte(lead, ' ') + 1
	}
	end = min(len(text), max(last, start+snippetSize))
	if space := strings.LastIndexAny(text[max(last, end-leadSize/2, start):end], " \n"); space >= 0 && end < len(text) {
		end = max(last, end-leadSize/2, start) + space
	}
	for start < first && !utf8.RuneStart(text[start]) {
		start++
	}
	for end > last && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return start, end
}

// render puts a passage on one line, and marks the occurrences in it.
func render(text string, start, end int, found []occurrence) (s Snippet) {
	found = slices.DeleteFunc(slices.Clone(found), func(o occurrence) bool { return o.start < start || o.end > end })
	s.Marks = [][2]int{}
	var line []rune
	if before, _ := utf8.DecodeLastRuneInString(strings.TrimRight(text[:start], " ")); start > 0 && !strings.ContainsRune("\n.?!。？！", before) {
		line = []rune("… ")
	}
	for i, r := range text[start:end] {
		if unicode.IsSpace(r) || unicode.IsControl(r) {
			r = ' '
		}
		if r == ' ' && (len(line) == 0 || line[len(line)-1] == ' ') {
			continue
		}
		if slices.ContainsFunc(found, func(o occurrence) bool { return o.start <= start+i && start+i < o.end }) {
			if len(s.Marks) == 0 || s.Marks[len(s.Marks)-1][1] < len(line) {
				s.Marks = append(s.Marks, [2]int{len(line)})
			}
			s.Marks[len(s.Marks)-1][1] = len(line) + 1
		}
		line = append(line, r)
	}
	s.Text = strings.TrimRight(string(line), " ")
	if strings.TrimSpace(text[end:]) != "" {
		s.Text += " …"
	}
	return s
}
