package export

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/testweb/samples"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

func page(url weburl.URL, contentType, body string) Item {
	return onlyVersion(samples.Page(url, contentType, body))
}

func onlyVersion(p *storage.Page) Item {
	return Item{Latest: p, History: func(yield func(*storage.Page, error) bool) { yield(p, nil) }}
}

func fill(t *testing.T, o SinkOptions, items ...Item) *Sink {
	t.Helper()
	renderer, sink := must(NewRenderer(o.ExportOptions)), must(NewSink(o))
	t.Cleanup(sink.Abort)
	for _, item := range items {
		if err := sink.Write(must(renderer.Render(t.Context(), []byte("earlier"), item))[len("earlier"):]); err != nil {
			t.Fatal(err)
		}
	}
	return sink
}

func export(t *testing.T, o SinkOptions, items ...Item) []string {
	t.Helper()
	return must(fill(t, o, items...).Commit())
}

func toStdout(t *testing.T, o api.ExportOptions, items ...Item) []byte {
	t.Helper()
	var out bytes.Buffer
	export(t, SinkOptions{ExportOptions: o, Stdout: &out}, items...)
	return out.Bytes()
}

// contents returns the files below a folder by their paths.
func contents(folder string) map[string]string {
	files, tree := map[string]string{}, os.DirFS(folder)
	_ = fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = string(must(fs.ReadFile(tree, path)))
		}
		return err
	})
	return files
}

func TestTianwang(t *testing.T) {
	item := page("http://site.test/new", "text/html", zipped("hello"))
	item.Latest.Referrer, item.Latest.Redirected, item.Latest.Encoding = "http://site.test/old", true, "gzip"
	got := toStdout(t, api.ExportOptions{Format: Tianwang}, item, page("http://site.test/", "text/html", ""))
	const want = "version: 1.0\nurl: http://site.test/new\norigin: http://site.test/old\ndate: Wed, 04 Mar 2026 05:06:07 GMT\nip: 192.0.2.1\nlength: 67\n\n" +
		"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 5\r\n\nhello\n" +
		"version: 1.0\nurl: http://site.test/\ndate: Wed, 04 Mar 2026 05:06:07 GMT\nip: 192.0.2.1\nlength: 62\n\n" +
		"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 0\r\n\n\n"
	if string(got) != want {
		t.Errorf("got %q", got)
	}
}

func TestJSONL(t *testing.T) {
	o := api.ExportOptions{Format: JSONL, Select: []string{"price=.p", `the "next"=a[rel=next]@href`}}
	item := page("http://site.test/", "text/html; charset=latin1", "<title>caf\xE9</title><p class=p>1 < 2<a rel=next href=/n></a>")
	const want = `{"url":"http://site.test/","status":200,"fetched_at":"2026-03-04T05:06:07Z","content_type":"text/html; charset=latin1","size":59,"depth":0,"rendered":false,"canonical":"",` +
		`"title":"café","description":"","language":"","author":"","modified":"","keywords":[],"summary":"1 < 2","text":"1 < 2",` +
		`"links":["http://site.test/n"],"price":["1 < 2"],"the \"next\"":["/n"]}` + "\n"
	if got := toStdout(t, o, item); string(got) != want {
		t.Errorf("got %s", got)
	}
	files := export(t, SinkOptions{ExportOptions: o, Path: filepath.Join(t.TempDir(), "p.jsonl.gz")}, item)
	if got := must(coding.Decode(nil, must(os.ReadFile(files[0])), "gzip", 1000)); string(got) != want {
		t.Errorf("compressed got %s", got)
	}
}

func TestARedirectLeadsWhereTheCrawlWent(t *testing.T) {
	item := page("http://site.test/", "", "")
	item.Latest.Status, item.Latest.ResponseHead = 301, []byte("Location: /caf\xE9\r\n")
	if got := toStdout(t, api.ExportOptions{Format: JSONL}, item); !bytes.Contains(got, []byte(`"location":"http://site.test/caf%E9"`)) {
		t.Errorf("got %s", got)
	}
}

