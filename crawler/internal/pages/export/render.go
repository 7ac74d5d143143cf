package export

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"iter"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/content/extract"
	"crawler/storage"
)

// Item is what is kept of one URL. A renderer keeps no page past the call that gave it.
type Item struct {
	// Latest is the newest response with a body.
	Latest *storage.Page
	// History gives every kept version and revisit, oldest first. Only warc reads it.
	History iter.Seq2[*storage.Page, error]
	// Open gives the stored bytes of one of these pages. It is needed only for large ones.
	Open func(*storage.Page) io.Reader
}

// Renderer turns items into rows. It is not safe for concurrent use.
type Renderer struct {
	// Reader parses the pages. A caller that reads a page with it first spares it that work.
	Reader extract.Reader

	options    api.ExportOptions
	selections []selection
	records    recordWriter
	decoder    extract.Decoder
	line       bytes.Buffer

	// These are of the row that is being made.
	ctx        context.Context
	item       Item
	unreadable error
}

// NewRenderer checks the options.
func NewRenderer(o api.ExportOptions) (*Renderer, error) {
	selections, badField := parseSelections(o)
	scope, badScope := extract.NewScope(o.Keep, o.Drop)
	err := cmp.Or(check(o), badField, badScope)
	if err != nil {
		return nil, err
	}
	o.MaxDecoded = cmp.Or(max(o.MaxDecoded, 0), defaultMaxDecoded)
	return &Renderer{Reader: extract.Reader{Scope: scope, MaxDecoded: o.MaxDecoded}, options: o, selections: selections}, nil
}

// WantsAuxiliary reports whether the format takes robots.txt and sitemaps too.
func (r *Renderer) WantsAuxiliary() bool { return r.options.Format == WARC || r.options.Format == WACZ }

// Render appends the item's row to dst, or nothing if the format leaves the page out. It fails if
// the item cannot be read, but never for what a page holds.
func (r *Renderer) Render(ctx context.Context, dst []byte, item Item) ([]byte, error) {
	r.ctx, r.item, r.unreadable = ctx, item, nil
	defer func() { r.item = Item{} }()
	var render func([]byte, *storage.Page) (row []byte, truncated string, err error)
	switch format := r.options.Format; {
	case format == WACZ:
		render = r.wacz
	case format == Mirror:
		render = r.mirror
	case item.Latest.URL.HasRoute() && format != JSONL && format != Markdown:
		return dst, nil // no server has sent it
	case format == WARC:
		render = r.warc
	case format == JSONL:
		render = r.jsonl
	case format == Tianwang:
		render = r.tianwang
	case item.Latest.Status/100 != 2:
		return dst, nil
	case format == Markdown:
		render = r.markdown
	default:
		render = r.file
	}
	row, truncated, err := render(dst, item.Latest)
	if err != nil || len(row) == len(dst) && r.unreadable == nil {
		return dst, err
	}
	n := note{Truncated: truncated, Unreadable: r.unreadable != nil}
	n.Identity, err = r.identify(item.Latest)
	if err != nil {
		return dst, err
	}
	return n.appendTo(row), nil
}

func (r *Renderer) read(p *storage.Page) (*extract.Document, error) {
	document, err := r.Reader.Read(r.ctx, p, r.item.Open)
	if err == nil {
		r.unreadable = document.Unreadable
	}
	return document, err
}

// payload is a body as it is written.
type payload struct {
	part
	start     []byte // enough to tell what it is
	encoding  string // the content coding that it still has
	truncated string // "", or one of WARC's reasons
}

// limit is how far a page is decoded. Its size is one that the crawl has found to be no bomb's.
func (r *Renderer) limit(p *storage.Page) int { return max(r.options.MaxDecoded, p.Size) }

// decode undoes a page's content coding as far as it can. If it can undo none of it, the payload
// is the body as it was sent. The result is valid until the next call.
func (r *Renderer) decode(p *storage.Page) (body payload, err error) {
	if !extract.IsLarge(p) {
		body.bytes, err = r.decoder.Body(p, min(r.limit(p), extract.MaxSmall))
		body.start = body.bytes
	}
	if extract.IsLarge(p) || errors.Is(err, coding.ErrTooLarge) && r.limit(p) > extract.MaxSmall {
		body, err = r.measure(p, p.StoredEncoding(), io.Discard)
		if err != nil && !errors.Is(err, coding.ErrUndecodable) {
			return body, err
		}
	}
	switch {
	case err == nil:
		body.truncated = p.Truncated
	case errors.Is(err, coding.ErrTooLarge):
		body.truncated = "length"
	case body.length() == 0 && !p.Packed:
		body, err = r.asSent(p)
		body.truncated = cmp.Or(p.Truncated, extract.Undecodable)
		return body, err
	default:
		body.truncated = cmp.Or(p.Truncated, extract.Undecodable)
	}
	return body, nil
}

// asSent returns a body that came with a content coding, and keeps that.
func (r *Renderer) asSent(p *storage.Page) (body payload, err error) {
	body.bytes = p.Body
	if extract.IsLarge(p) {
		body, err = r.measure(p, "", io.Discard)
	}
	body.encoding = p.Encoding
	return body, err
}

// measure copies a large body to w, less an encoding, and returns the splice for it. So damage is
// found here, before any of the page is written.
func (r *Renderer) measure(p *storage.Page, encoding string, w io.Writer) (payload, error) {
	const sniffed = 4 << 10
	s := &splice{URL: p.URL, Seq: p.Seq, Encoding: encoding, Limit: r.limit(p)}
	body := io.TeeReader(coding.NewReader(r.item.Open(p), encoding, s.Limit), w)
	start, err := io.ReadAll(io.LimitReader(body, sniffed))
	var rest int64
	if err == nil {
		rest, err = io.Copy(io.Discard, body)
	}
	s.Length = len(start) + int(rest)
	return payload{part: part{splice: s}, start: start}, err
}
