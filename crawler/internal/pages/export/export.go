// Package export writes stored pages in formats that other programs read.
//
// A [Renderer] runs where a page is kept and turns one URL into one row of bytes. Rows travel, in
// any order, to a [Sink], which writes them out, and reads the large bodies that they name. A sink's
// memory does not grow with the number or size of pages, it overwrites nothing that it did not write, and none of its files has its final name until Commit.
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
	WACZ     = "wacz"
	Mirror   = "mirror"
	JSONL    = "jsonl"
	Markdown = "markdown"
	Files    = "files"
	Tianwang = "tianwang"
)

// Formats lists them.
var Formats = []string{WARC, WACZ, JSONL, Markdown, Files, Mirror, Tianwang}

func isTree(format string) bool { return format == Markdown || format == Files || format == Mirror }

const defaultMaxDecoded = 256 << 20

// check reports what is wrong with the options, but for their selectors.
func check(o api.ExportOptions) error {
	switch choices := strings.Join(Formats, ", "); {
	case o.Format == "":
		return fmt.Errorf("name a format with --format: choose one of %s", choices)
	case !slices.Contains(Formats, o.Format):
		return fmt.Errorf("there is no format %q: choose one of %s", o.Format, choices)
	case (len(o.Select) > 0 || o.Markdown) && o.Format != JSONL:
		return fmt.Errorf("the format %s has no fields to add to: use --select and --markdown with jsonl", o.Format)
	case len(o.Keep)+len(o.Drop) > 0 && o.Format != JSONL && o.Format != Markdown && o.Unique != ByContent:
		return fmt.Errorf("the format %s has whole pages: use --keep and --drop with jsonl or markdown", o.Format)
	case !slices.Contains([]string{"", ByContent, ByBody}, o.Unique):
		return fmt.Errorf("--unique=%s is unknown: give --unique, or --unique=%s to compare only the bytes", o.Unique, ByBody)
	}
	return nil
}
