package export

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"

	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/content/links"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// A row is parts, each after twice its length, plus one for a splice. Its last part is a note.

// note is what a sink must know of a row. One that stands alone is of a page that gave nothing to write.
type note struct {
	Truncated  string    `json:",omitempty"` // why the page is not whole
	Unreadable bool      `json:",omitempty"` // it is a PDF that gave no text, or only some
	Identity   *identity `json:",omitempty"`
}

func (n note) appendTo(row []byte) []byte {
	if n == (note{}) {
		return appendPart(row, "")
	}
	text, _ := json.Marshal(n) // only bytes and strings
	return appendPart(row, text)
}

var errRow = errors.New("a node sent a malformed row: check that all nodes run the same version")

// ErrGone means that a large body was replaced or deleted after its row was made. Nothing of that
// row has been written, and the output can go on.
var ErrGone = errors.New("the page has been replaced or deleted")

// GoneError is ErrGone with the page's URL.
type GoneError struct{ URL weburl.URL }

func (e *GoneError) Error() string { return string(e.URL) + ": " + ErrGone.Error() }
func (e *GoneError) Unwrap() error { return ErrGone }

// Opener gives the stored bytes of a response. Its reader fails with storage.ErrErased if they are gone.
type Opener func(weburl.URL, storage.Seq) io.ReadCloser

// splice stands for a body that is too large for a row. Whoever writes the row reads that in a stream.
type splice struct {
	URL      weburl.URL
	Seq      storage.Seq
	Encoding string // to undo
	Length   int    // of what is then written
	Limit    int    // of decoding
	// TextOf, if set, is a Content-Type. The body is then written as the inside of a JSON string.
	TextOf string `json:",omitempty"`

	stored io.Reader
}

type part struct {
	bytes  []byte
	splice *splice
}

func appendPart[Text string | []byte](row []byte, text Text) []byte {
	return append(binary.AppendUvarint(row, uint64(len(text))<<1), text...)
}

func (p part) appendTo(row []byte) []byte {
	if p.splice == nil {
		return appendPart(row, p.bytes)
	}
	text, _ := json.Marshal(p.splice) // only numbers and strings
	return append(binary.AppendUvarint(row, uint64(len(text))<<1|1), text...)
}

func (p part) length() int {
	if p.splice != nil {
		return p.splice.Length
	}
	return len(p.bytes)
}

func (p part) writeTo(w io.Writer) error {
	s := p.splice
	if s == nil {
		_, err := w.Write(p.bytes)
		return err
	}
	body := &io.LimitedReader{R: coding.NewReader(s.stored, s.Encoding, s.Limit), N: int64(s.Length)}
	var err error
	if s.TextOf != "" {
		err = writeEscaped(w, links.TextReader(body, s.TextOf))
	} else {
		_, err = io.Copy(w, body)
	}
	if body.N == 0 && errors.Is(err, coding.ErrUndecodable) { // the row says so
		return nil
	}
	if body.N > 0 {
		return cmp.Or(err, errRow)
	}
	return err
}

func splitRow(row []byte) (parts []part, n note, err error) {
	for len(row) > 0 {
		head, size := binary.Uvarint(row)
		if size <= 0 || head>>1 > uint64(len(row)-size) {
			return nil, n, errRow
		}
		p := part{bytes: row[size:][:head>>1]}
		row = row[size+len(p.bytes):]
		if head&1 != 0 && (json.Unmarshal(p.bytes, &p.splice) != nil || p.splice == nil) {
			return nil, n, errRow
		}
		parts = append(parts, p)
	}
	if len(parts) == 0 {
		return nil, n, nil
	}
	last := parts[len(parts)-1].bytes
	if len(last) > 0 && json.Unmarshal(last, &n) != nil {
		return nil, n, errRow
	}
	return parts[:len(parts)-1], n, nil
}

// withBodies calls use while the bodies of a row's splices can be read.
func withBodies(parts []part, open Opener, use func() error) error {
	reached := false
	for _, p := range parts {
		if p.splice == nil {
			continue
		}
		if open == nil {
			return errRow
		}
		stored := &lazyBody{open: open, of: p.splice}
		defer stored.close()
		p.splice.stored = stored
		if !reached {
			// Old versions are erased first, so the first body tells for all.
			buffered := bufio.NewReader(stored)
			_, err := buffered.Peek(1)
			if errors.Is(err, storage.ErrErased) {
				return &GoneError{p.splice.URL}
			}
			p.splice.stored, reached = buffered, true
		}
	}
	return use()
}

// lazyBody is opened when it is first read, as a row may have many.
type lazyBody struct {
	open Opener
	of   *splice
	body io.ReadCloser
}

func (b *lazyBody) Read(p []byte) (int, error) {
	if b.body == nil {
		b.body = b.open(b.of.URL, b.of.Seq)
	}
	return b.body.Read(p)
}

func (b *lazyBody) close() {
	if b.body != nil {
		_ = b.body.Close() // it was only read
	}
}

// WriteRow writes a row of jsonl or tianwang, for a caller that has no Sink.
func WriteRow(w io.Writer, row []byte, open Opener) error {
	parts, _, err := splitRow(row)
	if err != nil {
		return err
	}
	return withBodies(parts, open, func() error { return writeParts(w, parts) })
}

func writeParts(w io.Writer, parts []part) error {
	for _, p := range parts {
		if err := p.writeTo(w); err != nil {
			return err
		}
	}
	return nil
}
