package export

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"crawler/crawler/extract"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// line is the fixed fields of a line.
type line struct {
	URL         weburl.URL `json:"url"`
	Status      int        `json:"status"`
	FetchedAt   time.Time  `json:"fetched_at"`
	ContentType string     `json:"content_type"`
	Size        int        `json:"size"`
	Depth       int        `json:"depth"`
	Location    weburl.URL `json:"location,omitempty"`
	DuplicateOf weburl.URL `json:"duplicate_of,omitempty"`
	NoIndex     bool       `json:"noindex,omitempty"`
	Insecure    bool       `json:"insecure,omitempty"`
	Truncated   string     `json:"truncated,omitempty"`
	extract.Facts
}

// selection is a field that the user adds.
type selection struct {
	name     string
	selector extract.Selector
}

func parseSelections(given []string) (selections []selection, err error) {
	taken := map[string]bool{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[line]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		taken[name] = true
	}
	for _, text := range given {
		name, css, found := strings.Cut(text, "=")
		// A bracket shows that the "=" belongs to the selector.
		if name = strings.TrimSpace(name); !found || name == "" || strings.Contains(name, "[") {
			return nil, fmt.Errorf("--select %q names no field: write it as name=CSS, such as price=.price", text)
		}
		if taken[name] {
			return nil, fmt.Errorf("there is already a field called %q: give --select another name", name)
		}
		selector, err := extract.NewSelector(css)
		if err != nil {
			return nil, fmt.Errorf("%q is not a CSS selector (%w): write one such as h1, .price or a.next@href", css, err)
		}
		selections, taken[name] = append(selections, selection{name, selector}), true
	}
	return selections, nil
}

// parse reads a page, and says why its content is not whole, if it is not.
func (r *Renderer) parse(p *storage.Page) (document *extract.Document, truncated string) {
	body := r.decode(p)
	if body.encoding != "" {
		return extract.Parse(p, nil), cmp.Or(body.truncated, "unspecified")
	}
	if document = extract.Parse(p, body.bytes); document.Cut {
		return document, "length"
	}
	return document, body.truncated
}

func (r *Renderer) jsonl(dst []byte, p *storage.Page) ([]byte, error) {
	document, truncated := r.parse(p)
	fixed := line{
		URL: p.URL, Status: p.Status, FetchedAt: p.FetchedAt.UTC(), ContentType: p.ContentType, Size: p.Size,
		Depth: p.Depth, DuplicateOf: p.DuplicateOf, NoIndex: p.NoIndex, Insecure: p.Insecure, Truncated: truncated, Facts: document.Facts(),
	}
	if location := p.FirstHeader("Location"); location != "" && p.Status/100 == 3 {
		fixed.Location, _ = p.URL.Resolve(location) // one that is no web address is left out
	}
	row := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(row)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(fixed); err != nil {
		return dst, err
	}
	for _, s := range r.selections {
		// Two objects become one: "}\n{" gives way to a comma.
		seam := row.Len() - len("}\n")
		row.Truncate(seam)
		if err := encoder.Encode(map[string][]string{s.name: document.Select(s.selector)}); err != nil {
			return dst, err
		}
		row.Bytes()[seam] = ','
	}
	return row.Bytes(), nil
}
