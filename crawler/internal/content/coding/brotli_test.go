package coding

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"testing"

	"github.com/andybalholm/brotli"
)

func brotlied(plain []byte, quality, windowBits int) []byte {
	return encode(func(w io.Writer) io.WriteCloser {
		return brotli.NewWriterOptions(w, brotli.WriterOptions{Quality: quality, LGWin: windowBits})
	}, plain)
}

// FuzzBrotli holds the decoder, which uses unsafe, to another that does not. Its state is
// reused, so this also finds bytes of one body that turn up in the next.
func FuzzBrotli(f *testing.F) {
	for _, quality := range []int{0, 2, 5, 11} {
		f.Add(brotlied(markup(3000), quality, 10))
		f.Add(brotlied([]byte("<html><head><title>The information about the government</title>"), quality, 22))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		const limit = 1 << 16
		want, wantErr := io.ReadAll(io.LimitReader(brotli.NewReader(bytes.NewReader(body)), limit+1))
		got, err := Decode(nil, body, "br", limit)
		shared := min(len(got), len(want))
		if !bytes.Equal(got[:shared], want[:shared]) || err == nil && len(body) > 0 && (wantErr != nil || len(got) != len(want)) {
			t.Errorf("got %d bytes and %v, want %d and %v", len(got), err, len(want), wantErr)
		}
	})
}

func TestABrotliBombCostsOnlyItsWindow(t *testing.T) {
	bomb := brotlied(make([]byte, 64<<20), 1, 22)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, err := Decode(nil, bomb, "br", 1000)
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; len(got) != 1000 || !errors.Is(err, ErrTooLarge) || taken > 20<<20 {
		t.Errorf("%d bytes and %v, in %d MiB", len(got), err, taken>>20)
	}
}
