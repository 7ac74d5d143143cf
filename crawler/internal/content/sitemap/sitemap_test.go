package sitemap

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
)

const (
	a, b     = "http://site.test/a", "http://site.test/b"
	entryA   = "<url><loc>" + a + "</loc></url>"
	entryB   = "<url><loc>" + b + "</loc></url>"
	twoPages = `<?xml version="1.0"?><urlset>` + entryA + entryB + "</urlset>"
)

func zipped(s string) string {
	var out bytes.Buffer
	z := gzip.NewWriter(&out)
	_, _ = z.Write([]byte(s))
	_ = z.Close()
	return out.String()
}

// read lists the entries, with a mark on those from an index and with the origin left off.
func read(r io.Reader, limit int64) (string, error) {
	var list []string
	err := Read(r, limit, func(e Entry) bool {
		list = append(list, map[bool]string{true: "map:"}[e.Sitemap]+strings.TrimPrefix(e.Location, "http://site.test"))
		return true
	})
	return strings.Join(list, " "), err
}

func inFirstOfTwo(markup string) string {
	return "<urlset><url>" + markup + "</url>" + entryB + "</urlset>"
}

var goodFiles = []struct{ name, file, want string }{
	{"plain", twoPages, "/a /b"},
	{"gzip twice", zipped(zipped(twoPages)), "/a /b"},
	{"junk after gzip", zipped(twoPages) + "\n<!-- cached -->", "/a /b"},
	{"mark and blanks", "\ufeff\n \n" + twoPages, "/a /b"},
	{"UTF-16", "\xff\xfe" + strings.Join(strings.Split(twoPages, ""), "\x00") + "\x00", "/a /b"},
	{"GBK", `<?xml version="1.0" encoding="GBK"?>` + inFirstOfTwo("<loc>/\xd6\xd0</loc>"), "/中 /b"},
	{"false UTF-16", `<?xml version="1.1" encoding="UTF-16"?>` + inFirstOfTwo(""), "/b"},
	{"empty", "<urlset/>", ""},
	{"CDATA", inFirstOfTwo("<loc>\n<![CDATA[http://site.test/?a&amp;b]]> </loc>"), "/?a&amp;b /b"},
	{"entities", inFirstOfTwo("<loc>/&eacute;?a&amp;b&#38;c&copy=1&x;</loc>"), "/é?a&b&c&copy=1&x; /b"},
	{"control code", inFirstOfTwo("<loc>/a</loc><title>\x05&#5;\xff 1 < 2 ]]><br>"), "/a /b"},
	{"comment", inFirstOfTwo("<!-- -- <loc>/no</loc> --><loc>/a</loc>"), "/a /b"},
	{"extensions", inFirstOfTwo("<image:image><image:loc>/no</image:loc></image:image><loc>/a</loc>"), "/a /b"},
	{"prefix", "<s:urlset><s:url><s:loc>/a</s:loc></s:url></s:urlset>", "/a"},
	{"index", "<sitemapindex><sitemap><loc>/a</loc></sitemap><sitemap>" + b + "</sitemap></sitemapindex>", "map:/a map:/b"},
	{"text", "\ufeff" + a + "\r\n\r\n " + b + "\r" + a, "/a /b /a"},
	{"RSS", "<rss><channel><link>/no</link><item><title/><guid>" + b + "</guid><link>/a</link></item>" +
		"<item><guid>" + b + "</guid></item><item><guid>7</guid></item></channel></rss>", "/a /b"},
	{"RSS 1.0", `<rdf:RDF xmlns="http://purl.org/rss/1.0/"><item><link>/a</link></item></rdf:RDF>`, "/a"},
	{"Atom", `<feed xml:base="http://site.test/d/"><link href="/no"/><entry xml:base="e/"><link rel="edit" href="/no"/>` +
		`<link href="a?b&amp;c"/></entry><entry><link rel="alternate" href="b"></link></entry></feed>`, "/d/e/a?b&c /d/b"},
}

func TestFormats(t *testing.T) {
	for _, c := range goodFiles {
		if got, err := read(iotest.OneByteReader(strings.NewReader(c.file)), 1<<20); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
		if !Sniff([]byte(c.file)) {
			t.Errorf("%s is not sniffed as a sitemap", c.name)
		}
	}
}

