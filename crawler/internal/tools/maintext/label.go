package main

import (
	"cmp"
	"slices"

	"crawler/crawler/internal/content/extract/wcxb"
)

// label returns the share of each block that is in the right text, and how much the block can move
// its page's score. It returns nil if the page holds too little of that text to learn from.
func label(blocks []string, right string) (labels, weights []float32) {
	var page []string
	starts := []int{0}
	for _, block := range blocks {
		page = append(page, wcxb.Words(block)...)
		starts = append(starts, len(page))
	}
	want := wcxb.Words(right)
	matched, found := align(page, want, starts), 0
	for i := range blocks {
		words, hits := starts[i+1]-starts[i], 0
		for _, hit := range matched[starts[i]:starts[i+1]] {
			if hit {
				hits++
			}
		}
		found += hits
		labels = append(labels, float32(hits)/float32(max(words, 1)))
		weights = append(weights, min(float32(words+2)/float32(len(want)+100), 0.5))
	}
	if 5*found <= 2*len(want) {
		return nil, nil
	}
	return labels, weights
}

// align reports which words of a page are in want. It pairs the longest common passages first, and
// each word only once, so that a heading is found in the article and not in its table of contents.
func align(page, want []string, starts []int) []bool {
	const least = 3 // words of a passage
	places := map[[least]string][]int{}
	for j := 0; j+least <= len(want); j++ {
		key := [least]string(want[j:])
		places[key] = append(places[key], j)
	}
	type passage struct{ i, j, length int }
	var passages []passage
	for i := 0; i+least <= len(page); i++ {
		candidates := places[[least]string(page[i:])]
		for _, j := range candidates[:min(len(candidates), 100)] {
			if i > 0 && j > 0 && page[i-1] == want[j-1] {
				continue
			}
			length := least
			for i+length < len(page) && j+length < len(want) && page[i+length] == want[j+length] {
				length++
			}
			passages = append(passages, passage{i, j, length})
		}
	}
	slices.SortStableFunc(passages, func(a, b passage) int { return cmp.Compare(b.length, a.length) })
	matched, used := make([]bool, len(page)), make([]bool, len(want))
	for _, p := range passages {
		free := 0
		for k := range p.length {
			if !matched[p.i+k] && !used[p.j+k] {
				free++
			}
		}
		for k := 0; k < p.length && free >= least; k++ {
			if !matched[p.i+k] && !used[p.j+k] {
				matched[p.i+k], used[p.j+k] = true, true
			}
		}
	}
	// A block too short for a passage counts if its words are left over, and it stands near a match.
	left := map[string]int{}
	for j, word := range want {
		if !used[j] {
			left[word]++
		}
	}
	for b := range len(starts) - 1 {
		from, to := starts[b], starts[b+1]
		if to-from >= least || !slices.Contains(matched[max(from-8, 0):min(to+8, len(page))], true) ||
			slices.ContainsFunc(page[from:to], func(word string) bool { return left[word] <= 0 }) {
			continue
		}
		for i := from; i < to; i++ {
			matched[i] = true
			left[page[i]]--
		}
	}
	return matched
}
