package export

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nlnwa/gowarc/v3"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/testweb/samples"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

type readRecord struct {
	*gowarc.WarcFields
	offset, size int64
	block        []byte
}

// readWARC reads with every check of lengths, digests and fields turned on.
func readWARC(t *testing.T, data []byte) (records []readRecord) {
	t.Helper()
	reader := must(gowarc.NewWarcFileReaderFromStream(bytes.NewReader(data), 0, gowarc.WithStrictValidation()))
	defer reader.Close()
	for r, err := range reader.Records() {
		if err != nil || len(r.Validation) > 0 || r.WarcRecord.Version() != gowarc.V1_1 {
			t.Fatalf("record %d: %v %v", len(records), err, r.Validation)
		}
		block := must(io.ReadAll(must(r.WarcRecord.Block().RawBytes())))
		records = append(records, readRecord{r.WarcRecord.WarcHeader(), r.Offset, r.Size, block})
		_ = r.Close()
	}
	return records
}

func zipped(text string) string {
	var out bytes.Buffer
	z := gzip.NewWriter(&out)
	must(io.WriteString(z, text))
	_ = z.Close()
	return out.String()
}

// versions is the history of one URL: a body sent plain, a 304, the same body sent with gzip, and
// a new body that was cut short.
func versions() Item {
	var pages []*storage.Page
	for i, head := range []string{
		"Transfer-Encoding: chunked\r\n", "Etag: \"1\"\r\n",
		"Content-Encoding: gzip\r\nContent-Length: 29\r\n", "content-length: 900\r\nContent-Encoding: gzip\r\n",
	} {
		p := samples.Page("https://www.site.test/A?b=2&a=1", "text/html", "")
		p.Seq, p.ResponseHead = storage.Seq(i+1), append(p.ResponseHead, head...)
		p.FetchedAt = p.FetchedAt.AddDate(0, 0, i)
		pages = append(pages, p)
	}
	pages[0].Packed, pages[0].Body, pages[0].Size = true, coding.Pack(nil, []byte("first")), 5
	pages[1].Original, pages[1].Status = 1, http.StatusNotModified
	pages[2].Original, pages[2].Encoding = 1, "gzip"
	pages[3].Encoding, pages[3].Body = "gzip", []byte(zipped("second")[:20])
	pages[3].Truncated, pages[3].Protocol = "disconnect", "HTTP/2.0"
	return Item{Latest: pages[3], History: func(yield func(*storage.Page, error) bool) {
		for _, p := range pages {
			if !yield(p, nil) {
				return
			}
		}
	}}
}

func TestWARCRecords(t *testing.T) {
	records := readWARC(t, toStdout(t, api.ExportOptions{Format: WARC, Software: "crawler 1"}, versions()))
	var kinds []string
	for _, r := range records {
		kinds = append(kinds, r.Get(gowarc.WarcType))
	}
	if got := strings.Join(kinds, " "); got != "warcinfo response request revisit request revisit request response request" {
		t.Fatal(got)
	}
	const start = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
	for i, want := range map[int]string{
		1: start + "Content-Length: 5\r\n\r\nfirst",
		3: "HTTP/1.1 200 OK\r\nEtag: \"1\"\r\nContent-Type: text/html\r\nX-Crawler-Status: 304\r\nContent-Length: 5\r\n\r\n",
		5: start + "X-Crawler-Content-Encoding: gzip\r\nX-Crawler-Content-Length: 29\r\nContent-Length: 5\r\n\r\n",
		7: start + "X-Crawler-content-length: 900\r\nContent-Encoding: gzip\r\nContent-Length: 20\r\n\r\n" + zipped("second")[:20],
	} {
		if string(records[i].block) != want {
			t.Errorf("record %d: got %q", i, records[i].block)
		}
		request := must(http.ReadRequest(bufio.NewReader(bytes.NewReader(records[i+1].block))))
		if request.RequestURI != "/A?b=2&a=1" || records[i+1].Get(gowarc.WarcConcurrentTo) != records[i].Get(gowarc.WarcRecordID) {
			t.Errorf("request %d: %v", i+1, records[i+1])
		}
	}
	for i, profile := range map[int]string{3: gowarc.ProfileServerNotModifiedV1_1, 5: gowarc.ProfileIdenticalPayloadDigestV1_1} {
		r, original := records[i], records[1]
		if r.Get(gowarc.WarcProfile) != profile || r.Get(gowarc.WarcRefersTo) != original.Get(gowarc.WarcRecordID) ||
			r.Get(gowarc.WarcRefersToDate) != original.Get(gowarc.WarcDate) || r.Get(gowarc.WarcPayloadDigest) != original.Get(gowarc.WarcPayloadDigest) {
			t.Errorf("revisit %d: %v", i, r.WarcFields)
		}
	}
	if records[7].Get(gowarc.WarcTruncated) != "disconnect" || !bytes.Contains(records[0].block, []byte("software: crawler 1\r\n")) {
		t.Errorf("got %v and %q", records[7].WarcFields, records[0].block)
	}
}

