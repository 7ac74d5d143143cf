// Package coding undoes HTTP content codings and compresses bodies for storage.
//
// No input makes it produce more than the caller's limit, or hold more than a
// fixed amount of window memory. All functions are safe for concurrent use.
package coding

import (
	"errors"
	"fmt"
	"io"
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

// A decoder appends at most limit bytes to dst, which is empty.
type decoder func(dst, body []byte, limit int) ([]byte, error)

var (
	decoderOf = map[string]decoder{"gzip": gunzip, "x-gzip": gunzip, "deflate": inflate, "br": unbrotli, "zstd": unzstd}
	// unsupported lists the codings that do change a body, but that Decode cannot undo.
	unsupported = []string{"compress", "x-compress", "aes128gcm", "dcb", "dcz", "exi", "pack200-gzip", "sdch", "bzip2", "x-bzip2", "xz", "lzma", "lz4", "snappy"}
)

// Named reports whether a word in lower case names a coding that changes a body. Servers also send
// others, such as "utf-8", "none" or "aws-chunked", with a plain body.
func Named(word string) bool { return decoderOf[word] != nil || slices.Contains(unsupported, word) }

// layersOf appends the codings that a Content-Encoding value lists, innermost first.
func layersOf(layers []string, encoding string) ([]string, error) {
	for name := range strings.SplitSeq(encoding, ",") {
		name = strings.ToLower(strings.TrimSpace(name))
		if !Named(name) {
			continue
		}
		if decoderOf[name] == nil || len(layers) == maxLayers {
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
		if len(body) > 0 { // redirects and 304s often name a coding and send nothing
			var err error
			out, err = decoderOf[layer](out, body, limit)
			if first == nil {
				first = err
			}
		}
		body = out
	}
	return body, first
}

// drain appends what r gives to dst, until dst would be longer than limit.
func drain(dst []byte, r io.Reader, limit int) ([]byte, error) {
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
