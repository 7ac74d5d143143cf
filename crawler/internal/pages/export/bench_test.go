package export

import (
	"path/filepath"
	"strconv"
	"testing"

	"crawler/crawler/api"
	"crawler/crawler/internal/testweb/samples"
	"crawler/scheduler/weburl"
)

// BenchmarkExport renders a page of the test web and writes it to disk. Commit is included.
func BenchmarkExport(b *testing.B) {
	for _, sent := range []string{"gzip", "plain"} {
		pages := samples.Web(b, sent == "plain")
		for _, format := range Formats {
			b.Run(format+"/"+sent, func(b *testing.B) {
				o := SinkOptions{ExportOptions: api.ExportOptions{Format: format}, Path: filepath.Join(b.TempDir(), "out")}
				renderer, sink := must(NewRenderer(o.ExportOptions)), must(NewSink(o))
				var row []byte
				b.ReportAllocs()
				for i := range b.N {
					p := *pages[i%len(pages)]
					p.URL += weburl.URL("?" + strconv.Itoa(i))
					row = must(renderer.Render(b.Context(), row[:0], onlyVersion(&p)))
					if err := sink.Write(row); err != nil {
						b.Fatal(err)
					}
				}
				must(sink.Commit())
			})
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
