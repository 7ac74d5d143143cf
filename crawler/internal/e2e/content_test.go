package e2e_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/coding"
)

func packed[W io.WriteCloser](open func(io.Writer) W, plain string) string {
	var out bytes.Buffer
	w := open(&out)
	_, _ = io.WriteString(w, plain)
	_ = w.Close()
	return out.String()
}

func gzipped(plain string) string { return packed(gzip.NewWriter, plain) }

func encoded(contentEncoding, body string) http.HandlerFunc {
	return answer(http.StatusOK, body, "Content-Type", "text/html", "Content-Encoding", contentEncoding)
}

func TestLinksAreReadAsABrowserDoes(t *testing.T) {
	scenario(t, func(c *crawl) {
		var seeds []string
		cases := []struct {
			page http.HandlerFunc
			want string // HOST stands for the page's own
		}{
			{html(`<base href="/shop/"><a href="a">`), "HOST/shop/a"},
			{html(`<base href="//cdn.test/"><a href="a">`), "cdn.test/a"},
			{linksTo(" http://spaced.test/"), "spaced.test/"},
			{linksTo("/a\n/b"), "HOST/a/b"},
			{linksTo(`..\x\y.html`), "HOST/x/y.html"},
			{linksTo("/a%252Fb"), "HOST/a%252Fb"},
			{linksTo("/../../a?x=1&amp;y=2#top"), "HOST/a?x=1&y=2"},
			{typed("text/html; charset=gbk", anchors("/\xD6\xD0?q=\xD6\xD0")), "HOST/%E4%B8%AD?q=%D6%D0"},
			{typed("text/html; charset=shift_jis", anchors("/\x92\x86?q=\x92\x86")), "HOST/%E4%B8%AD?q=%92%86"},
			{linksTo("//bücher.test/", "//xn--bcher-kva.test"), "xn--bcher-kva.test/"},
			{linksTo("//a_b.ab--1.test/"), "a_b.ab--1.test/"},
			{html("<meta content=\"0; URL=\n/n\" http-equiv=\"refresh\">"), "HOST/n"},
			{html(`<p>Content<noscript><meta http-equiv=refresh content="0;url=/plain"></noscript>`), "HOST/plain"},
			{answer(http.StatusOK, "", "Refresh", "5; url=/later"), "HOST/later"},
			{html(`<map><area href=/area></map>`), "HOST/area"},
			{html(`<frameset><frame src=/frame></frameset>`), "HOST/frame"},
			{html(`<link rel=next href=/next><img src=/no.png><!-- <a href=/no> -->`), "HOST/next"},
			{html(strings.Repeat("<div>", 600) + anchors("/deep")), "HOST/deep"},

			{encoded("gzip", gzipped(anchors("/z"))), "HOST/z"},
			{encoded("deflate", packed(zlib.NewWriter, anchors("/z"))), "HOST/z"},
			{encoded("deflate", packed(func(w io.Writer) *flate.Writer { f, _ := flate.NewWriter(w, 1); return f }, anchors("/z"))), "HOST/z"},
			{encoded("br", packed(brotli.NewWriter, anchors("/z"))), "HOST/z"},
			{encoded("zstd", string(coding.Pack(nil, []byte(anchors("/z"))))), "HOST/z"},
			{raw("HTTP/1.1 200\r\nContent-Type: text/html\r\n\r\n" + anchors("/r")), "HOST/r"},
			{raw("\r\nHTTP/1.0 200 OK\nno colon\nTransfer-Encoding: identity\n\n" + anchors("/r")), "HOST/r"},
		}
		var want []string
		for i, test := range cases {
			host := fmt.Sprintf("h%d.test", i)
			c.serve(host, pages{"/d/p.html": test.page}.site)
			seeds, want = append(seeds, "http://"+host+"/d/p.html"), append(want, host+"/d/p.html", strings.Replace(test.want, "HOST", host, 1))
		}
		c.set("scope=any")
		c.run(seeds...)
		c.wantAsked("http://", want...)
		c.wantPages("http://", want...)
	})
}

func TestCharsetsGiveRightTitlesAndKeepTheBytes(t *testing.T) {
	scenario(t, func(c *crawl) {
		all, titles := pages{}, map[string]string{}
		bodies := map[string]string{}
		for name, test := range map[string]struct {
			charset           encoding.Encoding
			header, meta, say string
		}{
			"gb18030":    {simplifiedchinese.GB18030, "", "gb2312", "中文"},
			"big5":       {traditionalchinese.Big5, "big5", "", "中文"},
			"sjis":       {japanese.ShiftJIS, "", "Shift_JIS", "日本語"},
			"euckr":      {korean.EUCKR, "euc-kr", "", "한국어"},
			"utf16":      {unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "", "", "中文"},
			"bom":        {unicode.UTF8BOM, "windows-1251", "", "中文"},
			"undeclared": {simplifiedchinese.GBK, "", "", "这是一个没有声明编码的中文网页，我们希望程序能够正确地识别它的内容"},
		} {
			body, err := test.charset.NewEncoder().String(fmt.Sprintf(`<meta charset="%s"><title>%s</title><a href="/%s/%[2]s">`, test.meta, test.say, name))
			must(c.t, err)
			all["/"+name], titles["/"+name], bodies["/"+name] = typed("text/html; charset="+test.header, body), test.say, body
			c.serve("site.test", all.site)
		}
		for path := range titles {
			c.add(site + path)
		}
		c.wait()
		for path, title := range titles {
			c.expect(c.show(site+path).Title == title && c.body(site+path) == bodies[path], "%s has the title %q", path, c.show(site+path).Title)
			var escaped strings.Builder
			for _, b := range []byte(title) {
				fmt.Fprintf(&escaped, "%%%02X", b)
			}
			c.wantState(site+path+"/"+escaped.String(), "stored", "http-404", "")
		}
	})
}

