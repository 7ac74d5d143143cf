package seeds

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	"github.com/klauspost/compress/gzip"
	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"crawler/scheduler/weburl"
)

const maxLine = weburl.MaxLength

var (
	errNotText  = errors.New("the list is not text; unpack it if it is an archive, or save it as CSV or plain text in UTF-8")
	errLongLine = errors.New("the line is longer than 64 KiB; put each address on a line of its own")
)

// eachLine calls use with each line that is neither blank nor a comment, and
// reports the errors of use to bad.
func eachLine(r io.Reader, bad func(line int, err error), use func(line string) error) error {
	text, err := decode(r)
	if err != nil {
		return err
	}
	var splitter lineSplitter
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 2*maxLine), 2*maxLine)
	lines.Split(splitter.split)
	number := 1
	// After a failed read the scanner still gives what is left, which may be half an address.
	for ; lines.Scan() && (lines.Err() == nil || splitter.ended); number++ {
		if len(lines.Bytes()) > maxLine {
			bad(number, errLongLine)
		} else if line := lines.Text(); !isBlankOrComment(line) {
			if err := use(line); err != nil {
				bad(number, about(trim(line), err))
			}
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("cannot read the list from line %d on: %w", number, err)
	}
	return nil
}

// decode undoes gzip, and the encoding that a byte-order mark names.
func decode(r io.Reader) (io.Reader, error) {
	raw := bufio.NewReader(r)
	magic, err := raw.Peek(2)
	r = raw
	if string(magic) == "\x1f\x8b" {
		r, err = gzip.NewReader(raw)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("cannot read the list: %w", err)
	}
	text := bufio.NewReader(transform.NewReader(r, encoding.BOMOverride(transform.Nop)))
	// An error here comes again with the next read, as the transforming reader keeps it.
	start, _ := text.Peek(512)
	if firstLine, _, _ := bytes.Cut(start, []byte{'\n'}); bytes.IndexByte(firstLine, 0) >= 0 {
		return nil, errNotText
	}
	return text, nil
}

// lineSplitter ends lines at LF, CRLF or CR. Of an overlong line it gives only
// the start, which is itself overlong.
type lineSplitter struct {
	afterCR  bool
	skipping bool // the rest of an overlong line
	ended    bool // the last line given had a line ending
}

func (s *lineSplitter) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	start := 0
	for i, c := range data {
		if c != '\n' && c != '\r' {
			continue
		}
		passOver := s.skipping || c == '\n' && s.afterCR && i == start
		s.afterCR, s.skipping = c == '\r', false
		if !passOver {
			s.ended = true
			return i + 1, data[start:i], nil
		}
		start = i + 1
	}
	switch rest := data[start:]; {
	case s.skipping:
		return len(data), nil, nil
	case len(rest) > maxLine || atEOF && len(rest) > 0:
		s.afterCR, s.skipping, s.ended = false, true, false
		return len(data), rest, nil
	}
	return start, nil, nil
}

func isBlankOrComment(line string) bool {
	line = trim(line)
	return line == "" || line[0] == '#' && !rowWithHash.MatchString(line) || line[0] == '!' || strings.HasPrefix(line, "// ") ||
		len(line) == len("sep=;") && strings.HasPrefix(line, "sep=") // a hint for Excel
}

// rowWithHash matches what is no comment: a header whose first column is named
// "#", or a row that starts with a spreadsheet's error value, such as #REF!.
var rowWithHash = regexp.MustCompile(`^#([,;]|(N/A|[A-Z/0]+[!?])[,;\t])`)

// trim removes what cannot be seen from both ends: also the zero-width spaces
// of pasted text, the byte-order marks of joined files and DOS's end-of-file mark.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool {
		return r <= ' ' || r > unicode.MaxASCII && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r))
	})
}
