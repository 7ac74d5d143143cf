package export

import (
	"cmp"
	"errors"
	"iter"

	"crawler/crawler/coding"
	"crawler/crawler/extract"
	"crawler/storage"
)

// Item is what is kept of one URL. A renderer keeps no page past the call that gave it.
type Item struct {
	// Latest is the newest response with a body.
	Latest *storage.Page
	// History gives every kept version and revisit, oldest first. Only warc reads it.
	History iter.Seq2[*storage.Page, error]
}

// Renderer turns items into rows. It is not safe for concurrent use.
type Renderer struct {
	options    Options
	selections []selection
	records    recordWriter
	decoder    extract.Decoder
}

// NewRenderer checks the options.
func NewRenderer(o Options) (*Renderer, error) {
	selections, err := o.check()
	if err != nil {
		return nil, err
	}
	o.MaxDecoded = cmp.Or(max(o.MaxDecoded, 0), defaultMaxDecoded)
	return &Renderer{options: o, selections: selections}, nil
}

// WantsAuxiliary reports whether the format takes robots.txt and sitemaps too.
func (r *Renderer) WantsAuxiliary() bool { return r.options.Format == WARC }

// Render appends the item's row to dst, or nothing if the format leaves the page out. It fails if
// History does, but never for what a page holds. A jsonl row is a line of JSON; others are opaque.
func (r *Renderer) Render(dst []byte, item Item) ([]byte, error) {
	switch p := item.Latest; {
	case r.options.Format == WARC:
		return r.warc(dst, item)
	case r.options.Format == JSONL:
		return r.jsonl(dst, p)
	case r.options.Format == Tianwang:
		return r.tianwang(dst, p), nil
	case p.Status < 200 || p.Status > 299:
		return dst, nil
	case r.options.Format == Markdown:
		return r.markdown(dst, p), nil
	default:
		return r.file(dst, p), nil
	}
}

// payload is a body as it is written.
type payload struct {
	bytes     []byte
	encoding  string // the content coding that it still has
	truncated string // "", or one of WARC's reasons
}

// decode undoes a page's content coding as far as it can. If it can undo none of it, the payload
// is the body as it was sent. The result is valid until the next call.
func (r *Renderer) decode(p *storage.Page) payload {
	limit := r.options.MaxDecoded
	if p.Packed {
		limit = max(limit, p.Size) // no server chose this ratio
	}
	body, err := r.decoder.Body(p, limit)
	switch {
	case err == nil:
		return payload{body, "", p.Truncated}
	case errors.Is(err, coding.ErrTooLarge):
		return payload{body, "", "length"}
	case len(body) == 0 && !p.Packed:
		return payload{p.Body, p.Encoding, p.Truncated}
	}
	return payload{body, "", cmp.Or(p.Truncated, "unspecified")}
}
