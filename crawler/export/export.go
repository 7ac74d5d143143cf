// Package export writes stored pages in formats that other programs read.
//
// A [Renderer] runs where a page is kept and turns one URL into one row of bytes. Rows travel, in
// any order, to a [Sink], which writes them out. A sink's memory does not grow with the number of
// rows, it overwrites nothing, and none of its files has its final name until Commit.
package export

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"crawler/crawler/coding"
	"crawler/storage"
)

// The formats.
const (
	WARC     = "warc"
	JSONL    = "jsonl"
	Markdown = "markdown"
	Files    = "files"
	Tianwang = "tianwang"
)

const defaultMaxDecoded = 256 << 20

// Options say what to write. A renderer and its sink must be given the same.
type Options struct {
	Format     string   `json:"format"`
	Select     []string `json:"select,omitempty"`      // more fields for jsonl, each "name=CSS"
	MaxDecoded int      `json:"max_decoded,omitempty"` // bytes of a body; zero means 256 MiB
	Software   string   `json:"software,omitempty"`    // named in warcinfo records
}

// check returns the fields that the options add.
func (o Options) check() ([]selection, error) {
	formats := []string{WARC, JSONL, Markdown, Files, Tianwang}
	if !slices.Contains(formats, o.Format) {
		return nil, fmt.Errorf("there is no format %q: choose one of %s", o.Format, strings.Join(formats, ", "))
	}
	if len(o.Select) > 0 && o.Format != JSONL {
		return nil, fmt.Errorf("the format %s has no fields to add to: use --select with jsonl", o.Format)
	}
	return parseSelections(o.Select)
}

// Item is what is kept of one URL. A renderer keeps no page past the call that gave it.
type Item struct {
	// Latest is the newest response with a body.
	Latest *storage.Page
	// History gives every kept version and revisit, oldest first. Only warc reads it, and takes
	// nil to mean Latest alone.
	History func(yield func(*storage.Page, error) bool)
}

// Renderer turns items into rows. It is not safe for concurrent use.
type Renderer struct {
	options    Options
	selections []selection
	records    recordWriter
	decoded    []byte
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
	case p == nil:
		return dst, nil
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
	body, err := coding.Decode(r.decoded, p.Body, p.StoredEncoding(), limit)
	if len(body) > 0 && &body[0] != &p.Body[0] && cap(body) <= 1<<20 {
		r.decoded = body
	}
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

// SinkOptions say where to write.
type SinkOptions struct {
	Options
	// Path is a file, or a folder if it is one or ends in a separator. For markdown and files it is
	// always a folder, new or empty. The other formats take "" and "-" to mean Stdout.
	Path   string
	Stdout io.Writer
	// RotateAt is the size that a WARC file does not pass, unless one URL's records do. Zero means
	// one file.
	RotateAt int64
}

// Sink writes rows. It is not safe for concurrent use.
type Sink interface {
	// Write takes one row, and does not keep it. An empty row is ignored.
	Write(row []byte) error
	// Commit gives the output its final names and returns them: for a tree, only the folder.
	// If it fails, or a Write has, it removes the output.
	Commit() (files []string, err error)
	// Abort removes the output. After Commit it does nothing.
	Abort()
}

// NewSink starts an export.
func NewSink(o SinkOptions) (Sink, error) {
	if _, err := o.check(); err != nil {
		return nil, err
	}
	if o.Path == "-" {
		o.Path = ""
	}
	s := new(sink)
	var err error
	switch o.Format {
	case Markdown, Files:
		s.writer, err = newTree(&s.stage, o)
	case WARC:
		s.writer, err = newArchive(&s.stage, o)
	default:
		s.writer, err = newStream(&s.stage, o)
	}
	if err != nil {
		s.stage.discard()
		return nil, err
	}
	return s, nil
}
