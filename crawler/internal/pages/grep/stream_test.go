package grep

import (
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"crawler/crawler/api"
)

func TestAStreamIsSearchedAsAWholeBodyIs(t *testing.T) {
	words := []string{"needle", "NEEDLE", "hay", "é", " ", " ", "\n", "\r\n", "\n", strings.Repeat("x", 30)}
	random := rand.New(rand.NewPCG(1, 2))
	numbers := func(lines []api.Line) (all []int) {
		for _, line := range lines {
			all = append(all, line.Number)
		}
		return all
	}
	for round := range 400 {
		var text strings.Builder
		for range random.IntN(400) {
			text.WriteString(words[random.IntN(len(words))])
		}
		o := []api.GrepOptions{{Pattern: "ne+dle"}, {Fixed: []string{"needle", "éhay"}, IgnoreCase: true}, {Pattern: "hay", Raw: true}, {Pattern: "hay", CountOnly: true}}[round%4]
		m := mustNew(t, o)
		m.windows = windows{text: 40, overlap: 12}
		wantCount, want := m.Search("text/plain; charset=utf-8", []byte(text.String()))
		count, lines, err := m.SearchStream("text/plain; charset=utf-8", strings.NewReader(text.String()), text.Len())
		if err != nil || count != wantCount || !slices.Equal(numbers(lines), numbers(want)) {
			t.Fatalf("%+v in %q: got %d at %v (%v), want %d at %v", o, text.String(), count, numbers(lines), err, wantCount, numbers(want))
		}
	}
}

func TestStreamsOfEachType(t *testing.T) {
	far := strings.Repeat("ascii\n", 20_000)
	for _, c := range []struct {
		contentType, body string
		want              []api.Line
	}{
		{"text/html", strings.Repeat("<p class=café>a", 50) + "<p>caf&eacute;", []api.Line{{Number: 51, Text: "café"}}},
		{"text/plain", far + "café", []api.Line{{Number: 20_001, Text: "café"}}},
		{"text/plain; charset=latin1", far + "caf\xE9", []api.Line{{Number: 20_001, Text: "café"}}},
		{"text/plain", "\xFF\xFE\n\x00c\x00a\x00f\x00\xE9\x00", []api.Line{{Number: 2, Text: "café"}}},
		{"image/png", "café", nil},
	} {
		m := mustNew(t, api.GrepOptions{Pattern: "café"})
		m.windows = windows{text: 100, markup: 100, overlap: 10}
		if _, lines, err := m.SearchStream(c.contentType, strings.NewReader(c.body), len(c.body)); err != nil || !slices.Equal(lines, c.want) {
			t.Errorf("%s: got %v, %v", c.contentType, lines, err)
		}
	}
	failing := io.MultiReader(strings.NewReader(far), iotest.ErrReader(io.ErrClosedPipe))
	if _, _, err := mustNew(t, api.GrepOptions{Pattern: "x"}).SearchStream("text/plain", failing, 0); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a failure to read became %v", err)
	}
}
