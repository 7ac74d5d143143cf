package extract

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"

	"crawler/crawler/internal/content/extract/wcxb"
	"crawler/crawler/internal/testweb/samples"
	"crawler/storage"
)

// corpus visits every tenth page of WCXB, which lies beside the repository.
func corpus(t testing.TB, visit func(wcxb.Row)) {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		_, missing := os.Stat(filepath.Join(dir, "go.mod"))
		if missing == nil {
			break
		}
	}
	path := filepath.Join(dir, "../shared/corpora/wcxb-dev.jsonl.zst")
	_, err = os.Stat(path)
	if err != nil {
		t.Skipf("no corpus: %v", err)
	}
	err = wcxb.Read(path, 10, visit)
	if err != nil {
		t.Fatal(err)
	}
}

// The model was trained on these pages, so this catches a model and code that no longer fit each
// other. scripts/maintext.sh gives the scores on domains kept aside.
func TestMainTextConformance(t *testing.T) {
	scores, titles := wcxb.Scores{}, 0.0
	corpus(t, func(row wcxb.Row) {
		p := row.Page()
		d := Parse(p, p.Body)
		scores.Add(row.Type, wcxb.Compare(d.Text(), row.Text))
		titles += wcxb.Compare(d.Metadata().Title, row.Title).F1
	})
	titles /= scores["all"].Pages
	t.Logf("\n%stitles: %.4f", scores, titles)
	for name, c := range map[string][2]float64{
		"F1": {scores.Mean("all").F1, 0.90}, "articles": {scores.Mean("article").F1, 0.96}, "forums": {scores.Mean("forum").F1, 0.83},
		"recall of documentation": {scores.Mean("documentation").Recall, 0.98}, "titles": {titles, 0.85},
	} {
		if !(c[0] >= c[1]) {
			t.Errorf("%s: %.4f, want %.2f or more", name, c[0], c[1])
		}
	}
}

// TestManualsConformance reads every eighth page, or all if ALL_PAGES is set.
func TestManualsConformance(t *testing.T) {
	for _, dir := range []string{"/usr/share/doc/python3-doc/html/", "/usr/share/doc/postgresql-doc-15/html/", "/usr/share/doc/mkdocs/html/", "/usr/share/debian-reference/"} {
		t.Run(dir, func(t *testing.T) {
			var paths []string
			err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
				if strings.HasSuffix(path, ".html") {
					paths = append(paths, path)
				}
				return err
			})
			if err != nil || len(paths) == 0 {
				t.Skipf("its Debian package is not installed: %v", err)
			}
			var blocks, tables int
			for i, path := range paths {
				if i%8 == 2 || os.Getenv("ALL_PAGES") != "" {
					b, n := checkManualPage(t, path)
					blocks, tables = blocks+b, tables+n
				}
			}
			t.Logf("%d code blocks and %d tables", blocks, tables)
			if blocks == 0 {
				t.Error("found no code")
			}
		})
	}
}

// checkManualPage compares a page with its Markdown, rendered again.
func checkManualPage(t *testing.T, path string) (blocks, tables int) {
	body, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	d := Parse(samples.Page("http://site.test/", "text/html", ""), body)
	after := rendered(t, d.Markdown())
	missing := func(what string, before, after *goquery.Selection, key func(*goquery.Selection) string) int {
		found := map[string]int{}
		for _, s := range after.EachIter() {
			found[key(s)]++
		}
		for _, s := range before.EachIter() {
			found[key(s)]--
			if found[key(s)] < 0 && key(s) != "" {
				t.Errorf("%s loses the %s %.200q", path, what, key(s))
			}
		}
		return before.Length()
	}
	code := func(s *goquery.Selection) string {
		return strings.TrimRight(strings.TrimLeft(strings.NewReplacer("\u00a0", " ", "\u200b", "").Replace(s.Text()), "\n"), " \t\n")
	}
	// A table is the letters of its cells, in their rows.
	cells := func(table *goquery.Selection) (key string) {
		for _, row := range table.Find("tr").EachIter() {
			for _, cell := range row.Children().EachIter() {
				letters := strings.Map(func(r rune) rune {
					if r < 'A' || r == '_' {
						return -1
					}
					return r
				}, strings.Join(wcxb.Words(subscripts.Replace(cell.Text())), ""))
				if letters != "" {
					key += letters + "|"
				}
			}
			key += "\n"
		}
		return key
	}
	headed := d.tree.Find("table:has(th)").Not(".modal table, .navheader table, .navfooter table, .note > table, .tip > table, .warning > table, .caution > table, .important > table")
	return missing("code", d.tree.Find("pre").Not(".linenos pre"), after.Find("pre"), code), missing("table", headed, after.Find("table"), cells)
}

var subscripts = strings.NewReplacer("₀", "", "₁", "", "₂", "", "₃", "", "₄", "", "₅", "", "₆", "", "₇", "", "₈", "", "₉", "")

// BenchmarkCorpus takes every tenth page of WCXB. Run it with -cpu 1, so that the collector counts.
func BenchmarkCorpus(b *testing.B) {
	var pages []*storage.Page
	corpus(b, func(row wcxb.Row) { pages = append(pages, row.Page()) })
	for name, work := range map[string]func(*Document){
		"parse": func(*Document) {}, "facts": func(d *Document) { d.Facts() }, "digest": func(d *Document) { d.Digest() },
		"markdown": func(d *Document) { d.Metadata(); d.Markdown() },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				for _, p := range pages {
					work(Parse(p, p.Body))
				}
			}
			b.ReportMetric(float64(b.N*len(pages))/b.Elapsed().Seconds(), "pages/s")
		})
	}
}
