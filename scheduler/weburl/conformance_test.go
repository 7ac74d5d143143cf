package weburl

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
)

func suite(t *testing.T, name string) []byte {
	data, err := os.ReadFile("../../../shared/conformance/" + name)
	if err != nil {
		t.Skipf("the public test data is absent: %v", err)
	}
	return data
}

// wptCases reads a web-platform-tests file, in which strings are comments.
func wptCases[T any](t *testing.T, name string) (cases []T) {
	var items []json.RawMessage
	if err := json.Unmarshal(suite(t, "wpt-url/"+name), &items); err != nil {
		t.Fatal(err)
	}
	for _, item := range items {
		if item[0] == '"' {
			continue
		}
		var c T
		if err := json.Unmarshal(item, &c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

// tally counts passes. A known exception that passes is an error too, so that the list stays true.
type tally struct {
	*testing.T
	exceptions    []string
	passed, total int
}

func newTally(t *testing.T, exceptions ...string) *tally {
	c := &tally{T: t, exceptions: exceptions}
	t.Cleanup(func() { t.Logf("%d of %d pass", c.passed, c.total) })
	return c
}

func (c *tally) check(name string, got, want URL) {
	c.total++
	if got == want {
		c.passed++
	}
	if (got == want) == slices.Contains(c.exceptions, name) {
		c.Errorf("%+q gives %q, and the suite wants %q", name, got, want)
	}
}

func TestConformanceURLTestData(t *testing.T) {
	tally := newTally(t, // the library refuses "xn--" labels that are not valid IDNA
		"http://a.b.c.xn--pokxncvks", "http://a.b.c.XN--pokxncvks", "http://a.b.c.Xn--pokxncvks",
		"http://10.0.0.xn--pokxncvks", "http://10.0.0.XN--pokxncvks", "http://10.0.0.xN--pokxncvks", "https://xn--/")
	for _, c := range wptCases[struct {
		Input, Base, Href, Protocol, Host string
		Failure                           bool
	}](t, "urltestdata.json") {
		base, err := Parse(c.Base)
		if c.Base != "" && err != nil && (strings.HasPrefix(c.Base, "http:") || strings.HasPrefix(c.Base, "https:")) {
			t.Errorf("base %q: %v", c.Base, err)
		}
		got, _ := base.Resolve(c.Input)
		scheme, _ := cutScheme(dropBreaks(trim(c.Input)))
		switch {
		case c.Protocol == "http:" || c.Protocol == "https:":
			href, _, _ := strings.Cut(c.Href, "#")
			tally.check(c.Input, got, URL(c.Protocol+"//"+c.Host+URL(href).Target()))
		case c.Failure && (scheme == "http" || scheme == "https" || scheme == "" && base != ""):
			tally.check(c.Input, got, "")
		case got != "":
			t.Errorf("%q is not a web address, but gives %q", c.Input, got)
		}
	}
}

func TestConformanceToASCII(t *testing.T) {
	tally := newTally(t,
		// The library refuses "xn--" labels that are not valid IDNA.
		"xn--a", "xn--a.xn--zca", "xn--ls8h=", "xn--1ug.example", "xn--a-yoc", "xn--zn7c.com", "xn--0.com",
		// It refuses these ASCII signs before they combine with the stroke.
		"=\u0338", "<\u0338", ">\u0338", "=\u00ad\u0338", "<\u00ad\u0338", ">\u00ad\u0338",
		// The tables of x/net/idna map these characters otherwise.
		"look\u180eout.net", "look\u206bout.net", "\u04c0.com", "\U0002f868.com", "\u2183.com", "\u1e9e.com", "\u1e9e.foo.com")
	for _, c := range wptCases[struct{ Input, Output string }](t, "toascii.json") {
		got, _ := Parse("https://" + c.Input + "/x")
		tally.check(c.Input, URL(got.Host()), URL(c.Output))
	}
}

func TestConformancePercentEncoding(t *testing.T) {
	tally := newTally(t, // x/text's encoders lack the Encoding Standard's special cases for these
		"iso-2022-jp \x0eA", "iso-2022-jp \u203e\\", "gb18030 \ue5e5", "shift_jis \u2212")
	for _, c := range wptCases[struct {
		Input  string
		Output map[string]string
	}](t, "percent-encoding.json") {
		for charset, want := range c.Output {
			got, _ := newBase(page, "", charset).Resolve([]byte("?" + c.Input))
			tally.check(charset+" "+c.Input, URL(got.Query()), URL(want))
		}
	}
}

func csvCases(t *testing.T, name string) [][]string {
	r := csv.NewReader(bytes.NewReader(suite(t, "crawler-commons/"+name)))
	r.Comment, r.TrimLeadingSpace, r.LazyQuotes, r.FieldsPerRecord = '#', true, true, -1
	rows, err := r.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestConformanceCrawlerCommons(t *testing.T) {
	tally := newTally(t)
	for _, row := range csvCases(t, "url-utils/url-resolve.csv") {
		base, _ := Parse(row[1])
		got, _ := base.Resolve(row[0])
		want, _ := Parse(row[2]) // the suite keeps fragments and credentials
		tally.check(row[0], got, want)
	}
	for _, row := range csvCases(t, "normalizer/invalidUrls.csv") {
		got, _ := Parse(row[0])
		tally.check(row[0], got, "")
	}
}

// That normalizer merges more than a browser does, so its addresses serve only as inputs.
func TestConformanceWeirdURLs(t *testing.T) {
	for _, row := range csvCases(t, "normalizer/weirdToNormalizedUrls.csv") {
		checkResolve(t, "", row[0])
	}
}
