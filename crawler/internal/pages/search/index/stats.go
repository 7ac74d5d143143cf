package index

import (
	"math"

	lru "github.com/hashicorp/golang-lru/v2"

	"crawler/scheduler/weburl"
)

// Scope is the pages that a search looks at.
type Scope struct {
	Slots  weburl.SlotSet
	Errors bool // also those whose status is not 2xx
}

// scoped is the pages of a view that are in a scope.
type scoped struct {
	Scope
	has    []bool                  // by page
	stats  Stats                   // with no terms
	having *lru.Cache[string, int] // common terms cost the most to count, and come again
}

// within keeps its last result, as searches have the same scope while no slot moves.
func (v *View) within(scope Scope) *scoped {
	if last := v.lastScoped.Load(); last != nil && last.Scope == scope {
		return last
	}
	s := &scoped{Scope: scope, has: make([]bool, v.len())}
	s.having, _ = lru.New[string, int](1024) // the size is positive
	for number, page := range v.live {
		if !scope.Slots.Has(page.key.Slot()) {
			continue
		}
		s.stats.Links += uint64(page.links)
		if scope.Errors || !page.isError {
			s.has[number], s.stats.Pages, s.stats.Terms = true, s.stats.Pages+1, s.stats.Terms+int(page.length)
		}
	}
	v.lastScoped.Store(s)
	return s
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

// Count returns the statistics of the pages in a scope.
func (v *View) Count(q *Query, scope Scope) (Stats, error) {
	in := v.within(scope)
	stats := in.stats
	stats.Having = map[string]int{}
	s := scorers.Get().(*scorer)
	defer s.release()
	for _, term := range q.terms() {
		having, counted := in.having.Get(term)
		for i := 0; i < len(v.parts) && !counted; i++ {
			if err := s.matcher.Match(v.parts[i].Segment, []string{term}, in.has[v.starts[i]:], func(int, int) { having++ }); err != nil {
				return Stats{}, err
			}
		}
		in.having.Add(term, having)
		stats.Having[term] = having
	}
	return stats, nil
}
