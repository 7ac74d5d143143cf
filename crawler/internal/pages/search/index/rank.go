package index

import (
	"cmp"
	"context"
	"slices"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Hit is a page that matches a query.
type Hit struct {
	URL    weburl.URL
	Seq    storage.Seq
	Title  string
	Score  float32
	Copies [2]uint64 // a page that shares one of these is a copy of it
	IsCopy bool      // it names another URL as its canonical one
}

// Ranking is the best hits, in order, and no two of them copies.
type Ranking struct {
	Hits []Hit
	// Rest is about how many more pages match. It is 0 only if there are none.
	Rest int
}

// add takes the next best hit, unless it is a copy of one that was seen.
func (r *Ranking) add(h Hit, seen map[uint64]bool) {
	if !seen[h.Copies[0]] && !seen[h.Copies[1]] {
		r.Hits = append(r.Hits, h)
	}
	seen[h.Copies[0]], seen[h.Copies[1]] = true, true
}

// Merge makes one ranking, with up to limit hits, of those of different slots.
func Merge(rankings []Ranking, limit int) (merged Ranking) {
	var hits []Hit
	for _, r := range rankings {
		hits, merged.Rest = append(hits, r.Hits...), merged.Rest+r.Rest
	}
	slices.SortFunc(hits, func(a, b Hit) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(KeyOf(a.URL), KeyOf(b.URL)))
	})
	seen := map[uint64]bool{}
	for _, h := range hits {
		if len(merged.Hits) == limit {
			merged.Rest++
		} else {
			merged.add(h, seen)
		}
	}
	return merged
}

// Rank returns up to limit of the best pages in a scope that picks accepts, given the statistics of the whole group.
func (v *View) Rank(ctx context.Context, q *Query, scope Scope, stats Stats, limit int, picks func(Hit) bool) (r Ranking, err error) {
	scorer := v.scorer(scope, &stats)
	defer scorer.release()
	rest, next := scorer.candidates(q), candidates(nil)
	seen, tried, picked := map[uint64]bool{}, 0, 0
	for err = scorer.err; err == nil && len(next)+len(rest) > 0 && len(r.Hits) < limit; next = next[1:] {
		if len(next) == 0 {
			next = rest.takeBest(min(len(rest), 2*max(limit, tried)))
		}
		s, doc := v.locate(int(next[0].number))
		page, readErr := readRecord(s, doc, false)
		hit := Hit{page.url, page.at.Seq, page.title, next[0].score, page.copies, page.isCopy}
		tried, err = tried+1, cmp.Or(readErr, ctx.Err())
		if err == nil && q.inSites(hit.URL) && picks(hit) {
			picked++
			r.add(hit, seen)
		}
	}
	if left := len(next) + len(rest); left > 0 {
		r.Rest = max(1, left*picked/max(tried, 1))
	}
	return r, err
}

// candidates scores the pages, and returns those that match.
func (s *scorer) candidates(q *Query) candidates {
	needed, all := s.score(q)
	inlinks := s.view.linked().inlinks
	s.best = s.best[:0]
	for i, p := range s.view.parts {
		start := s.view.starts[i]
		for doc, t := range s.tallies[start:s.view.starts[i+1]] {
			if t.marks&(needed|excluded) != needed {
				continue
			}
			links, page := float32(inlinks[start+doc]), &p.pages[doc]
			score := cmp.Or(t.score, 1) * (1 + linkWeight*links/(links+halfLinks)) * page.weight() // site: alone gives no score
			if t.marks&all == all {
				score += s.ceiling * (1 + linkWeight)
			}
			s.best = append(s.best, candidate{score, int32(start + doc), page.key})
		}
	}
	return s.best
}

type candidate struct {
	score  float32
	number int32
	key    Key
}

func (c candidate) before(other candidate) bool {
	return c.score > other.score || c.score == other.score && c.key < other.key
}

// candidates may be most pages, of which few are looked at.
type candidates []candidate

// takeBest removes the n best, and returns them in order. It sorts only those that beat the nth best so far.
func (all *candidates) takeBest(n int) (best candidates) {
	c, kept := *all, 0
	last := candidate{score: -1}
	sortKept := func() {
		slices.SortFunc(c[:kept], func(a, b candidate) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.key, b.key)) })
		kept = min(kept, n)
	}
	for i := range c {
		if c[i].before(last) {
			c[kept], c[i], kept = c[i], c[kept], kept+1
		}
		if kept == 2*n {
			sortKept()
			last = c[n-1]
		}
	}
	sortKept()
	*all = c[kept:]
	return c[:kept]
}
