package grep

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/testweb/samples"
)

// BenchmarkSearch inflates and searches a page of the test web.
func BenchmarkSearch(b *testing.B) {
	pages := samples.Web(b, false)
	random, words := rand.New(rand.NewPCG(1, 1)), make([]string, 5000)
	for i := range words {
		for range 6 + random.IntN(6) {
			words[i] += string(rune('a' + random.IntN(26)))
		}
	}
	for _, c := range []struct {
		name string
		api.GrepOptions
	}{
		{"literal", api.GrepOptions{Pattern: "deadlock"}},
		{"anycase", api.GrepOptions{Pattern: "deadlock", IgnoreCase: true}},
		{"regexp", api.GrepOptions{Pattern: `[a-z0-9.]+@[a-z]+\.(com|org)`}},
		{"everypage", api.GrepOptions{Pattern: "Read more"}},
		{"fixed", api.GrepOptions{Fixed: words}},
	} {
		for _, c.Raw = range []bool{false, true} {
			b.Run(fmt.Sprintf("%s/raw=%t", c.name, c.Raw), func(b *testing.B) {
				c.CountOnly = true
				m := mustNew(b, c.GrepOptions)
				var body []byte
				for i := 0; b.Loop(); i++ {
					p := pages[i%len(pages)]
					body, _ = coding.Decode(body, p.Body, p.Encoding, p.Size)
					m.Search(p.ContentType, body)
				}
			})
		}
	}
}
