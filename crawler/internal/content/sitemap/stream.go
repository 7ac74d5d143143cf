package sitemap

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"crawler/scheduler/weburl"
)

// maxLayers is above the two of a .gz file that is compressed again in transit.
const maxLayers = 4

// xmlEncoding does not match after a byte order mark, which wins.
var xmlEncoding = regexp.MustCompile(`^\s*<\?xml[^>]*\sencoding\s*=\s*["']([^"']+)`)

// open returns the content as UTF-8 from its first visible character, and whether that opens a tag.
func open(r io.Reader, limit int64) (text io.Reader, isXML bool, err error) {
	unpacked, err := unpack(r, limit)
	if err != nil {
		return nil, false, err
	}
	declared := encoding.Nop
	head, _ := unpacked.Peek(256) // an error comes again on reading
	if match := xmlEncoding.FindSubmatch(head); match != nil {
		// A declaration that could be read as ASCII is not in UTF-16, whatever it says.
		if label := strings.ToLower(string(match[1])); !strings.HasPrefix(label, "utf") {
			if enc, err := htmlindex.Get(label); err == nil {
				declared = enc
			}
		}
	}
	decoded := bufio.NewReader(transform.NewReader(unpacked, unicode.BOMOverride(declared.NewDecoder())))
	for {
		c, err := decoded.ReadByte()
		if err != nil {
			return decoded, false, unlessEOF(err)
		}
		if c > ' ' {
			return decoded, c == '<', decoded.UnreadByte()
		}
	}
}

// unpack undoes gzip for as long as its magic number shows. Each layer is limited, since one may
// be huge and unpack to nothing.
func unpack(r io.Reader, limit int64) (*bufio.Reader, error) {
	for range maxLayers + 1 {
		layer := bufio.NewReader(&limited{r: r, left: limit})
		if magic, _ := layer.Peek(2); string(magic) != "\x1f\x8b" {
			return layer, nil
		}
		var err error
		r, err = gzip.NewReader(layer)
		if err != nil {
			return nil, fmt.Errorf("the sitemap's gzip header is damaged: %w", err)
		}
	}
	return nil, fmt.Errorf("the sitemap has more than %d layers of gzip", maxLayers)
}

// limited fails with ErrTooLarge if r has more than left bytes. It repeats its first error, which
// a bufio.Reader would report only once.
type limited struct {
	r    io.Reader
	left int64
	err  error
}

func (l *limited) Read(p []byte) (n int, err error) {
	if l.err == nil {
		n, l.err = l.r.Read(p)
		if int64(n) > l.left {
			n, l.err = int(max(l.left, 0)), ErrTooLarge
		}
		l.left -= int64(n)
	}
	return n, l.err
}

// readLines passes on each whole line that is not blank, trimmed, unless it is too long for a URL.
func readLines(r io.Reader, yield func(string) bool) error {
	lines := bufio.NewReaderSize(r, weburl.MaxLength)
	for tooLong := false; ; {
		chunk, err := lines.ReadSlice('\n')
		if !tooLong && unlessEOF(err) == nil {
			for line := range bytes.SplitSeq(chunk, []byte("\r")) {
				line = bytes.TrimSpace(line)
				if len(line) > 0 && !yield(string(line)) {
					return nil
				}
			}
		}
		tooLong = errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !tooLong {
			return unlessEOF(err)
		}
	}
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
