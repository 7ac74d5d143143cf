package index

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"crawler/crawler/internal/pages/search/segment"
	"crawler/scheduler/weburl"
)

// BM25's usual parameters. A title's length is set against usualTitle terms.
const k1, b, usualTitle = 1.2, 0.75, 8

// A page's score is the sum of BM25 in each field. The text has the weight 1.
const (
	titleWeight, urlWeight, anchorWeight = 0.5, 0.2, 0.4
	// nameWeight is for a page that is called just what the query says.
	nameWeight = 0.6
	// pairWeight is for two words that stand together as they do in the query.
	pairWeight = 0.15
	// In a script with no spaces, each character counts, each two of them, and the whole run.
	characterWeight, characterPairWeight, runWeight = 0.5, 0.5, 0.1
	// Links raise a score by up to linkWeight of itself, and by half of that if halfLinks pages have one.
	linkWeight, halfLinks = 0.2, 8
)

// Scope is the pages that a search looks at.
type Scope struct {
	Slots  weburl.SlotSet
	Errors bool // also those whose status is not 2xx
}

func (s *Scope) has(page *summary) bool {
	return s.Slots.Has(page.key.Slot()) && (s.Errors || !page.isError)
}

// Stats is what BM25 needs to know of all pages. Those of different slots add up.
type Stats struct {
	Pages, Terms int
	Having       map[string]int // by term of the query: the pages that have it
	// Links changes with any page of the slots, or any link of one.
	Links uint64
}

// Add adds other to s.
func (s *Stats) Add(other Stats) {
	s.Pages, s.Terms, s.Links = s.Pages+other.Pages, s.Terms+other.Terms, s.Links+other.Links
	if s.Having == nil {
		s.Having = map[string]int{}
	}
	for term, pages := range other.Having {
		s.Having[term] += pages
	}
}

// idf is the sum of the terms' inverse document frequencies.
func (s *Stats) idf(terms []string) (sum float32) {
	for _, term := range terms {
		having := float64(min(s.Having[term], s.Pages))
		sum += float32(math.Log(1 + (float64(s.Pages)-having+0.5)/(having+0.5)))
	}
	return sum
}

// marks is what a page was found to have. The low bits are the query's words.
type marks uint32

const (
	matched marks = 1 << (maxWords + iota) // enough to be a result
	inSite
	barred // it is dead, out of the scope or excluded
)

// tally is a page's standing in one search.
type tally struct {
	score               float32
	marks               marks
	textNorm, titleNorm float32 // BM25's k1(1 - b + b·length/average)
}

// scorer goes through a view a term at a time. Its memory serves one search after another.
type scorer struct {
	view    *View
	stats   *Stats
	matcher segment.Matcher
	tallies []tally // by page
	ceiling float32 // no page has a higher score
	err     error
}

var scorers = sync.Pool{New: func() any { return new(scorer) }}

func (v *View) scorer(scope Scope, stats *Stats) *scorer {
	s := scorers.Get().(*scorer)
	s.view, s.stats, s.ceiling, s.err = v, stats, 0, nil
	s.tallies = slices.Grow(s.tallies[:0], v.len())[:v.len()]
	for i := range s.tallies {
		s.tallies[i] = tally{marks: barred}
	}
	perTerm := k1 * b * float32(stats.Pages) / float32(max(stats.Terms, 1))
	for number, page := range v.live {
		if scope.has(page) {
			s.tallies[number] = tally{textNorm: k1*(1-b) + perTerm*float32(page.length), titleNorm: k1*(1-b) + k1*b/usualTitle*float32(page.titleLength)}
		}
	}
	return s
}

func (s *scorer) release() {
	s.view = nil
	scorers.Put(s)
}

