package export

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/nlnwa/gowarc/v3"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/coding"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// inPieces returns an item as it is with its body in the store, and the opener of that.
func inPieces(item Item) (Item, Opener) {
	p, stored := *item.Latest, item.Latest.Body
	p.Pieces, p.Body = storage.Pieces{First: 1, Length: int64(len(stored))}, nil
	item = onlyVersion(&p)
	item.Open = func(*storage.Page) io.Reader { return bytes.NewReader(stored) }
	return item, func(weburl.URL, storage.Seq) io.ReadCloser { return io.NopCloser(bytes.NewReader(stored)) }
}

func TestABodyInPiecesIsExportedAsOneInItsRecordIs(t *testing.T) {
	text := "Words of a sentence that is long enough to be taken for prose, and then its end.\n" + strings.Repeat("\"é\" <\u2028> \\ 中\n", 9000)
	kept := func(contentType, encoding, body string, size int, truncated string) Item {
		item := page("http://site.test/a", contentType, body)
		p := item.Latest
		p.Encoding, p.Size, p.Truncated = encoding, size, truncated
		if encoding == "packed" {
			p.Encoding, p.Packed, p.Body = "", true, coding.Pack(nil, p.Body)
		}
		return item
	}
	for name, item := range map[string]Item{
		"plain":       kept("application/pdf", "", text, len(text), ""),
		"packed":      kept("text/plain", "packed", text, len(text), ""),
		"gzip":        kept("text/html", "gzip", zipped("<p>"+text), len(text)+3, ""),
		"latin1":      kept("text/plain; charset=latin1", "", text, len(text), "time"),
		"cut gzip":    kept("text/plain", "gzip", zipped(text)[:len(zipped(text))-4], len(text), "disconnect"),
		"undecodable": kept("text/plain", "gzip", "\x1f\x8b junk and more", 0, "unspecified"),
	} {
		large, open := inPieces(item)
		for _, format := range Formats {
			if format == WACZ { // its records are those of a WARC
				continue
			}
			var written [2]map[string]string
			for i, item := range []Item{item, large} {
				folder := t.TempDir()
				sink := fill(t, SinkOptions{ExportOptions: api.ExportOptions{Format: format}, Path: folder, Open: open}, item)
				must(sink.Commit())
				written[i] = contents(folder)
				if format == WARC {
					answer := readWARC(t, []byte(written[i]["pages.warc.gz"]))[1]
					written[i] = map[string]string{"block": string(answer.block), "digest": answer.Get(gowarc.WarcPayloadDigest), "cut": answer.Get(gowarc.WarcTruncated)}
				}
				if (sink.Truncated == 1) != (item.Latest.Truncated != "" && sink.Written == 1) {
					t.Errorf("%s as %s: %d are counted as not whole", name, format, sink.Truncated)
				}
			}
			if !maps.Equal(written[0], written[1]) {
				t.Errorf("%s as %s: got %.600q\nwant %.600q", name, format, written[1], written[0])
			}
			if _, marked := written[1]["site.test/a.truncated"]; format == Files && marked != (item.Latest.Truncated != "") {
				t.Errorf("%s: marked is %v", name, marked)
			}
		}
	}
}

func TestALargeRecordIsIndexedWhereItLies(t *testing.T) {
	large, open := inPieces(page("http://site.test/a", "text/plain", "body"))
	for _, name := range []string{"out.warc", "out.warc.gz"} {
		files := export(t, SinkOptions{ExportOptions: api.ExportOptions{Format: WARC}, Path: filepath.Join(t.TempDir(), name), Open: open}, large)
		var entry struct {
			Offset, Length int64 `json:",string"`
		}
		err := json.Unmarshal(bytes.SplitN(must(os.ReadFile(files[1])), []byte(" "), 3)[2], &entry)
		if answer := readWARC(t, must(os.ReadFile(files[0])))[1]; err != nil || answer.offset != entry.Offset || answer.size != entry.Length {
			t.Errorf("%s: the index has %+v for %d bytes at %d: %v", name, entry, answer.size, answer.offset, err)
		}
	}
}

func TestALargeBodyThatFails(t *testing.T) {
	large, _ := inPieces(page("http://site.test/a", "text/plain", "body"))
	for _, format := range []string{WARC, JSONL, Files, Tianwang} {
		for start, failure := range map[string]error{"": storage.ErrErased, "b": storage.ErrErased, "bo": io.EOF} {
			o := SinkOptions{ExportOptions: api.ExportOptions{Format: format}, Path: t.TempDir(), Open: func(weburl.URL, storage.Seq) io.ReadCloser {
				return io.NopCloser(io.MultiReader(strings.NewReader(start), iotest.ErrReader(failure)))
			}}
			sink := fill(t, o)
			written := sink.Write(must(must(NewRenderer(o.ExportOptions)).Render(t.Context(), nil, large)))
			_, committed := sink.Commit()
			if gone := start == ""; written == nil || errors.Is(written, ErrGone) != gone || (committed == nil) != gone {
				t.Errorf("%s, after %q: got %v and %v", format, start, written, committed)
			}
		}
	}
}
