package export

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"encoding/base32"
	"errors"

	"github.com/google/uuid"
	"github.com/klauspost/compress/gzip"
	"github.com/nlnwa/gowarc/v3"
)

// record is a WARC record. Its block is head and body.
type record struct {
	kind                  gowarc.RecordType
	id, date, contentType string
	fields                [][2]string
	head, body            []byte
}

// add adds a field, unless its value is empty.
func (r *record) add(name, value string) {
	if value != "" {
		r.fields = append(r.fields, [2]string{name, value})
	}
}

func newRecordID() string { return "<" + uuid.New().URN() + ">" }

// digest is SHA-1 in base 32, by which archives' indexes and deduplication tools compare payloads.
func digest(parts ...[]byte) string {
	hash := sha1.New()
	for _, part := range parts {
		hash.Write(part)
	}
	return "sha1:" + base32.StdEncoding.EncodeToString(hash.Sum(nil))
}

// recordWriter makes a gzip member of each record. The zero value is ready.
type recordWriter struct {
	zip   *gzip.Writer
	toZip *bufio.Writer // spares the marshaler a new buffer for each record
	out   bytes.Buffer
}

// member returns the compressed record, which is valid until the next call.
func (w *recordWriter) member(r *record) ([]byte, error) {
	// Blocks are passed through unread: a page must be archived however malformed it is.
	builder := gowarc.NewRecordBuilder(r.kind, gowarc.WithVersion(gowarc.V1_1), gowarc.WithNoValidation(),
		gowarc.WithSkipParseBlock(), gowarc.WithAddMissingDigest(false), gowarc.WithBufferMaxMemBytes(int64(len(r.head)+len(r.body)+1)))
	defer builder.Close()
	builder.AddWarcHeader(gowarc.WarcRecordID, r.id)
	builder.AddWarcHeader(gowarc.WarcDate, r.date)
	for _, field := range r.fields {
		builder.AddWarcHeader(field[0], field[1])
	}
	builder.AddWarcHeader(gowarc.WarcBlockDigest, digest(r.head, r.body))
	builder.AddWarcHeader(gowarc.ContentType, r.contentType)
	for _, part := range [][]byte{r.head, r.body} {
		if _, err := builder.Write(part); err != nil {
			return nil, err
		}
	}
	built, _, err := builder.Build()
	if err != nil {
		return nil, err
	}
	w.out.Reset()
	if w.zip == nil {
		// This level passes over what is compressed already at little cost.
		w.zip, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
		w.toZip = bufio.NewWriterSize(w.zip, 64<<10)
	}
	w.zip.Reset(&w.out)
	if _, _, err := gowarc.NewMarshaler().Marshal(w.toZip, built, 0); err != nil {
		return nil, err
	}
	err = errors.Join(w.toZip.Flush(), w.zip.Close())
	return w.out.Bytes(), err
}
