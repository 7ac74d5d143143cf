package coding

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

var encoders = []struct {
	name, encoding string
	writer         func(io.Writer) io.WriteCloser
}{
	{"gzip", "gzip", func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }},
	{"zlib", "deflate", func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }},
	{"raw", "Deflate", func(w io.Writer) io.WriteCloser { return must(flate.NewWriter(w, 6)) }},
	{"brotli", "br", func(w io.Writer) io.WriteCloser { return brotli.NewWriterLevel(w, 1) }},
	{"zstd", "zstd", func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) }},
}

func encode(writer func(io.Writer) io.WriteCloser, plain []byte) []byte {
	var out bytes.Buffer
	w := writer(&out)
	must(w.Write(plain))
	must(0, w.Close())
	return out.Bytes()
}

func gzipped(plain []byte) []byte { return encode(encoders[0].writer, plain) }

func markup(size int) (page []byte) {
	words := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.2, 2, 5000)
	for len(page) < size {
		page = fmt.Appendf(page, "<p class=\"c%d\">", words.Uint64()%9)
		for range 12 {
			page = fmt.Appendf(page, "%x ", words.Uint64()*2654435761%(1<<22))
		}
		page = append(page, "</p>\n"...)
	}
	return page[:size]
}

func TestEachCoding(t *testing.T) {
	plain := markup(400 << 10)
	for _, e := range encoders {
		t.Run(e.name, func(t *testing.T) {
			body := encode(e.writer, plain)
			got, err := Decode(nil, body[:len(body)*3/4], e.encoding, len(plain))
			if err == nil || len(got) < len(plain)/4 || !bytes.HasPrefix(plain, got) {
				t.Errorf("cut: %d bytes, %v", len(got), err)
			}
			got, err = Decode(nil, body, e.encoding, 1000)
			if !errors.Is(err, ErrTooLarge) || !bytes.Equal(got, plain[:1000]) || cap(got) > 1001 {
				t.Errorf("over the limit: %d bytes of %d, %v", len(got), cap(got), err)
			}
			_, err = Decode(nil, bytes.Repeat([]byte{0xff}, 99), e.encoding, 1000)
			if err == nil {
				t.Error("junk gave no error")
			}
			got, err = Decode(nil, nil, e.encoding, 1000)
			if err != nil || len(got) > 0 {
				t.Errorf("empty: %q, %v", got, err)
			}
			got, err = io.ReadAll(NewReader(bytes.NewReader(body), e.encoding, len(plain)))
			if err != nil || !bytes.Equal(got, plain) {
				t.Errorf("as a stream: %d bytes, %v", len(got), err)
			}
			_, err = io.ReadAll(NewReader(bytes.NewReader(body[:len(body)*3/4]), e.encoding, len(plain)))
			if !errors.Is(err, ErrUndecodable) {
				t.Errorf("cut, as a stream: %v", err)
			}
			// The pooled state has now seen every kind of failure.
			dst := make([]byte, 5, 2*len(plain))
			got, err = Decode(dst, body, e.encoding, len(plain))
			if err != nil || !bytes.Equal(got, plain) || &got[0] != &dst[0] {
				t.Errorf("exactly at the limit: %d bytes, %v", len(got), err)
			}
		})
	}
}

func TestListsAndOddities(t *testing.T) {
	page := []byte("page")
	for _, c := range []struct {
		encoding string
		body     []byte
		want     string
		err      error
	}{
		{"", page, "page", nil},
		{" Identity", page, "page", nil},
		{"x-gzip, identity,zstd", Pack(nil, gzipped(page)), "page", nil},
		{"gzip", append(gzipped(page), gzipped(page)...), "pagepage", nil},
		{"gzip", append(gzipped(page), "\n<!-- cached -->"...), "page", nil},
		{"gzip", encode(encoders[1].writer, page), "page", nil},
		{"zstd", Pack(nil, nil), "", nil},
		{"UTF-8", page, "page", nil},
		{"aws-chunked", page, "page", nil},
		{"gzip, binary", gzipped(page), "page", nil},
		{"compress", page, "", ErrUnknown},
		{"gzip,gzip,gzip,gzip,gzip", page, "", ErrUnknown},
		{"zstd", []byte("\x28\xb5\x2f\xfd\x00\x88\x01\x00\x00"), "", zstd.ErrWindowSizeExceeded}, // asks for 128 MiB
	} {
		if got, err := Decode(nil, c.body, c.encoding, 100); string(got) != c.want || !errors.Is(err, c.err) {
			t.Errorf("%q: got %q, %v", c.encoding, got, err)
		}
		if got, err := io.ReadAll(NewReader(bytes.NewReader(c.body), c.encoding, 100)); string(got) != c.want || !errors.Is(err, c.err) {
			t.Errorf("%q as a stream: got %q, %v", c.encoding, got, err)
		}
	}
}

func TestPackBeyondTheWindow(t *testing.T) {
	plain := bytes.Repeat(markup(1000), 9<<10)
	packed := Pack([]byte("old"), plain)
	if got, err := Decode(nil, packed, "zstd", len(plain)); err != nil || !bytes.Equal(got, plain) || len(packed) > len(plain)/50 {
		t.Errorf("%d bytes from %d, %v", len(got), len(packed), err)
	}
}

func TestSharedByGoroutinesAndBubbles(t *testing.T) {
	for range 2 {
		synctest.Test(t, func(t *testing.T) {
			var workers sync.WaitGroup
			for i := range 20 {
				workers.Go(func() {
					plain := markup(1000 + i)
					if got, err := Decode(nil, gzipped(Pack(nil, plain)), "zstd, gzip", 1<<20); err != nil || !bytes.Equal(got, plain) {
						t.Errorf("got %d bytes, %v", len(got), err)
					}
				})
			}
			workers.Wait()
		})
	}
}

func BenchmarkDecode(b *testing.B) {
	plain := markup(48 << 10)
	for _, e := range encoders {
		b.Run(e.name, func(b *testing.B) {
			body, dst := encode(e.writer, plain), make([]byte, 64<<10)
			b.SetBytes(int64(len(plain)))
			for b.Loop() {
				must(Decode(dst, body, e.encoding, 1<<20))
			}
		})
	}
}

func BenchmarkPack(b *testing.B) {
	plain, dst := markup(48<<10), []byte(nil)
	b.SetBytes(int64(len(plain)))
	for b.Loop() {
		dst = Pack(dst, plain)
	}
	b.ReportMetric(float64(len(dst))/float64(len(gzipped(plain))), "size/gzip")
}
