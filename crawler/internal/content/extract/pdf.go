package extract

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/content/extract/view"
	"crawler/crawler/internal/content/links"
	"crawler/crawler/internal/content/pdftext"
)

var pdfTypes = []string{"application/pdf", "application/x-pdf"}

// IsPDF reports whether a body is meant as a PDF, by its label or else by its start.
func IsPDF(contentType string, start []byte) bool {
	return slices.Contains(pdfTypes, links.MediaType(contentType)) ||
		bytes.HasPrefix(start, []byte("%PDF-")) && (links.Vague(contentType) || MayBeHTML(contentType))
}

func (d *Document) readPDF(ctx context.Context, file io.ReaderAt, size int64) {
	if d.page.Status/100 != 2 { // a redirect or an error may have the label of what was asked for
		return
	}
	pdf, err := pdftext.Read(ctx, file, size)
	d.pdf, d.Unreadable = &pdf, err
}

// Trouble returns Unreadable as a text, or "".
func (d *Document) Trouble() string {
	if d.Unreadable == nil {
		return ""
	}
	return d.Unreadable.Error()
}

// readLargePDF goes by way of a temporary file, as a PDF is not read from start to end.
func (d *Document) readLargePDF(ctx context.Context, decoded io.Reader) error {
	if d.page.Size > pdftext.MaxSize {
		d.Unreadable = pdftext.ErrTooLarge
		return nil
	}
	file, err := os.CreateTemp("", "crawler-*.pdf")
	if err != nil {
		return fmt.Errorf("a large PDF needs a temporary file (%w): set TMPDIR to a folder with room", err)
	}
	_ = os.Remove(file.Name()) // where an open file can be removed, not even a kill leaves it behind
	defer os.Remove(file.Name())
	defer file.Close()
	size, err := io.Copy(file, decoded)
	if err != nil && !errors.Is(err, coding.ErrUndecodable) {
		return err
	}
	d.noteDamage(err)
	d.readPDF(ctx, file, size)
	return nil
}

// pdfView returns a PDF's paragraphs as those of a page, so that their Markdown is escaped as a page's is.
func (d *Document) pdfView() *view.Node {
	body := &html.Node{Type: html.ElementNode, DataAtom: atom.Div}
	for paragraph := range strings.SplitSeq(d.pdf.Text, "\n\n") {
		p := &html.Node{Type: html.ElementNode, DataAtom: atom.P}
		for line := range strings.SplitSeq(paragraph, "\n") {
			if p.FirstChild != nil {
				p.AppendChild(&html.Node{Type: html.ElementNode, DataAtom: atom.Br})
			}
			p.AppendChild(&html.Node{Type: html.TextNode, Data: line})
		}
		body.AppendChild(p)
	}
	return view.Of([]*html.Node{body}, nil)
}
