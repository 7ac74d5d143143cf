package links

import (
	"slices"
	"strings"
	"testing"
)

const origin = "http://site.test"

func htmlPage(body string) Document {
	return Document{URL: origin + "/d/p.html", ContentType: "text/html", Body: []byte(body)}
}

// found lists the URLs of one kind, with the page's origin and folder left off.
func found(r Result, kind Kind) string {
	var list []string
	for _, ref := range r.Refs {
		if u, err := r.Base.Resolve(ref.Text); err == nil && ref.Kind&kind != 0 {
			list = append(list, strings.TrimPrefix(strings.TrimPrefix(string(u), origin+"/d/"), origin))
		}
	}
	return strings.Join(list, " ")
}

func TestPageLinks(t *testing.T) {
	var s Scanner
	for body, want := range map[string]string{
		`<A HREF=a><area href = 'b'><a/href="c"><a href=d href=no><a name=no>`:        "a b c d",
		`<frame src=a><iframe src=b><a href=no></iframe><img src=no>`:                 "a b",
		`<link rel="x NEXT" href=a><link rel=prev href=b><link rel=canonical href=c>`: "a b c",
		`<link rel=alternate href=a><link rel="alternate stylesheet" href=no>`:        "a",
		`<a rel=nofollow href=a><a href="mailto:x@y"><a href="#top"><a href="">`:      "a",
		`<p title="> <a href=no>"><a title='>' href=a>`:                               "a",
		`<p title = '<b> <a href=no>' <a href=no><a href=a>`:                          "a",
		`</p title="><a href=no>">1 < 2 <<a href=a>`:                                  "a",
		`<?php <a href=no> ?><![CDATA[<a href=no>]]></ <a href=no><a href=a>`:         "a",
		`<!-- > <a href=no> --!><a href=a><!--><a href=b><!---><a href=c>`:            "a b c",
		`<!--!><a href=no>--><a href=a><!-- <a href=no>`:                              "a",
		`<script>"<a href=no></scripts>"</SCRIPT ><a href=a>`:                         "a",
		`<script><!--<script></script><a href=no>--></script><a href=a>`:              "a",
		`<script><!--</script><a href=a><script><!--><script></script><a href=b>`:     "a b",
		`<title><a href=no></title><textarea><a href=no></textarea><a href=a>`:        "a",
		`<style><a href=no></style><a href=a><plaintext></plaintext><a href=no>`:      "a",
		`<script src=x /><a href=no></script><a href=a>`:                              "a",
		`<svg><title/><style/><a xlink:href=a></a></svg><title/><a href=no>`:          "a",
		`<svg><![CDATA[> <a href=no>]]></svg><a href=a>`:                              "a",
		`<noscript><iframe src=a /></noscript><a href=b>`:                             "a b",
		`<noscript><a href=a><meta http-equiv=refresh content="0;b"></noscript>`:      "a b",
		`<a href=a><a href="no`:            "a",
		`<a href=a><a href="no" `:          "a",
		`<base href="/shop/"><a href="a">`: "/shop/a",
		`<a href=a><base target=x><base href="//cdn.test/"><base href=/no/>`:          "http://cdn.test/a",
		`<base href=""><base href=/no/><a href=a>`:                                    "a",
		`<base href=/shop/><a href="#top">`:                                           "/shop/",
		`<a href="a?b&amp;c&#38;d&#x26e&copy=1&region&notit;&lt">`:                    "a?b&c&d%26%23622%3B&copy=1&region&notit;%3C",
		`<a href="&eacute;&sol;&semi;&#9">`:                                           "%C3%A9/;",
		"<meta content=\"0; URL=\n/n\" http-equiv=\"refresh\">":                       "/n",
		`<meta http-equiv=REFRESH content="1.5 , url = 'a'b">`:                        "a",
		`<meta http-equiv=refresh content=5><meta http-equiv=refresh content="x;no">`: "",
		strings.Repeat("<div>", 1000) + "<a href=a>":                                  "a",
	} {
		for _, assets := range []bool{false, true} {
			if got := found(s.Scan(htmlPage(body), Options{Assets: assets}), Page); got != want {
				t.Errorf("%.90q with assets %v links to %q, want %q", body, assets, got, want)
			}
		}
	}
}

