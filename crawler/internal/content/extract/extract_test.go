package extract

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/testweb/samples"
	"crawler/scheduler/weburl"
)

func parse(contentType, body string) *Document {
	return Parse(samples.Page("http://site.test/d/p.html", contentType, body), []byte(body))
}

var prose = strings.Repeat("The tide came in, as it does, and the boats rose with it. ", 12)

func TestBody(t *testing.T) {
	p := samples.Page("http://site.test/", "text/plain", "")
	p.Packed, p.Body = true, coding.Pack(nil, []byte(prose))
	if body, err := Body(p, len(prose)); err != nil || string(body) != prose {
		t.Errorf("got %q, %v", body, err)
	}
	if body, err := Body(p, 8); !errors.Is(err, coding.ErrTooLarge) || string(body) != prose[:8] {
		t.Errorf("past the limit got %q, %v", body, err)
	}
}

func TestFacts(t *testing.T) {
	for name, c := range map[string]struct {
		contentType, head, body string
		want                    api.Facts
	}{
		"standard elements in GBK": {
			"text/html", "Last-Modified: Mon, 02 Mar 2026 10:00:00 GMT\r\n",
			"<html lang=zh><meta charset=gb2312><title> \xD6\xD0\n&amp; </title><meta NAME=Description content=D><meta name=author content=A>" +
				"<meta name=keywords content='a, b;a'><base href=/s/><p>\xD6\xD0<script>no</script> <a href=x#1>x</a><a href=x>y</a><a href=mailto:a>z</a>",
			api.Facts{Title: "中 &", Description: "D", Language: "zh", Author: "A", Modified: "2026-03-02T10:00:00Z", Keywords: []string{"a", "b"},
				Summary: "中 x y z", Text: "中 x y z", Links: []weburl.URL{"http://site.test/s/x"}},
		},
		"linked data": {
			"text/html", "content-language: de\r\n",
			`<script type="application/ld+json">{"@graph":[{"headline":"H","author":[{"name":"A"},"B"],"dateModified":"2026-01-02T03:00:00+01:00","keywords":["k"]}]}</script><svg><title>icon</title></svg>`,
			api.Facts{Title: "H", Language: "de", Author: "A, B", Modified: "2026-01-02T02:00:00Z", Keywords: []string{"k"}},
		},
		"nofollow keeps links": {
			"text/html", "", "<meta name=robots content=nofollow><h1>T</h1><a href=/a></a>",
			api.Facts{Title: "T", Summary: "T", Text: "T", Links: []weburl.URL{"http://site.test/a"}},
		},
		"empty elements of XHTML": {
			"application/xhtml+xml", "", `<html><head><script src="a"/><title>T</title></head><body><pre>a` + "\n" + `  b</pre></body></html>`,
			api.Facts{Title: "T", Summary: "a b", Text: "a\n  b"},
		},
		"plain text":  {"text/plain; charset=latin1", "", "caf\xE9\n<b>", api.Facts{Summary: "café <b>", Text: "café\n<b>"}},
		"other types": {"image/png", "Content-Language: de\r\n", "<title>T</title>", api.Facts{}},
	} {
		p := samples.Page("http://site.test/", c.contentType, c.body)
		p.ResponseHead = []byte(c.head)
		c.want.Keywords, c.want.Links = append([]string{}, c.want.Keywords...), append([]weburl.URL{}, c.want.Links...)
		if got := Describe(p, p.Body); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s:\n got %#v\nwant %#v", name, got, c.want)
		}
	}
}

func TestSummaryIsShortProse(t *testing.T) {
	if got := summarize("Heading\n" + prose); !strings.HasPrefix(prose, got) || !strings.HasSuffix(got, ".") || len(got) > summaryLength {
		t.Errorf("got %q", got)
	}
	if got := summarize(strings.Repeat("中", 5000)); got != strings.Repeat("中", summaryLength-1)+"…" {
		t.Errorf("got %q", got)
	}
}

func TestSelect(t *testing.T) {
	d := parse("text/html", `<nav><a href="mailto:a@b">one <b>1</b></a><a>two</a></nav>`)
	for css, want := range map[string][]string{"nav a": {"one 1", "two"}, "a@href": {"mailto:a@b"}, `[href$="@b"]`: {"one 1"}, "h1": {}} {
		s, err := NewSelector(css)
		if got := d.Select(s); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", css, got, err)
		}
	}
}

func TestScope(t *testing.T) {
	const body = `<nav>menu</nav><div class=a>one <i class=x>not</i><div class=a>two</div></div><p>other</p><span class=b>three</span><div class=x><p class=a>not</div>`
	for _, c := range []struct {
		keep, drop []string
		want       string
	}{
		{[]string{".a", "nav, .b"}, []string{".x"}, "menu\none\ntwo\nthree"},
		{nil, []string{".x", ".a"}, "other\nthree"},
		{[]string{"article"}, nil, ""},
	} {
		scope, err := NewScope(c.keep, c.drop)
		d := scope.Parse(samples.Page("http://site.test/", "text/html", body), []byte(body))
		if err != nil || d.Text() != c.want || d.Markdown() != strings.ReplaceAll(c.want, "\n", "\n\n") {
			t.Errorf("keep %q, drop %q: got %q, %q, %v", c.keep, c.drop, d.Text(), d.Markdown(), err)
		}
	}
	_, err := NewScope(nil, []string{"p["})
	if err == nil || !strings.Contains(err.Error(), `"p["`) {
		t.Errorf("got %v", err)
	}
}

