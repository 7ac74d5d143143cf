package feed

import (
	"io"

	"crawler/crawler/internal/content/extract"
	"crawler/storage"
)

// Document parses the page. It is valid until the reader reads another.
func (p *Page) Document(reader *extract.Reader) (*extract.Document, error) {
	return reader.Read(p.ctx, p.Page, func(*storage.Page) io.Reader { return p.Open() })
}
