package main

import (
	"math/rand/v2"

	"crawler/crawler/internal/content/extract/classify"
)

const (
	sampleSize   = 12_000 // blocks that a tree is fitted to
	featureShare = 0.3    // of the features, those that a level may ask about
	smoothing    = 3.0    // pulls a leaf to zero unless blocks worth several pages reach it
)

// booster fits trees to the errors of the trees before them, under the logistic loss.
type booster struct {
	matrix                classify.Matrix
	features              int
	labels, weights, odds []float32
	random                *rand.Rand
}

// pull is the first and the second derivative of the loss.
type pull struct{ slope, curve float32 }

func (p *pull) add(q pull)   { p.slope, p.curve = p.slope+q.slope, p.curve+q.curve }
func (p pull) gain() float32 { return p.slope * p.slope / (p.curve + smoothing) }

func newBooster(examples []*example, matrices map[*example]classify.Matrix, features int, random *rand.Rand) *booster {
	b := &booster{features: features, random: random}
	for _, e := range examples {
		b.labels, b.weights = append(b.labels, e.labels...), append(b.weights, e.weights...)
	}
	stride := (len(b.labels) + 7) &^ 7
	b.matrix, b.odds = classify.Matrix{Stride: stride, Bytes: make([]byte, stride*features)}, make([]float32, stride)
	at := 0
	for _, e := range examples {
		for feature := range features {
			copy(b.matrix.Column(feature)[at:], matrices[e].Column(feature)[:len(e.labels)])
		}
		at += len(e.labels)
	}
	return b
}

func (b *booster) fit(forest []classify.Tree, rate float32) {
	const treesPerSample = 4
	var s sample
	for i := range forest {
		if i%treesPerSample == 0 {
			s = b.draw()
		}
		forest[i] = b.grow(s, rate)
		forest[i].AddTo(b.odds, b.matrix)
	}
}

// sample is some blocks, each of which stands for several.
type sample struct {
	blocks  []int
	weights []float32
	columns [][]byte
}

// draw picks blocks with a chance that grows with their weight and their error.
func (b *booster) draw() (s sample) {
	needs, total := make([]float32, len(b.labels)), float32(0)
	for i, label := range b.labels {
		miss := classify.Chance(b.odds[i]) - label
		needs[i] = b.weights[i] * (max(miss, -miss) + 0.03)
		total += needs[i]
	}
	for i, need := range needs {
		chance := min(need*sampleSize/total, 1)
		if b.random.Float32() < chance {
			s.blocks, s.weights = append(s.blocks, i), append(s.weights, b.weights[i]/chance)
		}
	}
	for feature := range b.features {
		all, column := b.matrix.Column(feature), make([]byte, len(s.blocks))
		for k, i := range s.blocks {
			column[k] = all[i]
		}
		s.columns = append(s.columns, column)
	}
	return s
}

func (b *booster) grow(s sample, rate float32) (tree classify.Tree) {
	pulls, leaves := make([]pull, len(s.blocks)), make([]uint8, len(s.blocks))
	for k, i := range s.blocks {
		chance := classify.Chance(b.odds[i])
		pulls[k] = pull{(b.labels[i] - chance) * s.weights[k], chance * (1 - chance) * s.weights[k]}
	}
	for level := range classify.Depth {
		best := float32(-1)
		for feature, column := range s.columns {
			if b.random.Float32() > featureShare {
				continue
			}
			threshold, gain := bestSplit(column, leaves, pulls, 1<<level)
			if gain > best {
				best, tree.Features[level], tree.Thresholds[level] = gain, uint8(feature), threshold
			}
		}
		for k, value := range s.columns[tree.Features[level]] {
			if value >= tree.Thresholds[level] {
				leaves[k] |= 1 << level
			}
		}
	}
	var sums [1 << classify.Depth]pull
	for k, leaf := range leaves {
		sums[leaf].add(pulls[k])
	}
	for leaf, sum := range sums {
		tree.Leaves[leaf] = rate * sum.slope / (sum.curve + smoothing)
	}
	return tree
}

// bestSplit returns the threshold of a feature that gains most when it splits every leaf.
func bestSplit(column, leaves []uint8, pulls []pull, leafCount int) (threshold uint8, gain float32) {
	var histograms [1 << (classify.Depth - 1)][classify.Bins]pull
	for k, value := range column {
		histograms[leaves[k]%uint8(len(histograms))][value%classify.Bins].add(pulls[k])
	}
	var gains [classify.Bins]float32
	for leaf := range leafCount {
		var all, below pull
		for _, bin := range &histograms[leaf] {
			all.add(bin)
		}
		for value, bin := range &histograms[leaf] {
			gains[value] += below.gain() + pull{all.slope - below.slope, all.curve - below.curve}.gain()
			below.add(bin)
		}
	}
	for value, g := range gains {
		if g > gain {
			threshold, gain = uint8(value), g
		}
	}
	return threshold, gain
}