func TestRotationAndIndex(t *testing.T) {
	items := []Item{versions()}
	for i := range 30 {
		items = append(items, page(weburl.URL(fmt.Sprintf("http://h%d.test:81/", 30-i)), "text/plain", "x"))
	}
	for name, want := range map[string][3]string{
		"out.warc.gz": {"out.warc.gz", "out-00001.warc.gz", "out.cdxj"},
		"out.warc":    {"out.warc", "out-00001.warc", "out.cdxj"},
		"new":         {"pages.warc.gz", "pages-00001.warc.gz", "pages.cdxj"},
	} {
		files := export(t, SinkOptions{ExportOptions: api.ExportOptions{Format: WARC}, Path: filepath.Join(t.TempDir(), name), RotateAt: 8000}, items...)
		index := files[len(files)-1]
		if got := [3]string{filepath.Base(files[0]), filepath.Base(files[1]), filepath.Base(index)}; got != want {
			t.Fatal(got)
		}
		places := map[string]readRecord{}
		for _, file := range files[:len(files)-1] {
			data := must(os.ReadFile(file))
			records := readWARC(t, data)
			if records[0].Get(gowarc.WarcFilename) != filepath.Base(file) || name != "out.warc" && len(data) > 8000 {
				t.Errorf("%s: %d bytes, %v", file, len(data), records[0].WarcFields)
			}
			for _, r := range records {
				places[fmt.Sprint(filepath.Base(file), r.offset, r.size)] = r
			}
		}
		lines := slices.Collect(strings.Lines(string(must(os.ReadFile(index)))))
		if len(lines) != 34 || !slices.IsSorted(lines) || !strings.HasPrefix(lines[0], "test,h10:81)/ 20260304050607 ") ||
			!strings.HasPrefix(lines[33], "test,site)/a?a=1&b=2 20260307050607 ") {
			t.Fatal(lines)
		}
		for _, line := range lines {
			var entry struct {
				URL, Digest, Filename string
				Offset, Length        int64 `json:",string"`
			}
			err := json.Unmarshal([]byte(strings.SplitN(line, " ", 3)[2]), &entry)
			r, found := places[fmt.Sprint(entry.Filename, entry.Offset, entry.Length)]
			if err != nil || !found || r.Get(gowarc.WarcTargetURI) != entry.URL || r.Get(gowarc.WarcPayloadDigest) != entry.Digest {
				t.Errorf("%s: %v", line, err)
			}
		}
	}
}

func TestSortsMoreLinesThanMemoryHolds(t *testing.T) {
	var in, out strings.Builder
	for _, n := range rand.New(rand.NewPCG(1, 2)).Perm(2*linesAtOnce + 1) {
		fmt.Fprintln(&in, n)
	}
	err := sortLines(&out, strings.NewReader(in.String()), t.TempDir())
	if err != nil || !slices.Equal(strings.Fields(out.String()), slices.Sorted(strings.FieldsSeq(in.String()))) {
		t.Errorf("not sorted: %v", err)
	}
}

func TestHistoryErrorAddsNothing(t *testing.T) {
	item := versions()
	item.History = func(yield func(*storage.Page, error) bool) {
		_ = yield(item.Latest, nil) && yield(nil, io.ErrClosedPipe)
	}
	row, err := must(NewRenderer(api.ExportOptions{Format: WARC})).Render(t.Context(), []byte("kept"), item)
	if string(row) != "kept" || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %q, %v", row, err)
	}
}
