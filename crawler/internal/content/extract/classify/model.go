package classify

import (
	"bytes"
	_ "embed"
	"encoding/binary"
	"math"
	"sync"
)

// The model was trained on WCXB by Murrough Foley (CC BY 4.0). It holds only numbers.
//
//go:embed model.bin
var embedded []byte

// Shipped returns the model that is built in.
var Shipped = sync.OnceValue(func() *Model {
	m := new(Model)
	if binary.Read(bytes.NewReader(embedded), binary.LittleEndian, m) != nil {
		panic("model.bin does not fit the code: run scripts/maintext.sh")
	}
	return m
})

// The model's dimensions.
const (
	Depth      = 6
	Bins       = 64 // values that a feature can have
	LexiconLen = 1 << 16
	// LexiconUnit is what a weight of 1 in a lexicon adds to the log odds.
	LexiconUnit = 1.0 / 64
)

// Model judges blocks in three steps. Two lexicons score the names of the elements around a block,
// and its words. The first forest judges it by those scores and its other features. The second
// judges it again, knowing what the first made of the rest of the page.
type Model struct {
	Names, Words Lexicon
	First        [120]Tree
	Second       [360]Tree
}

// Lexicon holds a weight for each hash of a name or a word.
type Lexicon [LexiconLen]int8

// Tree is a decision tree that asks the same question at every node of a level, so that it can judge
// eight blocks at once.
type Tree struct {
	Features, Thresholds [Depth]uint8 // a level's bit is set if its feature reaches its threshold
	Leaves               [1 << Depth]float32
}

// Matrix holds a byte for each feature of each block, a feature's bytes side by side.
type Matrix struct {
	Stride int // the blocks, rounded up to a multiple of 8
	Bytes  []byte
}

// Column returns a feature of all blocks.
func (m Matrix) Column(feature int) []byte { return m.Bytes[feature*m.Stride:][:m.Stride] }

// AddTo adds the tree's answer for each block to its log odds, of which there are m.Stride.
func (t *Tree) AddTo(odds []float32, m Matrix) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	var columns [Depth][]byte
	var lifts [Depth]uint64 // carry into a byte's top bit if it reaches the threshold
	for level, feature := range t.Features {
		columns[level], lifts[level] = m.Column(int(feature)), ones*uint64(0x80-t.Thresholds[level])
	}
	for i := 0; i < m.Stride; i += 8 {
		bits := func(level int) uint64 {
			return (binary.LittleEndian.Uint64(columns[level][i:i+8]) + lifts[level]) & tops >> (7 - level)
		}
		leaves, eight := bits(0)|bits(1)|bits(2)|bits(3)|bits(4)|bits(5), (*[8]float32)(odds[i:])
		eight[0] += t.Leaves[leaves&63]
		eight[1] += t.Leaves[leaves>>8&63]
		eight[2] += t.Leaves[leaves>>16&63]
		eight[3] += t.Leaves[leaves>>24&63]
		eight[4] += t.Leaves[leaves>>32&63]
		eight[5] += t.Leaves[leaves>>40&63]
		eight[6] += t.Leaves[leaves>>48&63]
		eight[7] += t.Leaves[leaves>>56&63]
	}
}

// Chances returns what a forest makes of each block.
func Chances(forest []Tree, m Matrix) []float32 {
	odds := make([]float32, m.Stride)
	for i := range forest {
		forest[i].AddTo(odds, m)
	}
	for i := range odds {
		odds[i] = Chance(odds[i])
	}
	return odds
}

// Chance turns log odds into a probability.
func Chance(odds float32) float32 { return float32(1 / (1 + math.Exp(float64(-odds)))) }

func (m *Model) judge(p *Page) []float32 {
	features := p.Features(&m.Names, &m.Words)
	p.AddContext(features, Chances(m.First[:], features))
	return Chances(m.Second[:], features)[:len(p.blocks)]
}

// Term is a set of a lexicon's weights, whose sum counts for a range of blocks.
type Term struct {
	From, To int
	Hashes   []uint32
	Salt     uint32 // tells apart the uses of one word or name
}

// Slot returns the place of a term's hash in a lexicon.
func (t Term) Slot(hash uint32) uint32 { return (hash + t.Salt) * 2654435761 >> 16 }

// Scale keeps a term of many hashes from outweighing the others.
func (t Term) Scale() float32 { return 1 / float32(math.Sqrt(float64(len(t.Hashes)+1))) }

func (l *Lexicon) score(t Term) float32 {
	sum := 0
	for _, hash := range t.Hashes {
		sum += int(l[t.Slot(hash)])
	}
	return float32(sum) * t.Scale() * LexiconUnit
}

// nameTerm holds the names of a box, unless it wraps most of the page or none of its words.
func (p *Page) nameTerm(b *box) Term {
	t, words := Term{From: b.from, To: b.to}, b.endWord-b.firstWord
	if words > 0 && 10*words <= 9*len(p.words) && p.blocks[b.from].first >= b.firstWord {
		t.Hashes = p.names[b.firstName:b.endName]
	}
	if 3*words > len(p.words) {
		t.Salt = 0x9e3779b9
	}
	return t
}

// wordTerm holds the first words of a block.
func (p *Page) wordTerm(i int) Term {
	words := p.wordsOf(&p.blocks[i])
	t := Term{From: i, To: i + 1, Hashes: words[:min(len(words), 48)]}
	if len(words) > 8 {
		t.Salt = 0x9e3779b9
	}
	return t
}

// Terms returns what the two lexicons are asked about the page.
func (p *Page) Terms() (names, words []Term) {
	for i := range p.boxes {
		t := p.nameTerm(&p.boxes[i])
		if len(t.Hashes) > 0 {
			names = append(names, t)
		}
	}
	for i := range p.blocks {
		words = append(words, p.wordTerm(i))
	}
	return names, words
}
