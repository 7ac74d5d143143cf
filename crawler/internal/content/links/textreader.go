package links

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"unicode/utf8"
)

// textSample is how much of a stream its charset is told by.
const textSample = 64 << 10

// TextReader is Text for a body that need not fit in memory. It looks for a declaration in the
// body's start, and else goes by the bytes from the first one that is not ASCII.
func TextReader(body io.Reader, contentType string) io.Reader {
	in := bufio.NewReaderSize(body, textSample)
	start, _ := in.Peek(textSample) // an error comes again
	rest, charset := sentCharset(start, contentType)
	_, _ = in.Discard(len(start) - len(rest))
	charset = cmp.Or(charset, declaredCharset(rest, false))
	if charset != "" {
		return decoderOf(charset).Reader(in)
	}
	return &undeclared{in: in}
}

// undeclared passes on ASCII until there is something to tell the charset by.
type undeclared struct {
	in      *bufio.Reader
	decoded io.Reader
}

func (u *undeclared) Read(p []byte) (int, error) {
	if u.decoded != nil {
		return u.decoded.Read(p)
	}
	if _, err := u.in.Peek(1); err != nil {
		return 0, err
	}
	next, _ := u.in.Peek(min(len(p), u.in.Buffered()))
	if n := asciiPrefix(next); n > 0 || len(p) == 0 {
		return u.in.Read(p[:n])
	}
	sample, _ := u.in.Peek(textSample)
	if len(sample) == textSample { // it may end within a character
		sample = bytes.TrimRight(sample, string(utf8.RuneError))
	}
	u.decoded = decoderOf(pageCharset(sample)).Reader(u.in)
	return u.decoded.Read(p)
}
