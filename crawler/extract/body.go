package extract

import (
	"crawler/crawler/coding"
	"crawler/storage"
)

// Body returns a page's body with its content coding undone, up to limit bytes. With an error it
// also returns what could be decoded. The result may share memory with the page.
func Body(p *storage.Page, limit int) ([]byte, error) {
	return new(Decoder).Body(p, limit)
}

// maxKept keeps one huge page from holding its memory for the rest of a scan.
const maxKept = 1 << 20

// Decoder decodes one page after another in the same memory. The zero value is ready.
type Decoder struct{ buffer []byte }

// Body is like the function [Body], but its result is valid only until the next call.
func (d *Decoder) Body(p *storage.Page, limit int) ([]byte, error) {
	body, err := coding.Decode(d.buffer, p.Body, p.StoredEncoding(), limit)
	// With nothing to undo, body is the page's own memory.
	if len(body) > 0 && &body[0] != &p.Body[0] && cap(body) <= maxKept {
		d.buffer = body
	}
	return body, err
}
