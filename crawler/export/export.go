// Package export writes stored pages in formats that other programs read.
package export

import (
	"errors"
	"io"

	"crawler/storage"
)

// Options say what to write.
type Options struct {
	Format     string   `json:"format"`
	Select     []string `json:"select,omitempty"`
	MaxDecoded int      `json:"max_decoded,omitempty"`
	Software   string   `json:"software,omitempty"`
}

// Item is what is kept of one URL.
type Item struct {
	Latest  *storage.Page
	History func(yield func(*storage.Page, error) bool)
}

// Renderer turns items into rows.
type Renderer struct{}

// NewRenderer checks the options.
func NewRenderer(Options) (*Renderer, error) { return nil, errors.ErrUnsupported }

// WantsAuxiliary reports whether the format takes robots.txt and sitemaps too.
func (r *Renderer) WantsAuxiliary() bool { return false }

// Render appends the item's row to dst.
func (r *Renderer) Render(dst []byte, item Item) ([]byte, error) { return dst, errors.ErrUnsupported }

// SinkOptions say where to write.
type SinkOptions struct {
	Options
	Path     string
	Stdout   io.Writer
	RotateAt int64
}

// Sink writes rows.
type Sink interface {
	Write(row []byte) error
	Commit() (files []string, err error)
	Abort()
}

// NewSink starts an export.
func NewSink(SinkOptions) (Sink, error) { return nil, errors.ErrUnsupported }
