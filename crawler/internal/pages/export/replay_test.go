package export

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/coding"
	"crawler/scheduler/weburl"
)

func TestKeys(t *testing.T) {
	for target, want := range map[string][2]string{
		"/docs/":               {"/docs", "/docs/"},
		"/a%2Cb":               {"/a,b", "/a%2cb"},
		"/x//y":                {"/x/y", "/x//y"},
		"/?p2=1&p=1":           {"/?p=1&p2=1", "/?p2=1&p=1"},
		"/%2541%20%C3%A9%23%?": {"/a%20%c3%a9%23%25", "/%2541%20%c3%a9%23%"},
		"/?b=%26a&sid=" + strings.Repeat("f", 32): {"/?&a&b=", "/?b=%26a&sid=" + strings.Repeat("f", 32)},
	} {
		u := weburl.URL("https://www2.site.test:81" + target)
		if pywbKey(u) != "test,site:81)"+want[0] || wabacKey(u) != "test,site:81)"+want[1] {
			t.Errorf("%s: got %s and %s", target, pywbKey(u), wabacKey(u))
		}
	}
}

func TestARecordHasWhatReplayToolsCanRead(t *testing.T) {
	item := page("http://site.test/", "text/plain", string(coding.Pack(nil, []byte("body"))))
	p := item.Latest
	p.Encoding, p.Size, p.Took, p.ResponseHead = "zstd", 4, 2*time.Second, []byte("Content-Encoding: zstd\r\n")
	record := readWARC(t, toStdout(t, api.ExportOptions{Format: WARC}, item))[1]
	if string(record.block) != "HTTP/1.1 200 OK\r\nX-Crawler-Content-Encoding: zstd\r\nContent-Length: 4\r\n\r\nbody" || record.Get(gowarc.WarcDate) != "2026-03-04T05:06:05Z" {
		t.Errorf("got %q at %s", record.block, record.Get(gowarc.WarcDate))
	}
}

func TestWACZ(t *testing.T) {
	items := []Item{versions(), page("http://site.test/", "text/html", "<title>Home</title>"), page("http://site.test/#/guide", "text/html", "<title>Guide</title>")}
	for i := range linesInBlock {
		items = append(items, page(weburl.URL(fmt.Sprint("http://site.test/", i)), "text/css", ""))
	}
	files := export(t, SinkOptions{ExportOptions: api.ExportOptions{Format: WACZ}, Path: filepath.Join(t.TempDir(), "a.wacz")}, items...)
	zipped := must(zip.OpenReader(files[0]))
	defer zipped.Close()
	read := func(name string) []byte { return must(fs.ReadFile(zipped, name)) }
	var manifest struct{ Resources []resource }
	if json.Unmarshal(read("datapackage.json"), &manifest) != nil || len(manifest.Resources) != len(zipped.File)-2 {
		t.Fatalf("got %s", read("datapackage.json"))
	}
	for _, r := range manifest.Resources {
		if r.Hash != fmt.Sprintf("sha256:%x", sha256.Sum256(read(r.Path))) || r.Bytes != int64(len(read(r.Path))) {
			t.Errorf("%+v does not describe its file", r)
		}
	}
	if pages := string(read("pages/pages.jsonl")); strings.Count(pages, "\n") != 4 || !strings.Contains(pages, `"url":"http://site.test/#/guide","ts":"2026-03-04T05:06:07Z","title":"Guide"`) {
		t.Errorf("the pages are %s", pages)
	}
	lines := 0
	for _, start := range strings.Split(strings.TrimSpace(string(read("indexes/index.idx"))), "\n")[1:] {
		key, place, _ := strings.Cut(start, " {")
		var at struct{ Offset, Length int }
		err := json.Unmarshal([]byte("{"+place), &at)
		block := must(coding.Decode(nil, read("indexes/index.cdx.gz")[at.Offset:][:at.Length], "gzip", 1<<20))
		if err != nil || !bytes.HasPrefix(block, []byte(key+" {")) {
			t.Errorf("%s leads to %.100s", start, block)
		}
		lines += bytes.Count(block, []byte("\n"))
	}
	if lines != linesInBlock+5 {
		t.Errorf("the index has %d lines", lines)
	}
}

func TestFilesAreNamedAndKeptAsPublished(t *testing.T) {
	sent := func(url weburl.URL, contentType, head, encoding, body string) Item {
		item := page("http://h"+url, contentType, body)
		item.Latest.ResponseHead, item.Latest.Encoding = []byte(head), encoding
		return item
	}
	folder := t.TempDir()
	export(t, SinkOptions{ExportOptions: api.ExportOptions{Format: Files}, Path: folder},
		sent("/get.php?id=7", "application/octet-stream", "Content-Disposition: attachment; filename=\"../plan.pdf\"\r\n", "", "a"),
		sent("/get?id=8", "", "Content-Disposition: attachment; filename=the plan.doc\r\n", "", "b"),
		sent("/image.aspx", "image/png", "", "", "c"),
		sent("/once.tar.gz", "application/x-tar", "", "gzip", zipped("tar")),
		sent("/twice.tgz", "application/gzip", "", "gzip", zipped(zipped("tar"))))
	want := map[string]string{"h/get@id=7.pdf": "a", "h/get@id=8.doc": "b", "h/image.png": "c", "h/once.tar.gz": zipped("tar"), "h/twice.tgz": zipped("tar")}
	if got := contents(folder); !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAMirrorLeadsToItsOwnFiles(t *testing.T) {
	moved, gone := page("http://h/old", "", ""), page("http://h/gone", "text/html", "x")
	moved.Latest.Status, moved.Latest.ResponseHead, gone.Latest.Status = 301, []byte("Location: /A\r\n"), 404
	items := []Item{
		page("http://h/d/", "text/html", `<a href=/old#f><a href=/a?utm_source=x><a href=/gone><link rel=stylesheet href="//cdn/load.php?s=1%252">`),
		moved, gone, page("http://h/a", "text/html", "a"), page("http://h/A", "text/html", "A"),
		page("http://cdn/load.php?s=1%252", "text/css", "a{b:url(logo)}"), page("http://cdn/logo", "image/svg+xml", "<svg/>"),
	}
	for _, item := range items[1:] {
		item.Latest.Depth = 1
	}
	folder, tagged := t.TempDir(), "A"+tag("http://h/A")+".html"
	export(t, SinkOptions{ExportOptions: api.ExportOptions{Format: Mirror}, Path: folder}, items...)
	got := contents(folder)
	if !strings.Contains(got["index.html"], `<a href="h/d/index.html">http://h/d/</a>`) {
		t.Errorf("the entrance is %s", got["index.html"])
	}
	delete(got, "index.html")
	want := map[string]string{
		"h/d/index.html": "\ufeff" + `<a href="../` + tagged + `#f"><a href="../a.html"><a href="http://h/gone"><link rel="stylesheet" href="../../cdn/load@s=1%252.css">`,
		"h/a.html":       "\ufeffa", "h/" + tagged: "\ufeffA", "cdn/load@s=1%2.css": "\ufeffa{b:url(logo.svg)}", "cdn/logo.svg": "<svg/>",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
