package fetch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func content(r *Response) []byte { return must(io.ReadAll(r.Content())) }

func TestNoBodyWaitsForMemory(t *testing.T) {
	var body []byte
	var told bool
	client, _ := scripted(t, Options{MaxBody: maxInMemory + 100}, func(w io.Writer, _ string) bool {
		head := "HTTP/1.0 200 OK\r\n"
		if told {
			head += fmt.Sprintf("Content-Length: %d\r\n", len(body))
		}
		return once(head+"\r\n"+string(body))(w, "")
	})
	client.bodies.each = 2 << 20
	spool := Spool{Dir: filepath.Join(t.TempDir(), "spool")}
	var kept []*Response
	for i, c := range []struct {
		size          int
		told, spooled bool
	}{
		{maxInMemory + 1, true, true}, {maxInMemory + 100, false, true}, {maxInMemory + 101, false, true},
		{2 << 20, true, false}, {1 << 20, true, true}, {1 << 20, false, true}, {smallBody, true, false},
	} {
		body, told = noise(c.size), c.told
		r := must(client.Get(t.Context(), Request{URL: page, Spool: spool}))
		want := body[:min(c.size, client.options.MaxBody)]
		kept = append(kept, r)
		if r.Spooled() != c.spooled || !bytes.Equal(content(r), want) || (r.Truncated == "") != (len(want) == c.size) {
			t.Errorf("body %d: %d bytes, spooled %t, %q", i, r.Size, r.Spooled(), r.Truncated)
		}
	}
	for _, r := range kept {
		r.Release()
	}
	if files := must(os.ReadDir(spool.Dir)); len(files) > 0 || held(client) != 0 {
		t.Errorf("%d files and %d bytes are left", len(files), held(client))
	}

	file := filepath.Join(spool.Dir, "file")
	must(0, os.WriteFile(file, nil, 0o600))
	body = noise(maxInMemory + 1)
	for _, told = range []bool{true, false} {
		for _, broken := range []Spool{{Dir: spool.Dir, Room: func() int64 { return 1000 }}, {Dir: file}} {
			_, err := client.Get(t.Context(), Request{URL: page, Spool: broken})
			if failure, ok := errors.AsType[*Error](err); !ok || !failure.DiskFull || failure.Cause != causeLocal || held(client) != 0 {
				t.Errorf("with no disk: %v", err)
			}
		}
	}
}

// breaking hangs up after so many bytes of a body.
type breaking struct {
	http.ResponseWriter
	left int
}

func (b *breaking) Write(p []byte) (int, error) {
	if len(p) <= b.left {
		b.left -= len(p)
		return b.ResponseWriter.Write(p)
	}
	_, _ = b.ResponseWriter.Write(p[:b.left])
	b.ResponseWriter.(http.Flusher).Flush()
	panic(http.ErrAbortHandler)
}

func TestBrokenDownloadsAreResumed(t *testing.T) {
	const size, part = 5 << 20, 2 << 20
	body, changed := noise(size), noise(size + 1)[1:]
	long := time.Now().Add(-time.Hour)
	tagged := func(tag string, data []byte, most int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("ETag", tag)
			http.ServeContent(&breaking{w, most}, r, "a.bin", long, bytes.NewReader(data))
		}
	}
	dated := func(modified time.Time) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(&breaking{w, part}, r, "a.bin", modified, bytes.NewReader(body))
		}
	}
	ranged := func(from, to, of int, header ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", from, to-1, of))
			if header != nil {
				w.Header().Set(header[0], header[1])
			}
			w.WriteHeader(http.StatusPartialContent)
			_, _ = w.Write(changed[from:to])
		}
	}
	first := tagged(`"1"`, body, part)
	for name, c := range map[string]struct {
		first, later http.HandlerFunc
		want         []byte
		requests     int32
	}{
		"a strong tag":      {first, first, body, 3},
		"a date":            {dated(long), dated(long), body, 3},
		"a changed file":    {first, tagged(`"2"`, changed, size), changed, 2},
		"a weak tag":        {tagged(`W/"1"`, body, part), first, body[:part], 1},
		"too fresh a date":  {dated(time.Now().Add(time.Hour)), first, body[:part], 1},
		"no progress":       {first, tagged(`"1"`, body, 0), body[:part], 1 + maxVainResumes},
		"another start":     {first, ranged(part+1, size, size), body[:part], 2},
		"another length":    {first, ranged(part, size, size+1), body[:part], 2},
		"another coding":    {first, ranged(part, size, size, "Content-Encoding", "gzip"), body[:part], 2},
		"If-Range is lost":  {first, ranged(part, size, size, "ETag", `"2"`), body[:part], 2},
		"too short a range": {first, ranged(part, part+1, size), append(body[:part:part], changed[part]), 3},
	} {
		var requests atomic.Int32
		origin, o, _ := listen(t, "HTTP/1.1", func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1) == 1 {
				c.first(w, r)
			} else {
				c.later(w, r)
			}
		})
		rests := int32(0)
		r := must(newClient(t, o).Get(t.Context(), Request{URL: origin + "/", Rest: func(time.Duration) bool { rests++; return true }}))
		heads := string(r.RequestHead) + string(r.ResponseHead)
		if !bytes.Equal(content(r), c.want) || (r.Truncated == "") != (len(c.want) == size) || requests.Load() != c.requests || rests != c.requests-1 ||
			r.Status != 200 || strings.Contains(heads, "Range:") || !strings.Contains(heads, fmt.Sprint("Content-Length: ", size)) {
			t.Errorf("%s: %d bytes, %q, after %d requests and %d rests, with\n%s", name, r.Size, r.Truncated, requests.Load(), rests, heads)
		}
		r.Release()
	}
}

func TestProgressEarnsTime(t *testing.T) {
	const size = 3 << 20
	for _, c := range []struct {
		name             string
		burst, perSecond int
		whole            bool
	}{
		{"honest", 0, honestRate, true},
		{"dripping", 0, honestRate / 4, false},
		{"dripping after a burst", size - 100, 1, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, _ := scripted(t, Options{MaxTime: 10 * time.Second}, func(w io.Writer, _ string) bool {
				head := fmt.Sprintf("HTTP/1.1 200 OK\r\nETag: \"1\"\r\nContent-Length: %d\r\n\r\n", size)
				for text := head + strings.Repeat("a", c.burst); send(w, text); text = strings.Repeat("a", c.perSecond) {
					time.Sleep(time.Second)
				}
				return false
			})
			began := time.Now()
			r := must(client.Get(t.Context(), Request{URL: page, Rest: func(time.Duration) bool { return true }}))
			if took := time.Since(began); (r.Truncated == "") != c.whole || !c.whole && took > 15*time.Second {
				t.Errorf("%s: %q after %v", c.name, r.Truncated, took)
			}
			client.Close()
		})
	}
}