// Count returns the statistics of the pages in a scope.
func (v *View) Count(q *Query, scope Scope) (Stats, error) {
	stats := Stats{Having: map[string]int{}}
	counted := make([]bool, v.len())
	for number, page := range v.live {
		if scope.Slots.Has(page.key.Slot()) {
			stats.Links += uint64(page.links)
		}
		if scope.has(page) {
			counted[number], stats.Pages, stats.Terms = true, stats.Pages+1, stats.Terms+int(page.length)
		}
	}
	s := scorers.Get().(*scorer)
	defer s.release()
	for _, term := range q.terms() {
		having := 0
		for i, p := range v.parts {
			err := s.matcher.Match(p.Segment, []string{term}, func(doc, _ int) {
				if counted[v.starts[i]+doc] {
					having++
				}
			})
			if err != nil {
				return Stats{}, err
			}
		}
		stats.Having[term] = having
	}
	return stats, nil
}

// score tallies all pages, and returns the marks that a result needs and those of one with all the words.
func (s *scorer) score(q *Query) (needed, all marks) {
	for i, w := range q.words {
		has := marks(1) << i
		all |= has
		if w.required {
			needed |= has
		}
		if !w.unspaced || len(w.terms) == 1 {
			s.addEverywhere(w.terms, 1, has|matched)
			continue
		}
		for j := range w.terms {
			s.add(textField, w.terms[j:j+1], characterWeight*s.stats.idf(w.terms[j:j+1]), 0)
			if j > 0 {
				s.addEverywhere(w.terms[j-1:j+1], characterPairWeight, matched)
			}
		}
		s.addEverywhere(w.terms, runWeight, has)
	}
	for _, pair := range q.pairs {
		s.add(textField, pair, pairWeight*s.stats.idf(pair), 0)
	}
	for _, w := range q.stops {
		s.add(titleField, w.terms, titleWeight*s.stats.idf(w.terms), 0)
	}
	if q.name != "" {
		// The least idf is for a name that is also on every page, such as that of a manual's subject.
		weight := nameWeight * max(s.stats.idf(q.terms()), 2)
		s.add(nameField, []string{q.name}, weight, 0)
		s.addAnchors(nameField, []string{q.name}, weight, 0)
	}
	for _, terms := range q.excluded {
		s.add(textField, terms, 0, barred)
	}
	for _, site := range q.sites {
		s.add(siteField, []string{site.host}, 0, inSite)
		needed |= inSite
	}
	for _, site := range q.otherSites {
		if site.prefix == "" {
			s.add(siteField, []string{site.host}, 0, barred)
		}
	}
	if len(q.words) > 0 || len(q.sites) == 0 {
		needed |= matched
	}
	return needed, all
}

func (s *scorer) addEverywhere(terms []string, weight float32, found marks) {
	weight *= s.stats.idf(terms)
	s.add(textField, terms, weight, found)
	s.add(titleField, terms, weight*titleWeight, found)
	s.add(urlField, terms, weight*urlWeight, found)
	s.addAnchors(anchorField, terms, weight*anchorWeight, found)
}

// add scores and marks the pages that have a phrase in a field.
func (s *scorer) add(field string, terms []string, weight float32, found marks) {
	phrase := inField(field, terms)
	s.ceiling += weight
	isText, isTitle := field == textField, field == titleField
	for i, p := range s.view.parts {
		tallies := s.tallies[s.view.starts[i]:]
		s.err = cmp.Or(s.err, s.matcher.Match(p.Segment, phrase, func(doc, count int) {
			t, norm := &tallies[doc], float32(k1)
			if isText {
				norm = t.textNorm
			} else if isTitle {
				norm = t.titleNorm
			}
			t.add(weight, count, norm, found)
		}))
	}
}

// addAnchors is add for a field of the anchors.
func (s *scorer) addAnchors(field string, terms []string, weight float32, found marks) {
	phrase, pages := inField(field, terms), s.view.linked().pages
	s.ceiling += weight
	for _, f := range s.view.anchors.files {
		s.err = cmp.Or(s.err, s.matcher.Match(f.Segment, phrase, func(doc, count int) {
			if pages[doc] >= 0 {
				s.tallies[pages[doc]].add(weight, count, 2*k1, found)
			}
		}))
		pages = pages[f.Len():]
	}
}

func (t *tally) add(weight float32, count int, norm float32, found marks) {
	t.score += weight * float32(count) / (float32(count) + norm)
	t.marks |= found
}

func inField(field string, terms []string) (phrase []string) {
	for _, term := range terms {
		phrase = append(phrase, field+term)
	}
	return phrase
}