func TestMarkdownFiles(t *testing.T) {
	const title = `a: "b" \ #c --- ` + "\u202e\U000e0001"
	missing := page("http://site.test/404", "text/html", "<p>x")
	missing.Latest.Status = 404
	folder := t.TempDir()
	export(t, SinkOptions{ExportOptions: api.ExportOptions{Format: Markdown}, Path: folder}, missing, page("http://site.test/a.css", "text/css", "a{}"),
		page("http://site.test/empty", "text/html", "<script>x</script>"), page("http://site.test/d/a.html", "text/html; charset=utf-8", "<title>"+title+"</title><a href=b>b</a>"))
	files := contents(folder)
	parts := strings.Split("\n"+files["site.test/d/a.md"], "\n---\n")
	if len(files) != 1 || len(parts) != 3 || parts[2] != "\n[b](http://site.test/d/b)\n" {
		t.Fatalf("got %q", files)
	}
	var front map[string]string
	if err := yaml.Unmarshal([]byte(parts[1]), &front); err != nil || front["title"] != title || front["url"] != "http://site.test/d/a.html" {
		t.Errorf("got %q, %v", front, err)
	}
}

func TestFileNames(t *testing.T) {
	want, folder := map[string]string{}, filepath.Join(t.TempDir(), "new", "out")
	var items []Item
	for _, c := range [][3]string{
		{"http://h/", "text/html", "h/index.html"},
		{"https://h/", "text/html", "h/index" + tag("https://h/") + ".html"},
		{"http://[::1]:81/a.HTM", "text/html", "[__1]_81/a.HTM"},
		{"http://h/list.php?p=/2", "text/html", "h/list.php@p=%2F2.html"},
		{"http://h/s.css?v=1", "text/css", "h/s@v=1.css"},
		{"http://h/a", "text/plain", "h/a"},
		{"http://h/a/b", "text/plain", "h/a" + tag("a") + "/b"},
		{"http://h/a/c", "text/plain", "h/a" + tag("a") + "/c"},
		{"http://h/A", "text/plain", "h/A" + tag("http://h/A")},
		{"http://h/%C3%A9", "text/plain", "h/é"},
		{"http://h/e%CC%81", "text/plain", "h/e\u0301" + tag("http://h/e%CC%81")},
		{"http://h/..%2F..%5Cx//.git/nul.txt", "text/plain", "h/%2E.%2F..%5Cx/_/%2Egit/%6Eul.txt"},
		{"http://../x%00.", "text/plain", "%2E%2E/x%00%2E"},
	} {
		items, want[c[2]] = append(items, page(weburl.URL(c[0]), c[1], c[0])), c[0]
	}
	if files := export(t, SinkOptions{ExportOptions: api.ExportOptions{Format: Files}, Path: folder}, items...); !slices.Equal(files, []string{folder}) {
		t.Errorf("committed %q", files)
	}
	if got := contents(folder); !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestEveryURLHasItsOwnFile(t *testing.T) {
	parts := []string{"/", "/", "a", "A", "%61", ".", "%2E%2E", "%2F", "?", "@", ".html", "index", "con", "%FF", "ß", "ss", tag("a"), strings.Repeat("中", 90)}
	r, urls, folder := rand.New(rand.NewPCG(1, 2)), map[weburl.URL]Item{}, t.TempDir()
	for len(urls) < claimsAtOnce {
		address := "http://h/"
		for range r.IntN(7) {
			address += parts[r.IntN(len(parts))]
		}
		u := must(weburl.Parse(address))
		urls[u] = page(u, []string{"text/html", "text/plain"}[r.IntN(2)], string(u))
	}
	items := []Item{page(weburl.URL("http://h"+strings.Repeat("/deep", 5000)), "text/plain", "deep")}
	for _, u := range slices.Sorted(maps.Keys(urls)) {
		items = append(items, urls[u])
	}
	export(t, SinkOptions{ExportOptions: api.ExportOptions{Format: Files}, Path: filepath.Join(folder, "out")}, items...)
	bodies, paths := map[string]bool{}, map[string]bool{}
	for path, body := range contents(folder) {
		bodies[body], paths[strings.ToUpper(path)] = true, true
		if !strings.HasPrefix(path, "out/h/") || len(path) > 700 {
			t.Errorf("wrote %s", path)
		}
	}
	if len(bodies) != len(items) || len(paths) != len(items) {
		t.Errorf("%d URLs gave %d bodies in %d files", len(items), len(bodies), len(paths))
	}
}

func TestUndecodablePagesAreExported(t *testing.T) {
	var items []Item
	whole := zipped("<p>" + strings.Repeat("word ", 100))
	for _, c := range [][2]string{{"gzip", "junk"}, {"compress", "junk"}, {"gzip", zipped("<p>cut")[:22]}, {"gzip", whole}} {
		item := page("http://site.test/", "text/html", c[1])
		item.Latest.Encoding = c[0]
		items = append(items, item)
	}
	for _, format := range Formats {
		folder := t.TempDir()
		export(t, SinkOptions{ExportOptions: api.ExportOptions{Format: format, MaxDecoded: 100}, Path: folder}, items...)
		if files := contents(folder); len(files) != map[string]int{WARC: 2, WACZ: 1, Mirror: 5, JSONL: 1, Markdown: 2, Files: 4, Tianwang: 1}[format] {
			t.Errorf("%s: got %q", format, files)
		}
	}
	var reasons []string
	for row := range bytes.Lines(toStdout(t, api.ExportOptions{Format: JSONL, MaxDecoded: 100}, items...)) {
		var l line
		if err := json.Unmarshal(row, &l); err != nil {
			t.Fatal(err)
		}
		reasons = append(reasons, l.Truncated)
	}
	if want := []string{"unspecified", "unspecified", "unspecified", "length"}; !slices.Equal(reasons, want) {
		t.Errorf("got %q", reasons)
	}
}

func TestOutputIsWholeOrAbsent(t *testing.T) {
	item := page("http://site.test/", "text/html", "<p>x")
	for _, format := range Formats {
		folder := t.TempDir()
		o := SinkOptions{ExportOptions: api.ExportOptions{Format: format}, Path: filepath.Join(folder, "new", map[bool]string{false: "out.gz", true: "out.wacz"}[format == WACZ])}
		sink := fill(t, o, item)
		for path := range contents(folder) {
			if !strings.Contains(path, partial) {
				t.Errorf("%s: %s looks complete", format, path)
			}
		}
		sink.Abort()
		if _, err := sink.Commit(); err == nil || !isEmptyFolder(folder) {
			t.Errorf("%s: Abort left %q, and Commit gave %v", format, contents(folder), err)
		}

		late := fill(t, o, item)
		first := fill(t, o, item)
		must(first.Commit())
		first.Abort()
		_, lateErr := late.Commit()
		written := contents(folder)
		_, err := NewSink(o)
		if lateErr == nil || err == nil || !strings.Contains(err.Error(), "exists") || len(written) == 0 || !maps.Equal(written, contents(folder)) {
			t.Errorf("%s: writing again gave %v and %v", format, lateErr, err)
		}
	}
}

func TestFailedWriteIsNotCommitted(t *testing.T) {
	for _, format := range []string{WARC, Files} {
		folder := t.TempDir()
		sink := fill(t, SinkOptions{ExportOptions: api.ExportOptions{Format: format}, Path: folder}, page("http://site.test/", "text/html", "x"))
		written := sink.Write([]byte{200})
		if _, err := sink.Commit(); written == nil || err == nil || !isEmptyFolder(folder) {
			t.Errorf("%s: got %v and %v", format, written, err)
		}
	}
}

func TestBadOptions(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "out-00007.warc.gz"), nil, 0o666); err != nil {
		t.Fatal(err)
	}
	selecting := func(format string, fields ...string) SinkOptions {
		return SinkOptions{ExportOptions: api.ExportOptions{Format: format, Select: fields}}
	}
	for want, o := range map[string]SinkOptions{
		"choose one of warc": selecting("csv"),
		"with jsonl":         selecting(WARC, "a=b"),
		"name=CSS":           selecting(JSONL, "a[rel=next]"),
		`called "title"`:     selecting(JSONL, "title=h1"),
		`called "a"`:         selecting(JSONL, "a=b", "a=i"),
		"not a CSS selector": selecting(JSONL, "a=>>"),
		"name a folder":      selecting(Markdown),
		"not an empty":       {ExportOptions: api.ExportOptions{Format: Files}, Path: folder},
		"00007.warc.gz":      {ExportOptions: api.ExportOptions{Format: WARC}, Path: filepath.Join(folder, "out.warc.gz")},
	} {
		if _, err := NewSink(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
