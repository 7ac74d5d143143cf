package export

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/content/links"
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
	Unreadable  string     `json:"unreadable,omitempty"`
	// Each of these gives way to a field of the user's that has its name. Canonical hides that of the facts.
	Rendered  *bool       `json:"rendered,omitempty"`
	Canonical *weburl.URL `json:"canonical,omitempty"`
	api.Facts
	Markdown *string `json:"markdown,omitempty"`
}

// selection is a field that the user adds.
type selection struct {
	name     string
	selector extract.Selector
}

func parseSelections(o api.ExportOptions) (selections []selection, err error) {
	taken := map[string]bool{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[line]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		taken[name] = true
	}
	taken["rendered"], taken["canonical"], taken["markdown"] = false, false, o.Markdown
	for _, text := range o.Select {
		name, css, found := strings.Cut(text, "=")
		// A bracket shows that the "=" belongs to the selector.
		name = strings.TrimSpace(name)
		if !found || name == "" || strings.Contains(name, "[") {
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

func (r *Renderer) jsonl(dst []byte, p *storage.Page) (row []byte, truncated string, err error) {
	if extract.IsLarge(p) && extract.IsPlainText(p) {
		return r.longText(dst, p)
	}
	document, err := r.read(p)
	if err != nil {
		return dst, "", err
	}
	err = r.encodeLine(p, document, document.Facts(), document.Truncated)
	return appendPart(dst, r.line.Bytes()), document.Truncated, err
}

// longText appends a line whose text is a splice.
func (r *Renderer) longText(dst []byte, p *storage.Page) (row []byte, truncated string, err error) {
	body, err := r.decode(p)
	if err != nil {
		return dst, "", err
	}
	if body.encoding != "" {
		body.part, body.start = part{}, nil
	} else {
		body.splice.TextOf = p.ContentType
	}
	start, _ := io.ReadAll(links.TextReader(bytes.NewReader(body.start), p.ContentType)) // it is in memory
	converted := *p
	converted.ContentType = "text/plain; charset=utf-8"
	document := extract.Parse(&converted, start)
	facts := document.Facts()
	facts.Text = ""
	if err := r.encodeLine(p, document, facts, body.truncated); err != nil {
		return dst, "", err
	}
	const field = `,"text":"` // which no value before it can hold, as its quotes would be escaped
	line := r.line.Bytes()
	at := bytes.Index(line, []byte(field)) + len(field)
	return appendPart(body.appendTo(appendPart(dst, line[:at])), line[at:]), body.truncated, nil
}

// writeEscaped writes valid UTF-8 as the inside of a JSON string.
func writeEscaped(w io.Writer, text io.Reader) error {
	in := bufio.NewReaderSize(text, 64<<10)
	var quoted bytes.Buffer
	encoder := newEncoder(&quoted)
	for {
		some, failure := in.Peek(in.Size())
		if failure == nil {
			for end := len(some) - 1; end > 0; end-- { // the last character may not be whole
				if utf8.RuneStart(some[end]) {
					some = some[:end]
					break
				}
			}
		}
		quoted.Reset()
		_ = encoder.Encode(string(some)) // any string can be
		if _, err := w.Write(quoted.Bytes()[1 : quoted.Len()-len("\"\n")]); err != nil || errors.Is(failure, io.EOF) {
			return err
		}
		if failure != nil {
			return failure
		}
		_, _ = in.Discard(len(some))
	}
}

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

func (r *Renderer) selects(name string) bool {
	return slices.ContainsFunc(r.selections, func(s selection) bool { return s.name == name })
}

// encodeLine puts a page's line in r.line.
func (r *Renderer) encodeLine(p *storage.Page, document *extract.Document, facts api.Facts, truncated string) error {
	fixed := line{
		URL: p.URL, Status: p.Status, FetchedAt: p.FetchedAt.UTC(), ContentType: p.ContentType, Size: p.Size,
		Depth: p.Depth, DuplicateOf: p.DuplicateOf, NoIndex: p.NoIndex, Insecure: p.Insecure, Truncated: truncated,
		Unreadable: document.Trouble(), Facts: facts,
	}
	if !r.selects("rendered") {
		fixed.Rendered = new(p.Rendered())
	}
	if !r.selects("canonical") {
		fixed.Canonical = &facts.Canonical
	}
	if r.options.Markdown {
		fixed.Markdown = new(document.Markdown())
	}
	if location := p.FirstHeader("Location"); location != "" && p.Status/100 == 3 {
		fixed.Location, _ = p.URL.Resolve(location) // one that is no web address is left out
	}
	row := &r.line
	row.Reset()
	encoder := newEncoder(row)
	if err := encoder.Encode(fixed); err != nil {
		return err
	}
	for _, s := range r.selections {
		// Two objects become one: "}\n{" gives way to a comma.
		seam := row.Len() - len("}\n")
		row.Truncate(seam)
		if err := encoder.Encode(map[string][]string{s.name: document.Select(s.selector)}); err != nil {
			return err
		}
		row.Bytes()[seam] = ','
	}
	return nil
}