func TestOddAnswersAreKeptAndNamed(t *testing.T) {
	scenario(t, func(c *crawl) {
		drip := func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				_, _ = io.WriteString(w, "drip")
				w.(http.Flusher).Flush()
				after(time.Second, func(http.ResponseWriter, *http.Request) {})(w, r)
			}
		}
		all := pages{
			"/pdf":     typed("application/pdf; name=\xE9.pdf", "%PDF"),
			"/short":   raw("HTTP/1.1 200 OK\r\nContent-Length: 20\r\n\r\nhi"),
			"/garbage": raw("SSH-2.0-OpenSSH\r\n\r\n"),
			"/lzma":    encoded("lzma", "?"),
			"/big":     html(anchors("/early") + strings.Repeat("x", 20_000)),
			"/bomb":    encoded("gzip", gzipped(anchors("/first")+strings.Repeat(" ", 1<<20))),
			"/head":    answer(http.StatusOK, "", "X-Big", strings.Repeat("h", 5000)),
			"/many":    fan(30, leaf)["/"],
			"/long":    linksTo("/" + strings.Repeat("u", 200)),
			"/drip":    drip,
			"/gone":    answer(http.StatusGone, anchors("/from-an-error")),
		}
		c.serve("site.test", all.site)
		c.set("max-body=10KB", "max-decoded=100KB", "max-header=4KB", "max-links=20", "max-url-length=100", "max-fetch-time=5s")
		for path := range all {
			c.add(site + path)
		}
		c.wait()
		for _, urlState := range [][4]string{
			{"/pdf", "stored", "", "200"},
			{"/short", "stored", "truncated", "connection broke"},
			{"/garbage", "failed", "protocol", "HTTP"},
			{"/lzma", "stored", "encoding", "lzma"},
			{"/big", "stored", "truncated", "--max-body"},
			{"/early", "stored", "http-404", ""},
			{"/bomb", "stored", "max-decoded", "--max-decoded"},
			{"/first", "stored", "http-404", ""},
			{"/head", "failed", "header-size", "limit"},
			{"/many", "stored", "max-links", "first 20"},
			{"/21", "unknown", "", "no stored page links"},
			{"/" + strings.Repeat("u", 200), "skipped", "max-url-length", "100"},
			{"/drip", "stored", "truncated", "--max-fetch-time"},
			{"/gone", "stored", "http-410", "Gone"},
			{"/from-an-error", "unknown", "", ""},
		} {
			c.wantState(site+urlState[0], urlState[1], urlState[2], urlState[3])
		}
		c.expect(c.body(site+"/short") == "hi" && c.show(site+"/big").Size == 10_000, "a truncated body was not kept")
		c.change("max-links=100")
		c.wantState(site+"/21", "stored", "http-404", "")
	})
}

func TestHugePagesAreReadToTheirEnds(t *testing.T) {
	scenario(t, func(c *crawl) {
		body := strings.Repeat(" ", 5<<20) + anchors("/end")
		c.serve("*.test", pages{"/": html(body)}.site)
		c.serve("site.test", pages{"/": encoded("gzip", gzipped(body))}.site)
		c.set("max-depth=0")
		c.run(site, "http://other.test")
		c.change("max-depth=1")
		c.wantPages("http://", "site.test/", "site.test/end", "other.test/", "other.test/end")
	})
}

func TestShortLinksOnALongBaseAreBounded(t *testing.T) {
	scenario(t, func(c *crawl) {
		var page strings.Builder
		for i := range 1000 {
			page.WriteString(anchors(fmt.Sprint(i)))
		}
		c.serve("site.test", pages{"/": html(`<base href="/` + strings.Repeat("b", 4000) + `/">` + page.String())}.site)
		c.set("max-links=1000", "max-depth=0")
		c.run(site)
		c.wantState(site+"/", "stored", "max-links", "first 260 links")
	})
}

func TestDuplicatesAreMarkedWithinAHost(t *testing.T) {
	scenario(t, func(c *crawl) {
		c.serve("site.test", pages{"/": linksTo("/a", "/b", "/c", "/x", "/y"), "/a": leaf, "/b": encoded("gzip", gzipped("a leaf")), "/c": html("other")}.site)
		c.serve("other.test", pages{"/": leaf}.site)
		c.run(site, "http://other.test")
		for _, page := range rows[api.Listed](c, api.ScanRequest{Kind: api.List}) {
			c.expect((page.DuplicateOf != "") == (page.URL == site+"/b"), "%s is a duplicate of %q", page.URL, page.DuplicateOf)
		}
		c.wantState(site+"/b", "stored", "", "same body as "+site+"/a")
	})
}
