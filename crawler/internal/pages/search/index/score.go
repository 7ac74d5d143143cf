package index

import (
	"cmp"
	"slices"
	"sync"

	"crawler/crawler/internal/pages/search/segment"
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

// maxPairPages bounds the positions that are compared for a pair of words. A pair of more common ones counts only in titles.
const maxPairPages = 5000

// marks is what a page was found to have. The low bits are the query's words.
type marks uint32

const (
	matched marks = 1 << (maxWords + iota) // enough to be a result
	inSite
	excluded
)

// tally is a page's standing in one search.
type tally struct {
	score float32
	marks marks
}

// scorer goes through a view a term at a time. Its memory serves one search after another.
type scorer struct {
	view    *View
	scoped  *scoped
	stats   *Stats
	matcher segment.Matcher
	tallies []tally // by page
	best    candidates
	ceiling float32 // no page has a higher score
	err     error
}

var scorers = sync.Pool{New: func() any { return new(scorer) }}

func (v *View) scorer(scope Scope, stats *Stats) *scorer {
	s := scorers.Get().(*scorer)
	s.view, s.scoped, s.stats, s.ceiling, s.err = v, v.within(scope), stats, 0, nil
	s.tallies = slices.Grow(s.tallies[:0], v.len())[:v.len()]
	clear(s.tallies)
	return s
}

func (s *scorer) release() {
	s.view, s.scoped = nil, nil
	scorers.Put(s)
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
		field := textField
		if min(s.stats.Having[pair[0]], s.stats.Having[pair[1]]) > maxPairPages {
			field = titleField
		}
		s.add(field, pair, pairWeight*s.stats.idf(pair), 0)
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
		s.add(textField, terms, 0, excluded)
	}
	for _, site := range q.sites {
		s.add(siteField, []string{site.host}, 0, inSite)
		needed |= inSite
	}
	for _, site := range q.otherSites {
		if site.prefix == "" {
			s.add(siteField, []string{site.host}, 0, excluded)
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
	// A count is set against k1(1 - b + b·length/average). Short fields have no length.
	var least, perTerm, perTitleTerm float32 = k1, 0, 0
	switch field {
	case textField:
		least, perTerm = k1*(1-b), k1*b*float32(s.stats.Pages)/float32(max(s.stats.Terms, 1))
	case titleField:
		least, perTitleTerm = k1*(1-b), k1*b/usualTitle
	}
	for i, p := range s.view.parts {
		start := s.view.starts[i]
		tallies := s.tallies[start:]
		s.err = cmp.Or(s.err, s.matcher.Match(p.Segment, phrase, s.scoped.has[start:], func(doc, count int) {
			page := &p.pages[doc]
			tallies[doc].add(weight, count, least+perTerm*float32(page.length)+perTitleTerm*float32(page.titleLength), found)
		}))
	}
}

// addAnchors is add for a field of the anchors.
func (s *scorer) addAnchors(field string, terms []string, weight float32, found marks) {
	phrase, pages := inField(field, terms), s.view.linked().pages
	s.ceiling += weight
	for _, f := range s.view.anchors.files {
		s.err = cmp.Or(s.err, s.matcher.Match(f.Segment, phrase, nil, func(doc, count int) {
			if pages[doc] >= 0 && s.scoped.has[pages[doc]] {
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
