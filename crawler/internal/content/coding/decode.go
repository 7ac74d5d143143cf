// Package coding undoes HTTP content codings and compresses bodies for storage.
//
// No input makes it produce more than the caller's limit, or hold more than a
// fixed amount of window memory. All functions are safe for concurrent use.
package coding

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
)

// Accepted is the Accept-Encoding value that offers what Decode can undo.
const Accepted = "gzip, deflate, br, zstd"

const maxLayers = 4

var (
	// ErrTooLarge means that the decoded body is longer than the limit.
	ErrTooLarge = errors.New("the decoded body is larger than the limit")
	// ErrUnknown means that the body has a coding that Decode cannot undo.
	ErrUnknown = errors.New("unknown content coding")
)

// unsupported lists the codings that do change a body, but that Decode cannot undo.
var unsupported = []string{"compress", "x-compress", "aes128gcm", "dcb", "dcz", "exi", "pack200-gzip", "sdch", "bzip2", "x-bzip2", "xz", "lzma", "lz4", "snappy"}

// Decoding is all CPU, so codecs for each core are enough, and callers take turns: that
// bounds the windows however many workers there are. They are made at start-up because
// a channel made inside a testing/synctest bubble cannot be used outside it.
var (
	cores = min(runtime.GOMAXPROCS(0), 16)
	idle  = func() chan *codecs {
		all := make(chan *codecs, cores)
		for range cores {
			all <- newCodecs()
		}
		return all
	}()
)

// Named reports whether a word in lower case names a coding that changes a body. Servers also send
// others, such as "utf-8", "none" or "aws-chunked", with a plain body.
func Named(word string) bool { return openers[word] != nil || slices.Contains(unsupported, word) }

// layersOf appends the codings that a Content-Encoding value lists, innermost first.
func layersOf(layers []string, encoding string) ([]string, error) {
	for name := range strings.SplitSeq(encoding, ",") {
		name = strings.ToLower(strings.TrimSpace(name))
		if !Named(name) {
			continue
		}
		if openers[name] == nil || len(layers) == maxLayers {
			return nil, fmt.Errorf("%w %.40q", ErrUnknown, encoding)
		}
		layers = append(layers, name)
	}
	return layers, nil
}

// Decode undoes the codings that a Content-Encoding value lists and appends the
// result, at most limit bytes, to dst[:0]. With nothing to undo it returns body
// itself. For a cut or corrupt stream, and with ErrTooLarge, it also returns
// what it could decode.
func Decode(dst, body []byte, encoding string, limit int) ([]byte, error) {
	layers, err := layersOf(make([]string, 0, maxLayers), encoding)
	if err != nil {
		return dst[:0], err
	}
	var first error
	for i, layer := range slices.Backward(layers) {
		var out []byte
		if i == 0 {
			out = dst[:0]
		}
		body, err = undo(out, body, layer, limit)
		first = cmp.Or(first, err)
	}
	return body, first
}

// undo appends to dst what body holds under one coding, until dst would be longer than limit.
func undo(dst, body []byte, name string, limit int) ([]byte, error) {
	c := <-idle
	defer func() {
		c.in.Reset(nil) // lets go of body
		idle <- c
	}()
	r, err := c.open(name, bytes.NewReader(body))
	if err != nil {
		return dst, err
	}
	for {
		if len(dst) == cap(dst) {
			// One byte past the limit tells a body that fits from one that does not.
			room := min(max(len(dst), 32<<10), limit-len(dst)) + 1
			dst = append(make([]byte, 0, len(dst)+room), dst...)
		}
		n, err := r.Read(dst[len(dst):cap(dst)])
		dst = dst[:len(dst)+n]
		switch {
		case len(dst) > limit:
			return dst[:limit], ErrTooLarge
		case err == io.EOF:
			return dst, nil
		case err != nil:
			return dst, err
		}
	}
}
