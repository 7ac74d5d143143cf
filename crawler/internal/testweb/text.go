package testweb

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

const (
	blockSize  = 12 << 10
	blockCount = 1024
)

// textBlocks makes the markup that pages are assembled from. The links in its
// comments and scripts are not links: a request for one counts as stray.
func textBlocks(seed uint64) []block {
	const consonants, vowels = "bcdfghlmnprstvw", "aeiou"
	r := rand.New(rand.NewPCG(seed, 0))
	vocabulary := make([]string, 5000)
	for i := range vocabulary {
		for range 1 + r.IntN(4) {
			vocabulary[i] += string([]byte{consonants[r.IntN(len(consonants))], vowels[r.IntN(len(vowels))]})
		}
	}
	// Word frequencies as in a real language make the text compress like one.
	zipf := rand.NewZipf(r, 1.3, 2, uint64(len(vocabulary)-1))
	var picked []string
	words := func(n int) string {
		picked = picked[:0]
		for range n {
			picked = append(picked, vocabulary[zipf.Uint64()])
		}
		return strings.Join(picked, " ")
	}
	blocks := make([]block, blockCount)
	for i := range blocks {
		b := make([]byte, 0, blockSize+512)
		for len(b) < blockSize {
			switch r.IntN(12) {
			case 0:
				b = fmt.Appendf(b, "<script>window.items.push({id: %d, html: '<a href=\"/stray/script\">%s</a>'});</script>\n", r.IntN(1e5), words(6))
			case 1:
				b = fmt.Appendf(b, "<!-- <a href=\"/stray/comment\">%s</a> -->\n", words(2))
			case 2, 3, 4:
				b = fmt.Appendf(b, "<div class=\"card card-%s\" data-id=\"%d\"><div class=\"card-body\"><span class=\"label\">%s</span></div></div>\n", words(1), r.IntN(1e3), words(4))
			case 5, 6:
				b = fmt.Appendf(b, "<table class=\"data\"><tr><td>%s</td><td class=\"number\">%d</td></tr></table>\n", words(2), r.IntN(1e3))
			default:
				b = fmt.Appendf(b, "<p>%s <em>%s</em> &amp; %s.</p>\n", words(12), words(2), words(10))
			}
		}
		blocks[i] = newBlock(b)
	}
	return blocks
}
