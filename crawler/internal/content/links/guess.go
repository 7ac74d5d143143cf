package links

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/gogs/chardet"
)

const (
	// The detector is given 1 to 8 KiB. It trusts no less, so a shorter sample is repeated.
	minSample, maxSample = 1 << 10, 8 << 10
	// bareConfidence is what it has in a charset when the bytes are merely valid in it.
	bareConfidence = 10
)

var endsWord = byteSet(" \t\n\f\r<>\"")

// guessCharset detects the charset of a page that is neither ASCII nor UTF-8.
func guessCharset(body []byte) string {
	// Markup and English only mislead the detector, so it gets the words that have other bytes.
	var sample []byte
	for word, rest := cutWord(body, &endsWord); len(word) > 0 && len(sample) < maxSample; word, rest = cutWord(rest, &endsWord) {
		if len(word) > 2 && !isASCII(word) { // a lone × would pass for Russian
			sample = append(append(sample, word[:min(len(word), maxSample)]...), ' ')
		}
	}
	if len(sample) == 0 {
		return defaultCharset
	}
	guesses, _ := chardet.NewTextDetector().DetectAll(bytes.Repeat(sample, 1+minSample/len(sample))) // with an error, there are none
	// The detector's order among equals varies from run to run, and all nodes must read a page alike.
	slices.SortFunc(guesses, func(a, b chardet.Result) int {
		return cmp.Or(b.Confidence-a.Confidence, strings.Compare(a.Charset, b.Charset))
	})
	for _, guess := range guesses {
		if charset := charsetNamed([]byte(strings.Replace(guess.Charset, "GB-", "GB", 1))); charset != "" && guess.Confidence > bareConfidence {
			return charset
		}
	}
	return defaultCharset
}
