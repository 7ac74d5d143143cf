// Package pdftext gives the text and title of a PDF.
//
// PDFium, the PDF library of Chromium, does the parsing. It runs as WebAssembly in a sandbox with no files and no
// network, and each PDF gets fresh memory, so a bad PDF costs at most its limits and affects no other.
// Nothing is set up until the first PDF is read.
package pdftext

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"
)

// The reasons why a PDF gives no text, or only some. Read adds detail, so use errors.Is.
var (
	ErrNotPDF   = errors.New("not a PDF")
	ErrDamaged  = errors.New("the PDF is damaged")
	ErrPassword = errors.New("the PDF needs a password")
	ErrTooLarge = errors.New("the PDF is too large")
	ErrTooSlow  = errors.New("the PDF takes too long to read")
	ErrNoText   = errors.New("the PDF has no text") // a scan, for example
)

// MaxSize is the most bytes of a PDF that is read.
const MaxSize = math.MaxInt32

// Document is what a PDF says.
type Document struct {
	// Title is the PDF's own title or, if that is missing or junk, its first prominent line.
	Title string
	// Text is plain UTF-8 with a blank line between paragraphs and between pages. Its only control character is \n.
	Text string
}

// limits is what one PDF may cost.
type limits struct {
	step   time.Duration // to open the PDF, or to read one page
	total  time.Duration
	memory int // bytes in the sandbox
	pages  int
	text   int // bytes
}

var defaults = limits{step: 10 * time.Second, total: time.Minute, memory: 256 << 20, pages: 10_000, text: 32 << 20}

// Read reads the PDF in the first size bytes of r. If it can read only some pages, it returns their text together
// with the error. Any number of goroutines may call it; those beyond the number of cores wait for their turn.
func Read(ctx context.Context, r io.ReaderAt, size int64) (Document, error) {
	return defaults.read(ctx, r, size)
}

func (lim limits) read(ctx context.Context, r io.ReaderAt, size int64) (Document, error) {
	src, err := newSource(r, size)
	if err != nil {
		return Document{}, err
	}
	defer src.release()

	p := parser{limits: lim, src: src}
	err = inSandbox(ctx, lim, p.parse)
	if src.err != nil {
		err = fmt.Errorf("read the PDF: %w", src.err)
	}
	doc := Document{Title: title(p.title, p.lines), Text: text(p.lines)}
	if err == nil && doc.Text == "" {
		err = ErrNoText
	}
	return doc, err
}

// source is the PDF as PDFium reads it. It remembers a failed read, which PDFium would take for damage or ignore.
type source struct {
	*io.SectionReader
	ended bool // the end marker is there
	count int  // bytes read since the PDF was last opened
	err   error
}

// newSource refuses what is plainly no PDF, so that this costs no sandbox.
func newSource(r io.ReaderAt, size int64) (*source, error) {
	if size > MaxSize {
		return nil, fmt.Errorf("%w: over 2 GiB", ErrTooLarge)
	}
	// Readers look for both markers within about a kilobyte of the ends.
	n := min(max(size, 0), 1024+int64(len("%PDF-")))
	head, tail := make([]byte, n), make([]byte, n)
	_, err := io.ReadFull(io.NewSectionReader(r, 0, n), head)
	if err == nil {
		_, err = io.ReadFull(io.NewSectionReader(r, size-n, n), tail)
	}
	if err != nil {
		return nil, fmt.Errorf("read the PDF: %w", err)
	}
	if !bytes.Contains(head, []byte("%PDF-")) {
		return nil, ErrNotPDF
	}
	if n == size && !bytes.Contains(head, []byte("obj")) {
		return nil, errCutShort
	}
	return &source{SectionReader: io.NewSectionReader(r, 0, size), ended: bytes.Contains(tail, []byte("%%EOF"))}, nil
}

func (s *source) Read(b []byte) (int, error) {
	n, err := s.SectionReader.Read(b)
	s.count += n
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}

// release lets go of the body: go-pdfium keeps the source of an aborted PDF in a global map.
func (s *source) release() { s.SectionReader = nil }
