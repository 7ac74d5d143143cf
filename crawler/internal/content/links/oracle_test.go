package links

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/PuerkitoBio/goquery"
	"golang.org/x/net/html"
)

// treeOnly matches elements around which building a tree drops tags or changes how they are read.
var treeOnly = regexp.MustCompile(`(?i)<(select|frame|svg|math|template|image)`)

// oracle returns the distinct addresses of links, inline frames and images in goquery's tree.
func oracle(body []byte) (pages, images []string, err error) {
	root, err := html.ParseWithOptions(bytes.NewReader(Text(body, "text/html; charset=utf-8")), html.ParseOptionEnableScripting(false))
	if err != nil {
		return nil, nil, err
	}
	document := goquery.NewDocumentFromNode(root)
	values := func(selector, attribute string) []string {
		return document.Find(selector).Map(func(_ int, s *goquery.Selection) string { return s.AttrOr(attribute, "") })
	}
	pages = slices.Concat(values("a, area", "href"), values("iframe", "src"),
		values("link[rel=next], link[rel=prev], link[rel=canonical]", "href"))
	return distinct(pages), distinct(values("img", "src")), nil
}

func distinct(texts []string) []string {
	set := map[string]bool{}
	for _, text := range texts {
		text = strings.NewReplacer("\r", "", "\n", "", "\x00", "\ufffd").Replace(strings.Trim(text, " \t\n\f\r"))
		if text != "" && text[0] != '#' && !strings.HasPrefix(text, "data:") {
			set[text] = true
		}
	}
	return slices.Sorted(maps.Keys(set))
}

func scanned(body []byte, o Options, kind Kind) (texts []string) {
	d := Document{URL: origin + "/", ContentType: "text/html; charset=utf-8", Body: body}
	for _, ref := range new(Scanner).Scan(d, o).Refs {
		if ref.Kind&kind != 0 {
			texts = append(texts, string(ref.Text))
		}
	}
	return texts
}

// beyondOracle matches links and directives for which the oracle has no selector.
var beyondOracle = regexp.MustCompile(`(?i)refresh|robots|xlink|<link`)

func checkAgainstOracle(t *testing.T, body []byte) {
	pages := scanned(body, Options{}, Page)
	if tagByTag := scanned(body, Options{Assets: true}, Page); !slices.Equal(pages, tagByTag) {
		t.Fatalf("%q: skimming finds %q, and reading every tag %q", body, pages, tagByTag)
	}
	if treeOnly.Match(body) || beyondOracle.Match(body) {
		return
	}
	wantPages, images, err := oracle(body)
	if err != nil {
		return // nested too deeply for a tree
	}
	if !slices.Equal(distinct(pages), wantPages) {
		t.Fatalf("%q links to %q, and by goquery to %q", body, distinct(pages), wantPages)
	}
	assets := distinct(scanned(body, Options{Assets: true}, Asset))
	for _, image := range images {
		if !slices.Contains(assets, image) {
			t.Fatalf("%q loads %q, and by goquery also %q", body, assets, image)
		}
	}
}

var markupPieces = strings.Split(`<a href=*>|<a href="*">|<A HREF='*'>|<a |<area href=|<img src=*>|<iframe src=*>|</iframe>|`+
	`<p>|</p>|<p |</p |<div x="|<div x='|<b x=|href=|*|"|'|=|>|>|<|</|/| |`+"\n|\r|\x00|\xe9|é|"+
	`<!--|-->|--!>|-|<!|<?|<![CDATA[|]]>|<script>|</script>|<script|</script|<style>|</style>|<title>|</title>|`+
	`<textarea>|</textarea>|<noscript>|<xmp>|</xmp>|<table>|&amp;|&amp|&not|&notin;|&#65|&#x80;|&#|&|;|`+
	`some text that is long enough to carry a tag over the edge of a window`, "|")

func randomMarkup(r *rand.Rand) (body []byte) {
	for range r.IntN(30) {
		body = append(body, strings.Replace(markupPieces[r.IntN(len(markupPieces))], "*", string(rune('a'+r.IntN(26))), 1)...)
	}
	return body
}

func TestRandomMarkupAgreesWithGoquery(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		checkAgainstOracle(t, randomMarkup(r))
	}
}

func FuzzScan(f *testing.F) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 30 {
		f.Add(randomMarkup(r))
	}
	for _, c := range hostile {
		f.Add(hostilePage(c, 40).Body)
	}
	f.Add([]byte(`<svg><title/></svg><link rel=next href=a><base href=b><meta http-equiv=refresh content="0;url='c'" charset=gbk>`))
	f.Fuzz(func(t *testing.T, body []byte) {
		checkAgainstOracle(t, body)
		for _, contentType := range []string{"", "text/css", "application/xhtml+xml"} {
			d := Document{URL: origin + "/", ContentType: contentType, Body: body}
			for _, ref := range new(Scanner).Scan(d, Options{Assets: true}).Refs {
				if !utf8.Valid(ref.Text) {
					t.Fatalf("%q as %q gives %q, which is not UTF-8", body, contentType, ref.Text)
				}
			}
		}
	})
}

// manuals are Debian's python3-doc, postgresql-doc-15 and debian-handbook.
var manuals = map[string]string{
	"python":     "/usr/share/doc/python3-doc/html/library/*.html",
	"postgresql": "/usr/share/doc/postgresql-doc-15/html/*.html",
	"handbook":   "/usr/share/doc/debian-handbook/html/*/*.html",
}

// manualPages returns about count pages from all over a manual.
func manualPages(tb testing.TB, pattern string, count int) (pages [][]byte) {
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		tb.Skipf("%s is not installed", pattern)
	}
	for i := 0; i < len(paths); i += max(len(paths)/count, 1) {
		page, err := os.ReadFile(paths[i])
		if err != nil {
			tb.Fatal(err)
		}
		pages = append(pages, page)
	}
	return pages
}

func TestManualsAgreeWithGoquery(t *testing.T) {
	for name, pattern := range manuals {
		t.Run(name, func(t *testing.T) {
			for i, page := range manualPages(t, pattern, 15) {
				want, _, err := oracle(page)
				if got := distinct(scanned(page, Options{}, Page)); err != nil || !slices.Equal(got, want) {
					t.Fatalf("page %d links to %q, and by goquery to %q, %v", i, got, want, err)
				}
			}
		})
	}
}
