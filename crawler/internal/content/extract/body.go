package extract

import (
	"errors"
	"io"
	"slices"

	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/content/links"
	"crawler/storage"
)

// Undecodable is a page's Truncated if its body came whole, but its content coding cannot be undone to its end.
const Undecodable = "unspecified"

// Body returns a page's body with its content coding undone, up to limit bytes. With an error it
// also returns what could be decoded. The result may share memory with the page.
func Body(p *storage.Page, limit int) ([]byte, error) {
	return new(Decoder).Body(p, limit)
}

// MaxSmall is the most bytes of a decoded body that readers take into memory as a matter of course.
const MaxSmall = 4 << 20

// IsLarge reports whether a page's body has to be read in a stream.
func IsLarge(p *storage.Page) bool {
	return p.Pieces != (storage.Pieces{}) || max(p.Size, len(p.Body)) > MaxSmall
}

var plainTypes = []string{"text/plain", "text/markdown"}

// IsPlainText reports whether a page is its own text.
func IsPlainText(p *storage.Page) bool {
	return slices.Contains(plainTypes, links.MediaType(p.ContentType))
}

// Start is Body for the stored bytes of a large page, which it reads only as far as it needs them.
func Start(p *storage.Page, stored io.Reader, limit int) ([]byte, error) {
	body := make([]byte, min(p.Size, limit))
	n, err := io.ReadFull(coding.NewReader(stored, p.StoredEncoding(), max(p.Size, MaxSmall)), body)
	if err == nil && n < p.Size {
		err = errors.Join(coding.ErrUndecodable, coding.ErrTooLarge)
	}
	return body[:n], err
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
