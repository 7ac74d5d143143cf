package classify

import (
	"slices"
	"testing"

	"golang.org/x/net/html"

	"crawler/crawler/internal/content/extract/markup"
	"crawler/crawler/internal/content/extract/view"
)

func TestFeaturesFillTheirColumns(t *testing.T) {
	root, _ := markup.Parse("<p>beans and peas<p>beans and peas", false)
	p := New(view.Of([]*html.Node{root.FirstChild}, nil), Hints{})
	m := p.Features(new(Lexicon), new(Lexicon))
	// The last of the first features says that the page has no headline.
	if m.Column(FirstFeatures - 1)[0] != 1 || slices.Max(m.Bytes[FirstFeatures*m.Stride:]) != 0 {
		t.Error("FirstFeatures is not the number of features")
	}
	p.AddContext(m, []float32{1, 1})
	if m.Column(AllFeatures - 1)[0] == 0 || slices.Max(m.Bytes) >= Bins {
		t.Errorf("got %v", m.Bytes)
	}
}

func TestTreeJudgesEachBlockByItsOwnFeatures(t *testing.T) {
	m := Matrix{Stride: 16, Bytes: make([]byte, 16*Depth)}
	for i := range m.Bytes {
		m.Bytes[i] = byte(i * 37 % Bins)
	}
	tree := Tree{Features: [Depth]uint8{5, 0, 3, 1, 2, 4}, Thresholds: [Depth]uint8{0, 1, 20, 32, 50, Bins - 1}}
	for leaf := range tree.Leaves {
		tree.Leaves[leaf] = float32(leaf)
	}
	odds := make([]float32, m.Stride)
	tree.AddTo(odds, m)
	for block, got := range odds {
		want := 0
		for level, feature := range tree.Features {
			if m.Column(int(feature))[block] >= tree.Thresholds[level] {
				want |= 1 << level
			}
		}
		if int(got) != want {
			t.Errorf("block %d reaches leaf %v, want %d", block, got, want)
		}
	}
}