func TestEntriesBeforeAnErrorAreKept(t *testing.T) {
	cut, broken := twoPages[:strings.Index(twoPages, "/b")], errors.New("broken")
	for _, c := range []struct {
		name  string
		r     io.Reader
		limit int
		want  string
		err   error
	}{
		{"cut short", strings.NewReader(cut), 1000, "/a", io.ErrUnexpectedEOF},
		{"reader fails", io.MultiReader(strings.NewReader(cut), iotest.ErrReader(broken)), 1000, "/a", broken},
		{"over the limit", strings.NewReader(twoPages), len(cut), "/a", ErrTooLarge},
		{"text over the limit", strings.NewReader(a + "\n" + b), 2 * len(a), "/a", ErrTooLarge},
		{"text at the limit", strings.NewReader(a + "\n" + b), 2*len(a) + 1, "/a /b", nil},
		{"stray lines", strings.NewReader("# c\n" + a + strings.Repeat(b, 9000) + "\n" + b), 1 << 20, "/b", nil},
		{"long address", strings.NewReader(inFirstOfTwo("<loc>" + strings.Repeat(a, 9000) + "</loc>")), 1 << 20, "/b", nil},
		{"bomb", strings.NewReader(zipped(zipped(a + strings.Repeat("\n", 1<<20)))), 1 << 16, "/a", ErrTooLarge},
		{"bomb of nothing", strings.NewReader(zipped(strings.Repeat(zipped(""), 9000))), 1 << 16, "", ErrTooLarge},
		{"error page", strings.NewReader("<!DOCTYPE html><html><body>404"), 1000, "", ErrNotSitemap},
		{"error text", strings.NewReader("404 not found\n"), 1000, "", ErrNotSitemap},
	} {
		if got, err := read(c.r, int64(c.limit)); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: got %.80q, %v; want %q, %v", c.name, got, err, c.want, c.err)
		}
	}
}

func TestLayersAreCapped(t *testing.T) {
	file := twoPages
	for layers := 1; layers <= maxLayers+1; layers++ {
		file = zipped(file)
		if _, err := read(strings.NewReader(file), 1000); (err != nil) != (layers > maxLayers) {
			t.Errorf("%d layers: %v", layers, err)
		}
	}
}

func TestYieldStopsTheReading(t *testing.T) {
	for _, file := range []string{twoPages, a + "\n" + b} {
		calls := 0
		if err := Read(strings.NewReader(file), 1000, func(Entry) bool { calls++; return false }); calls != 1 || err != nil {
			t.Errorf("%q: %d calls, %v", file, calls, err)
		}
	}
}

func TestSniff(t *testing.T) {
	for _, file := range []string{"", "\x1f\x8b", "%PDF", "<html><urlset>", "<svg/>", "<rdf:RDF/>", a + "\nsee also", a + " is gone"} {
		if Sniff([]byte(file)) {
			t.Errorf("%q is sniffed as a sitemap", file)
		}
	}
	if !Sniff([]byte(zipped(strings.Repeat(a+"\n", sniffLength)))) {
		t.Error("a long text sitemap is not sniffed as one")
	}
}

// FuzzRead checks that a limit only ever cuts entries off the end.
func FuzzRead(f *testing.F) {
	for _, c := range goodFiles {
		f.Add(c.file, uint16(len(c.file)*2/3))
	}
	f.Fuzz(func(t *testing.T, file string, limit uint16) {
		all, _ := read(strings.NewReader(file), 1<<20)
		if some, _ := read(strings.NewReader(file), int64(limit)); some != "" && !strings.HasPrefix(all+" ", some+" ") {
			t.Fatalf("%q gives %q, but its first %d bytes give %q", file, all, limit, some)
		}
	})
}

// The suite has no expected results. These are the counts of entry elements or lines in each file.
func TestConformanceCrawlerCommons(t *testing.T) {
	for name, want := range map[string]int{
		"rss/feed.rss": 4, "rss/xmlRss_pubDate.xml": 7,
		"sitemaps/atom.xml":             2, // one entry with two alternates
		"sitemaps/sitemap-with-bom.txt": 2, "sitemaps/sitemap.txt": 2, "sitemaps/sitemap.txt.gz": 5,
		"sitemaps/sitemap.badns.xml": 2, "sitemaps/sitemap.index.xml": 15, "sitemaps/sitemap.ns.xml": 2,
		"sitemaps/xmlSitemap.gz":                                    5,
		"sitemaps/extension/hebdenbridgetimes-articles-sitemap.xml": 74,
		"sitemaps/extension/pagemaps-sitemap.xml":                   2,
		"sitemaps/extension/shinpaideshou-news-sitemap.xml":         3,
		"sitemaps/extension/sitemap-images.xml":                     1,
		"sitemaps/extension/sitemap-links.xml":                      3,
		"sitemaps/extension/sitemap-mobile.xml":                     3,
		"sitemaps/extension/sitemap-news.xml":                       2,
		"sitemaps/extension/sitemap-videos-tvshow.xml":              1,
		"sitemaps/extension/sitemap-videos.xml":                     3,
	} {
		file, err := os.ReadFile("../../../../../shared/conformance/crawler-commons/" + name)
		if err != nil {
			t.Skipf("the public test data is absent: %v", err)
		}
		count := 0
		err = Read(bytes.NewReader(file), 1<<20, func(e Entry) bool {
			count++
			return isAbsolute(e.Location)
		})
		if count != want || err != nil || !Sniff(file) {
			t.Errorf("%s: %d entries, %v, sniffed %v; want %d", name, count, err, Sniff(file), want)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	file := "<urlset>" + strings.Repeat("<url><loc>"+a+"?b=1&amp;c=2</loc><lastmod>2020-01-01</lastmod></url>\n", 50000) + "</urlset>"
	b.SetBytes(int64(len(file)))
	for b.Loop() {
		if err := Read(strings.NewReader(file), 50<<20, func(Entry) bool { return true }); err != nil {
			b.Fatal(err)
		}
	}
}
