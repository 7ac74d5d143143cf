package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"crawler/crawler/internal/content/extract/classify"
)

func fitLexicons(model *classify.Model, examples []*example, random *rand.Rand) {
	model.Names = fitLexicon(examples, func(e *example) []classify.Term { return e.names }, random)
	model.Words = fitLexicon(examples, func(e *example) []classify.Term { return e.words }, random)
}

// fitLexicon is logistic regression by AdaGrad, a page at a time. Only what several domains use gets
// a weight, so that none belongs to one site.
func fitLexicon(examples []*example, termsOf func(*example) []classify.Term, random *rand.Rand) (lexicon classify.Lexicon) {
	const leastDomains, epochs, rate, damping = 6, 4, 0.25, 0.002
	domains := make([][]uint32, classify.LexiconLen)
	for _, e := range examples {
		for _, term := range termsOf(e) {
			for _, hash := range term.Hashes {
				seen := &domains[term.Slot(hash)]
				if len(*seen) < leastDomains && !slices.Contains(*seen, e.domain) {
					*seen = append(*seen, e.domain)
				}
			}
		}
	}
	var weights, squares, gradients [classify.LexiconLen]float32
	for range epochs {
		for _, i := range random.Perm(len(examples)) {
			e, terms := examples[i], termsOf(examples[i])
			steps := make([]float32, len(e.labels)+1) // by which the odds change at each block
			for _, term := range terms {
				var sum float32
				for _, hash := range term.Hashes {
					sum += weights[term.Slot(hash)]
				}
				steps[term.From] += sum * term.Scale()
				steps[term.To] -= sum * term.Scale()
			}
			errors, odds := make([]float32, len(steps)), float32(0) // summed up to each block
			for b, label := range e.labels {
				odds += steps[b]
				errors[b+1] = errors[b] + (classify.Chance(odds)-label)*(e.weights[b]+0.003)
			}
			var touched []uint32
			for _, term := range terms {
				gradient := (errors[term.To] - errors[term.From]) * term.Scale()
				for _, hash := range term.Hashes {
					slot := term.Slot(hash)
					if gradients[slot] == 0 && len(domains[slot]) == leastDomains {
						touched = append(touched, slot)
					}
					gradients[slot] += gradient
				}
			}
			for _, slot := range touched {
				squares[slot] += gradients[slot] * gradients[slot]
				weights[slot] -= rate * gradients[slot] / float32(math.Sqrt(float64(squares[slot]+damping)))
				gradients[slot] = 0
			}
		}
	}
	for slot, weight := range weights {
		lexicon[slot] = int8(min(max(math.Round(float64(weight/classify.LexiconUnit)), -127), 127))
	}
	return lexicon
}