func TestAssets(t *testing.T) {
	var s Scanner
	for body, want := range map[string]string{
		`<img src=a srcset="b 1x,c,d 2x, e,, f (x,no) 3x,g"><img src=""><img src="data:,x">`: "a b c,d e f g",
		`<script src=a></script><iframe src=b></iframe><object data=c><embed src=d>`:         "a b c d",
		`<video src=a poster=b><source src=c srcset=d><track src=e><audio src=f>`:            "a b c d e f",
		`<link rel="shortcut icon" href=a><link rel=preload href=b imagesrcset="c 2x">`:      "a b c",
		`<link rel=stylesheet href=a><link rel=preconnect href=//no.test><a href=no>`:        "a",
		`<input type=IMAGE src=a><input src=no><td background=b><svg><use href="c#d"/>`:      "a b c",
		`<style>p{x:url(a?b&amp;c)}</style><p style="x:url(&quot;d&quot;)">`:                 "a?b&amp;c d",
	} {
		if got := found(s.Scan(htmlPage(body), Options{Assets: true}), Asset); got != want {
			t.Errorf("%q loads %q, want %q", body, got, want)
		}
		if got := found(s.Scan(htmlPage(body), Options{}), Asset); got != "" {
			t.Errorf("%q loads %q though assets are off", body, got)
		}
	}
}

func TestStyleSheets(t *testing.T) {
	var s Scanner
	for css, want := range map[string]string{
		`@import "a"; @IMPORT/**/'b' screen; @import url(c); p{content:"no"}`:       "a b c",
		`p{x:URL( a ),url( "b)" ),url('c'),url(#no),url(),url(data:x),myurl(no)}`:   "a b) c",
		`/* url(no) */ p{content:"\"url(no)";x:url(a/*b*/c)} /* url(no)`:            "a/*b*/c",
		`p{x:url(a\)\20 b),url("c\000041\'"),url(n o)} .a\'b{x:url(d)}`:             "a)%20b cA' d",
		`@namespace svg url(http://no.test/); p{x:url(a)}`:                          "a",
		`p{x:-webkit-image-set("a" type("no") 1x,url("b") 2x,'c' 3x),format("no")}`: "a b c",
		"p{content:'no\n;x:url(a);y:url('b\\\nc')}":                                 "a bc",
		"@charset \"shift_jis\";p{content:\"\x95\x5c\";x:url(\x92\x86)}":            "%E4%B8%AD",
	} {
		d := htmlPage(css)
		d.ContentType = "text/css"
		if got := found(s.Scan(d, Options{Assets: true}), Asset); got != want {
			t.Errorf("%q loads %q, want %q", css, got, want)
		}
		if refs := s.Scan(d, Options{}).Refs; len(refs) > 0 {
			t.Errorf("%q gives %v though assets are off", css, refs)
		}
	}
}

func TestRobotsDirectives(t *testing.T) {
	var s Scanner
	for _, c := range []struct {
		meta              string
		headers           []string
		noFollow, noIndex bool
	}{
		{`name=ROBOTS content="index, NoFollow"`, nil, true, false},
		{`content="noindex nofollow" name=foobot`, nil, true, true},
		{`name=robots content=none`, nil, true, true},
		{`name=robots content="max-image-preview: none,noindex"`, nil, false, true},
		{`name=foo content=none`, nil, false, false},
		{`content=none`, nil, false, false},
		{"", []string{"noindex", "nofollow"}, true, true},
		{"", []string{"other: noindex, nofollow", "noindex"}, false, true},
		{"", []string{"other: noindex, FOOBOT:nofollow"}, true, false},
		{"", []string{"unavailable_after: Friday, 25-Jun-10 15:00:00 PST, max-snippet:1, nofollow"}, true, false},
	} {
		d := htmlPage("<a href=a><iframe src=b></iframe><meta " + c.meta + "><a href=c><img src=d>")
		d.RobotsTags = c.headers
		r := s.Scan(d, Options{Assets: true, Agent: "FooBot"})
		if r.NoFollow != c.noFollow || r.NoIndex != c.noIndex || found(r, Page) != "a b c" || found(r, Asset) != "b d" {
			t.Errorf("%+v gives nofollow %v, noindex %v, pages %q, assets %q", c, r.NoFollow, r.NoIndex, found(r, Page), found(r, Asset))
		}
	}
}