func TestCanonical(t *testing.T) {
	for _, c := range [][3]string{
		{`<link rel=canonical href=" ../beans#top "><link rel=canonical href=/second>`, "", "http://site.test/beans"},
		{`<base href="//other.test/x/"><LINK REL="alternate Canonical" href=b>`, "", "http://other.test/x/b"},
		{`<p>x`, "Link: </s.css>; rel=preload, </h>; rel=\"canonical\"\r\n", "http://site.test/h"},
		{`<link rel=canonical href="javascript:x">`, "Link: </n>; rel=next\r\n", ""},
	} {
		d := parse("text/html", c[0])
		d.page.ResponseHead = []byte(c[1])
		if d.Canonical() != weburl.URL(c[2]) {
			t.Errorf("%s: got %q", c[0], d.Canonical())
		}
	}
}

func TestTitle(t *testing.T) {
	const site = `<meta property=og:site_name content=Garden>`
	for body, want := range map[string]string{
		"<title>Beans | Garden</title><h1>Beans<a href=#b>¶</a></h1>": "Beans",
		"<title>Beans - a guide - Garden</title>" + site:              "Beans - a guide",
		"<title>Garden » Beans</title><h1>Garden</h1>" + site:         "Beans",
		"<title>Garden - Beans</title><h1>Garden</h1><h2>Beans</h2>":  "Garden - Beans",
		"<title>Beans - a guide</title><h1>Beans - a guide</h1>":      "Beans - a guide",
		"<title>Beans - a guide</title>":                              "Beans - a guide",
		"<title>豆_花园</title><h1>豆</h1>":                               "豆",
		"<title>max_depth</title><h1>max</h1>":                        "max_depth",
		"<title>Garden</title>" + site:                                "Garden",
	} {
		got := parse("text/html", body).Metadata().Title
		if got != want {
			t.Errorf("%s: got %q", body, got)
		}
	}
}

func TestWhatIsNotHTMLWhateverItsLabel(t *testing.T) {
	const json, feed = `{"a": "<b>1</b>"}`, `<?xml version="1.0"?><rss><title>T</title></rss>`
	for body, want := range map[string]string{
		"%!PS-Adobe-3.0\n<</Type/Page>>": "", "\x89PNG\r\n\x1a\n\x00\x00<p>x": "", "\x1f\x8b\x08\x00abc": "", "PK\x03\x04abc": "",
		"\x7fELF\x02\x01\x01\x00\x00\x00<p>x": "", json: json, feed: feed,
		"BMW sells <b>cars</b>": "BMW sells cars", "[1] <b>note</b>": "[1] note", "\xff\xfe<\x00p\x00>\x00x\x00": "x",
	} {
		d := parse("text/html", body)
		if d.Text() != want || (want == "" || want == body) && (d.Markdown() != "" || IsHTML("text/html", []byte(body))) {
			t.Errorf("%q: got %q and %q", body, d.Text(), d.Markdown())
		}
	}
}

func TestCostlyMarkupKeepsItsText(t *testing.T) {
	repeat, unclosed := strings.Repeat, ""
	for i := range 400 {
		unclosed += fmt.Sprintf("<b a=%d>", i)
	}
	for name, body := range map[string]string{
		"deep":       repeat("<div><span>", 2000),
		"reopened":   "<p>" + unclosed + repeat("<p>x", 2000),
		"noscript":   "<noscript>" + repeat("<div>", 600),
		"lists":      repeat("<ul><li>", 200) + repeat("<p>x", 200),
		"signs":      repeat("*_[`", 20_000),
		"spans":      "<table>" + repeat("<tr><th colspan=999999 rowspan=999999>x<td>", 200) + "</table>",
		"tabs":       repeat("<div class=tabs><label>x</label></div>", 5000),
		"attributes": "<div " + repeat("a ", 50_000) + ">" + repeat("<pre>x</pre>", 5000),
		"blocks":     repeat("<p>x", 25_000),
		"formulas":   repeat("<span class=katex><sup>", 250) + repeat("<i></i>", 20_000),
		"segments":   repeat(`<div hidden id="S:0"><template id="B:0"></template>`, 100),
	} {
		body = "<title>T</title><main>" + body + repeat("</sup></span>", 250) + " end"
		parse("text/html", body).Markdown() // the classifier must end too, whatever it keeps
		d := whole(body)
		facts, markdown := d.Facts(), d.Markdown()
		if facts.Title != "T" || !strings.Contains(facts.Text, "end") || !strings.Contains(markdown, "end") || len(markdown) > 10*len(body) {
			t.Errorf("%s: title %q, %d bytes of text, %d of Markdown", name, facts.Title, len(facts.Text), len(markdown))
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("<title>\xff</title><meta name=last-modified content=1/2/3><table><tr><th><a href=a><h3>x</h3></a><pre>y", false)
	f.Add("<svg><a/><title>x</title></svg><frameset><script/>", true)
	f.Add(`<div class=tabs><label>a</label></div><div role=tabpanel><sup><a>1</a></sup><math><msup><mi>x</mi></msup></math></div><ol start=3><li><input type=checkbox>`, false)
	f.Add(`<main><template id="B:0"></template>…</main><table hidden id="S:0"><tr><td class=gutter>1<td class=code><pre><img srcset="a 1x">`, false)
	f.Fuzz(func(t *testing.T, body string, xml bool) {
		d := parse(map[bool]string{false: "text/html", true: "application/xhtml+xml"}[xml], body)
		if got := fmt.Sprint(d.Facts(), d.Markdown(), d.Canonical(), d.Digest()); !utf8.ValidString(got) {
			t.Errorf("got %q", got)
		}
	})
}
