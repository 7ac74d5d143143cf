package export

import (
	"bytes"
	"crypto/sha1"
	"encoding/base32"
	"fmt"
	"hash"
	"io"

	"github.com/google/uuid"
	"github.com/klauspost/compress/gzip"
	"github.com/nlnwa/gowarc/v3"
)

// recordEnd follows a record's block.
const recordEnd = "\r\n\r\n"

// record is a WARC record. Its block is head, and then any body.
type record struct {
	kind                  gowarc.RecordType
	id, date, contentType string
	fields                [][2]string
	head                  []byte
}

// add adds a field, unless its value is empty.
func (r *record) add(name, value string) {
	if value != "" {
		r.fields = append(r.fields, [2]string{name, value})
	}
}

// start returns all that comes before the body. It is written here, as gowarc would want the whole block first.
func (r *record) start(bodyLength int, block hash.Hash) []byte {
	text := fmt.Appendf(nil, "WARC/1.1\r\nWARC-Type: %s\r\nWARC-Record-ID: %s\r\nWARC-Date: %s\r\n", r.kind, r.id, r.date)
	for _, field := range r.fields {
		text = fmt.Appendf(text, "%s: %s\r\n", field[0], field[1])
	}
	return fmt.Appendf(text, "WARC-Block-Digest: %s\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s",
		digest(block), r.contentType, len(r.head)+bodyLength, r.head)
}

func newRecordID() string { return "<" + uuid.New().URN() + ">" }

// hashOf starts a SHA-1, by which archives' indexes and deduplication tools compare payloads.
func hashOf(parts ...[]byte) hash.Hash {
	h := sha1.New()
	for _, part := range parts {
		h.Write(part)
	}
	return h
}

func digest(h hash.Hash) string { return "sha1:" + base32.StdEncoding.EncodeToString(h.Sum(nil)) }

// recordWriter makes a gzip member of each record. The zero value is ready.
type recordWriter struct {
	zip *gzip.Writer
	out bytes.Buffer
}

// member returns the compressed record, which is valid until the next call.
func (w *recordWriter) member(start, body []byte) ([]byte, error) {
	w.out.Reset()
	err := w.compress(&w.out, []part{{bytes: start}, {bytes: body}, {bytes: []byte(recordEnd)}})
	return w.out.Bytes(), err
}

func (w *recordWriter) compress(to io.Writer, record []part) error {
	if w.zip == nil {
		// This level passes over what is compressed already at little cost.
		w.zip, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	}
	w.zip.Reset(to)
	if err := writeParts(w.zip, record); err != nil {
		return err
	}
	return w.zip.Close()
}
