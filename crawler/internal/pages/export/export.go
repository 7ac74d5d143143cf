// Package export writes stored pages in formats that other programs read.
//
// A [Renderer] runs where a page is kept and turns one URL into one row of bytes. Rows travel, in
// any order, to a [Sink], which writes them out, and reads the large bodies that they name. A sink's
// memory does not grow with the number or size of pages, it overwrites nothing, and none of its files has its final name until Commit.
package export

import (
	"fmt"
	"slices"
	"strings"

	"crawler/crawler/api"
)

// The formats.
const (
	WARC     = "warc"
	JSONL    = "jsonl"
	Markdown = "markdown"
	Files    = "files"
	Tianwang = "tianwang"
)

// Formats lists them.
var Formats = []string{WARC, JSONL, Markdown, Files, Tianwang}

const defaultMaxDecoded = 256 << 20

// check returns the fields that the options add.
func check(o api.ExportOptions) ([]selection, error) {
	switch choices := strings.Join(Formats, ", "); {
	case o.Format == "":
		return nil, fmt.Errorf("name a format with --format: choose one of %s", choices)
	case !slices.Contains(Formats, o.Format):
		return nil, fmt.Errorf("there is no format %q: choose one of %s", o.Format, choices)
	}
	if len(o.Select) > 0 && o.Format != JSONL {
		return nil, fmt.Errorf("the format %s has no fields to add to: use --select with jsonl", o.Format)
	}
	return parseSelections(o.Select)
}
