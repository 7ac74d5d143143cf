package links

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// generatedPages makes pages of 54 KiB with 76 links, and a tag in every 26 bytes or so.
func generatedPages(count int) (pages [][]byte) {
	r := rand.New(rand.NewPCG(1, 1))
	prose := func(words int) (s string) {
		for range words {
			s += strings.Repeat("la", 1+r.IntN(4)) + " "
		}
		return s
	}
	menu := func(b []byte) []byte {
		for range 38 {
			b = fmt.Appendf(b, "<li><a class=\"item\" href=\"/part/%d.html\">%s</a></li>\n", r.IntN(1e4), prose(2))
		}
		return b
	}
	for range count {
		b := menu([]byte(`<!DOCTYPE html><html><head><meta charset="utf-8"><title>Page</title></head><body>`))
		for len(b) < 52<<10 {
			switch n := r.IntN(12); {
			case n < 1:
				b = fmt.Appendf(b, "<script>show(%d, '<a href=\"/no\">%s</a>')</script>\n", r.IntN(1e5), prose(9))
			case n < 2:
				b = fmt.Appendf(b, "<!-- <a href=\"/no\">%s</a> -->\n", prose(3))
			case n < 5:
				b = fmt.Appendf(b, "<div class=\"%s\" id=\"%d\"><div class=\"inner\"><span class=\"note\">%s</span></div></div>\n", prose(2), r.IntN(1e3), prose(5))
			case n < 7:
				b = fmt.Appendf(b, "<table class=\"list\"><tr><td>%s</td><td class=\"amount\">%d</td></tr></table>\n", prose(2), r.IntN(1e3))
			default:
				b = fmt.Appendf(b, "<p>%s<em>%s</em>%s</p>\n", prose(12), prose(2), prose(10))
			}
		}
		pages = append(pages, menu(b))
	}
	return pages
}

// BenchmarkScan times Scan and a Key for each link, over enough pages to defeat branch prediction.
func BenchmarkScan(b *testing.B) {
	run := func(b *testing.B, pages [][]byte) {
		for _, assets := range []bool{false, true} {
			b.Run(fmt.Sprint("assets=", assets), func(b *testing.B) {
				var s Scanner
				size, links := 0, 0
				for i := 0; b.Loop(); i++ {
					d := Document{URL: origin + "/d/p.html", ContentType: "text/html", Body: pages[i%len(pages)]}
					r := s.Scan(d, Options{Assets: assets})
					for _, ref := range r.Refs {
						r.Base.Key(0, ref.Text)
					}
					size, links = size+len(d.Body), links+len(r.Refs)
				}
				b.SetBytes(int64(size / b.N))
				b.ReportMetric(float64(size/b.N)/1024, "KiB/page")
				b.ReportMetric(float64(links/b.N), "links/page")
			})
		}
	}
	b.Run("generated", func(b *testing.B) { run(b, generatedPages(100)) })
	for name, pattern := range manuals {
		b.Run(name, func(b *testing.B) { run(b, manualPages(b, pattern, 200)) })
	}
}

// BenchmarkHostile shows the same rate at both sizes as long as time is linear.
func BenchmarkHostile(b *testing.B) {
	for _, c := range hostile {
		for _, size := range []int{400 << 10, 4000 << 10} {
			b.Run(fmt.Sprintf("%q/%d", c, size), func(b *testing.B) {
				var s Scanner
				d := hostilePage(c, size)
				b.SetBytes(int64(2 * size))
				for b.Loop() {
					s.Scan(d, Options{MaxLinks: 1000})
					s.Scan(d, Options{MaxLinks: 1000, Assets: true})
				}
			})
		}
	}
}
