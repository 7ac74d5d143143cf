package extract

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"crawler/crawler/coding"
	"crawler/crawler/extract/samples"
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
		want                    Facts
	}{
		"standard elements in GBK": {
			"text/html", "Last-Modified: Mon, 02 Mar 2026 10:00:00 GMT\r\n",
			"<html lang=zh><meta charset=gb2312><title> \xD6\xD0\n&amp; </title><meta NAME=Description content=D><meta name=author content=A>" +
				"<meta name=keywords content='a, b;a'><base href=/s/><p>\xD6\xD0<script>no</script> <a href=x#1>x</a><a href=x>y</a><a href=mailto:a>z</a>",
			Facts{"中 &", "D", "zh", "A", "2026-03-02T10:00:00Z", []string{"a", "b"}, "中 xyz", "中 xyz", []weburl.URL{"http://site.test/s/x"}},
		},
		"linked data": {
			"text/html", "content-language: de\r\n",
			`<script type="application/ld+json">{"@graph":[{"headline":"H","author":[{"name":"A"},"B"],"dateModified":"2026-01-02T03:00:00+01:00","keywords":["k"]}]}</script><svg><title>icon</title></svg>`,
			Facts{Title: "H", Language: "de", Author: "A, B", Modified: "2026-01-02T02:00:00Z", Keywords: []string{"k"}},
		},
		"nofollow keeps links": {
			"text/html", "", "<meta name=robots content=nofollow><h1>T</h1><a href=/a></a>",
			Facts{Title: "T", Summary: "T", Text: "T", Links: []weburl.URL{"http://site.test/a"}},
		},
		"empty elements of XHTML": {
			"application/xhtml+xml", "", `<html><head><script src="a"/><title>T</title></head><body><pre>a` + "\n" + `  b</pre></body></html>`,
			Facts{Title: "T", Summary: "a b", Text: "a\n  b"},
		},
		"plain text":  {"text/plain; charset=latin1", "", "caf\xE9\n<b>", Facts{Summary: "café <b>", Text: "café\n<b>"}},
		"other types": {"image/png", "Content-Language: de\r\n", "<title>T</title>", Facts{}},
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

func TestMainContent(t *testing.T) {
	paragraphs := strings.Repeat("<p>"+prose+"</p>", 3)
	for name, body := range map[string]string{
		"marked": "<div>DROP</div><main><nav>DROP</nav><p>KEEP</p><div hidden>KEEP</div></main>",
		"news": "<title>KEEP me | DROP</title><div id=top><h1>DROP</h1><a href=/>DROP</a></div><div class=story><h2>KEEP me</h2>" + paragraphs +
			"</div><div class=sidebar><a href=/a>DROP</a></div><footer>DROP</footer>",
		"reference": "<div class=navheader>DROP</div><div><h2>KEEP</h2><div class=toc><a href=a>KEEP</a></div><div class=text>" + paragraphs +
			"</div><div class=comment><pre>KEEP</pre></div><ul><li><a href=b>KEEP</a></ul></div>",
		"only a menu": "<nav><a href=a>KEEP</a></nav>",
		"too large":   strings.Repeat("<p>KEEP", maxReadableNodes),
	} {
		d := parse("text/html", body)
		want := strings.Count(body, "KEEP") - strings.Count(body, "<title>KEEP")
		for _, got := range []string{d.Facts().Text, d.Markdown()} {
			if strings.Count(got, "KEEP") != want || strings.Contains(got, "DROP") {
				t.Errorf("%s: got %.300q", name, got)
			}
		}
	}
}

func TestMarkdown(t *testing.T) {
	for _, c := range [][2]string{
		{`<h2>T<a href="#t">¶</a></h2>`, "## T"},
		{`<a href="../x (1)?a=b+c;d=/#f">x</a>`, `[x](http://site.test/x%20\(1\)?a=b+c;d=/#f)`},
		{`<a href="#f">x</a> <a href="//[::1]/">y</a>`, "[x](http://site.test/d/p.html#f) [y](http://[::1]/)"},
		{`<a href="javascript:go()">x</a> <a href="mailto:a@b.test">y</a>`, "x [y](mailto:a@b.test)"},
		{`<img src=i.png alt="<b>"><img src="data:,x">`, "![&lt;b>](http://site.test/d/i.png)"},
		{"<p>&lt;script&gt; [a](b) \x010\x01", `&lt;script&gt; \[a](b) 0`},
		{"<div class=highlight-go><div><pre>a\n\n\n\t```</pre></div></div>", "````go\na\n\n\n\t```\n````"},
		{"<table><tr><th>a<th>b<tr><td><code>x|y</code><td><ul><li>1<li>2</ul></table>", "| a | b |\n|---|---|\n| `x\\|y` | 1<br />2 |"},
		{"<table><tr><td>a<td><pre>b</pre></table>", "a\n\n```\nb\n```"},
		{"<dl><dt>a<dd>b</dl>", "a\n\nb"},
	} {
		if got := parse("text/html", "<main>x<hr>"+c[0]).Markdown(); got != "x\n\n* * *\n\n"+c[1] {
			t.Errorf("%s:\n got %q\nwant %q", c[0], got, c[1])
		}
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

func TestCostlyMarkupKeepsItsText(t *testing.T) {
	repeat, unclosed := strings.Repeat, ""
	for i := range 400 {
		unclosed += fmt.Sprintf("<b a=%d>", i)
	}
	for name, body := range map[string]string{
		"deep":     repeat("<div><span>", 2000),
		"reopened": "<p>" + unclosed + repeat("<p>x", 2000),
		"noscript": "<noscript>" + repeat("<div>", 600),
		"lists":    repeat("<ul><li>", 200) + repeat("<p>x", 200),
		"signs":    repeat("*_[`", 20_000),
		"spans":    "<table>" + repeat("<tr><th colspan=999999 rowspan=999999>x<td>", 200) + "</table>",
	} {
		body = "<title>T</title><main>" + body + " end"
		d := parse("text/html", body)
		facts, markdown := d.Facts(), d.Markdown()
		if facts.Title != "T" || !strings.HasSuffix(facts.Text, "end") || !strings.HasSuffix(markdown, "end") || len(markdown) > 10*len(body) {
			t.Errorf("%s: title %q, %d bytes of text, %d of Markdown", name, facts.Title, len(facts.Text), len(markdown))
		}
		if nodes := measure(d.tree.Get(0)).nodes; nodes > len(body) {
			t.Errorf("%s: %d nodes", name, nodes)
		}
	}
}

func TestParsingStopsAtItsLimits(t *testing.T) {
	if _, cut := parseHTML([]byte("<p>x"), false, time.Time{}); !cut {
		t.Error("parsed past the deadline")
	}
	if length, _ := survey([]byte(strings.Repeat("<p>", maxTags+1))); length != 3*maxTags {
		t.Errorf("took %d bytes", length)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("<title>\xff</title><meta name=last-modified content=1/2/3><table><tr><th><a href=a><h3>x</h3></a><pre>y", false)
	f.Add("<svg><a/><title>x</title></svg><frameset><script/>", true)
	f.Fuzz(func(t *testing.T, body string, xml bool) {
		d := parse(map[bool]string{false: "text/html", true: "application/xhtml+xml"}[xml], body)
		if got := fmt.Sprint(d.Facts(), d.Markdown()); !utf8.ValidString(got) {
			t.Errorf("got %q", got)
		}
	})
}