func TestRefreshHeaderIgnoresBase(t *testing.T) {
	d := htmlPage("<base href=/shop/><a href=b>")
	d.Refresh = "3;url=a"
	if got := found(new(Scanner).Scan(d, Options{}), Page); got != "a /shop/b" {
		t.Errorf("links are %q", got)
	}
}

func TestMaxLinks(t *testing.T) {
	d := htmlPage("<a href=a><a href=b><a href=c><base href=/>")
	for limit, want := range map[int]string{0: "/a /b /c", 2: "/a /b", 3: "/a /b /c"} {
		if r := new(Scanner).Scan(d, Options{MaxLinks: limit}); found(r, Page) != want || r.TooMany != (limit == 2) {
			t.Errorf("a limit of %d gives %q and TooMany %v", limit, found(r, Page), r.TooMany)
		}
	}
}

func TestContentTypes(t *testing.T) {
	const link = "\xef\xbb\xbf\n<a href=a>"
	for _, c := range []struct {
		header, mediaType string
		readable          bool
		body, want        string
	}{
		{` Text/HTML ;charset="`, "text/html", true, link, "a"},
		{"text/html, text/html", "text/html", true, link, "a"},
		{"application/xhtml+xml", "application/xhtml+xml", true, `<script src="x"/><a href="a"/>`, "a"},
		{"", "", true, link, "a"},
		{"\xe9html", "", true, "%PDF" + link, ""},
		{"application/pdf; name=\xe9.pdf", "application/pdf", false, link, ""},
		{"text/plain", "text/plain", false, link, ""},
		{"text/css", "text/css", false, link, ""},
	} {
		d := htmlPage(c.body)
		d.ContentType, d.RobotsTags = c.header, []string{"noindex"}
		r := new(Scanner).Scan(d, Options{})
		if MediaType(c.header) != c.mediaType || Readable(c.header, false) != c.readable || found(r, Page) != c.want || !r.NoIndex {
			t.Errorf("%q is %q, readable %v, with links %q", c.header, MediaType(c.header), Readable(c.header, false), found(r, Page))
		}
	}
	if !Readable("text/css", true) {
		t.Error("CSS is not readable with assets")
	}
}

func TestScanDoesNotAllocate(t *testing.T) {
	d := htmlPage(`<meta charset=UTF-8><meta name=robots content=noindex><link rel=next href="/é?a&amp;b&c=d">` +
		`<img srcset="a 1x"><p style="x:url(\41)">` + string(generatedPages(1)[0]))
	d.RobotsTags = []string{"noarchive"}
	var s Scanner
	for _, d.ContentType = range []string{"text/html", "text/html; charset=UTF-8"} {
		for _, assets := range []bool{false, true} {
			if allocs := testing.AllocsPerRun(5, func() { s.Scan(d, Options{Assets: assets}) }); allocs > 0 {
				t.Errorf("%v allocations for %q with assets %v", allocs, d.ContentType, assets)
			}
		}
	}
}

// hostile are pages, as a start and a part to repeat, that tempt a scanner to go over text again.
var hostile = [][2]string{
	{"", "<"}, {"", "<a "}, {"", `<p x="<a ">`}, {"", `<p x="">'<b <a>`}, {"<p x='", "<a>"}, {"<!-- ", "->"},
	{"<script>", "<!--"}, {"<script>", "<!--<script>-->"}, {"<title>", "</titl"}, {"<svg>", "<![CDATA["},
	{"<a href='", "&a"}, {"<a href='&", "a"}, {"<img srcset='", "a ("}, {"<img srcset='", ","},
	{"<style>", "url("}, {"<style>", "url('' "}, {"<style>", "/*/"}, {"<style>url(", `\1`}, {"", "<a href=\xe9>"},
	{"<meta name=robots content='", "a:"}, {"<meta http-equiv=content-type content='", " ="},
}

func hostilePage(c [2]string, size int) Document {
	return htmlPage("<a href=first>" + c[0] + strings.Repeat(c[1], size/len(c[1])) + "'>")
}

func TestHostilePagesKeepEarlierLinks(t *testing.T) {
	var s Scanner
	for _, c := range hostile {
		for _, assets := range []bool{false, true} {
			d := hostilePage(c, 64<<10)
			before := slices.Clone(d.Body)
			if refs := s.Scan(d, Options{Assets: assets}).Refs; string(refs[0].Text) != "first" || !slices.Equal(d.Body, before) {
				t.Errorf("%q lost the first link or changed the body", c)
			}
		}
	}
}
