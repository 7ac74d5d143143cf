package coding

import (
	"bytes"
	"runtime"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

// maxZstdWindow is the most that RFC 9659 lets a server ask for.
const maxZstdWindow = 8 << 20

// windowed holds the decoders whose window the sender chooses: up to 8 MiB for
// zstd and 16 MiB for brotli.
type windowed struct {
	body   bytes.Reader
	brotli brotli.Reader
	zstd   *zstd.Decoder
}

// The work is all CPU, so a state for each core is enough, and callers take
// turns: that bounds the windows however many workers there are.
//
// The states are made at start-up because they hold channels, and a channel
// made inside a testing/synctest bubble cannot be used outside it.
var (
	states   = min(runtime.GOMAXPROCS(0), 16)
	decoders = newDecoders()
)

func newDecoders() chan *windowed {
	free := make(chan *windowed, states)
	for range states {
		free <- &windowed{zstd: must(zstd.NewReader(nil,
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow)))}
	}
	return free
}

// must is for constructors that fail only on invalid options.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newWindowed(body []byte) *windowed {
	w := <-decoders
	w.body.Reset(body)
	return w
}

func (w *windowed) release() {
	w.body.Reset(nil)
	decoders <- w
}

func unbrotli(dst, body []byte, limit int) ([]byte, error) {
	w := newWindowed(body)
	defer w.release()
	if err := w.brotli.Reset(&w.body); err != nil {
		return dst, err
	}
	return drain(dst, &w.brotli, limit)
}

func unzstd(dst, body []byte, limit int) ([]byte, error) {
	w := newWindowed(body)
	defer w.release()
	if err := w.zstd.Reset(&w.body); err != nil {
		return dst, err
	}
	return drain(dst, w.zstd, limit)
}
