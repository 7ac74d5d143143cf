package extract

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/itlightning/dateparse"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/extract/markup"
	"crawler/crawler/internal/content/extract/view"
	"crawler/storage"
)

const (
	maxField    = 4096 // bytes of a title or the like
	maxKeywords = 100
)

// metadata holds the first value of each meta element by its name, of JSON-LD's properties as
// "ld:name", and of some other elements as "<name>".
type metadata map[string]string

func readMetadata(root *html.Node) metadata {
	m := make(metadata, 32)
	var h1, h2 *html.Node
	for n := range root.Descendants() {
		if n.Type != html.ElementNode || n.Namespace != "" { // such as the title of an SVG icon
			continue
		}
		switch n.DataAtom {
		case atom.H1:
			h1 = cmp.Or(h1, n)
		case atom.H2:
			h2 = cmp.Or(h2, n)
		case atom.Html:
			m.note("<lang>", cmp.Or(markup.Attribute(n, "lang"), markup.Attribute(n, "xml:lang")))
		case atom.Title:
			m.note("<title>", view.PlainText(n))
		case atom.Base:
			m["<base>"] = cmp.Or(m["<base>"], markup.Attribute(n, "href"))
		case atom.Link:
			if slices.Contains(strings.Fields(strings.ToLower(markup.Attribute(n, "rel"))), "canonical") && m["<canonical>"] == "" {
				m["<canonical>"] = strings.TrimSpace(markup.Attribute(n, "href"))
			}
		case atom.Meta:
			for _, key := range []string{"name", "property", "itemprop", "http-equiv"} {
				m.note(strings.ToLower(markup.Attribute(n, key)), markup.Attribute(n, "content"))
			}
		case atom.Script:
			m.readScript(n)
		}
	}
	for _, heading := range []*html.Node{h1, h2} {
		if heading != nil {
			m.note("<"+heading.Data+">", view.Text(view.Of([]*html.Node{heading}, nil)))
		}
	}
	return m
}

func (m metadata) note(name, value string) {
	if name != "" && value != "" && m[name] == "" {
		// A copy, so that a title does not keep its page in memory.
		m[name] = strings.Clone(view.OneLine(strings.ToValidUTF8(value[:min(len(value), maxField)], "")))
	}
}

func (m metadata) readScript(script *html.Node) {
	source := markup.Attribute(script, "src")
	switch {
	case strings.EqualFold(markup.Attribute(script, "type"), "application/ld+json"):
		m.readLinkedData(script)
	// These generators do not name themselves, but each page of theirs loads such a script.
	case strings.Contains(source, "_static/doctools.js") || strings.Contains(source, "_static/documentation_options.js"):
		m["<generator>"] = "Sphinx"
	case path.Base(source) == "book.js":
		m["<generator>"] = "mdBook"
	case source == "" && script.FirstChild != nil && len(script.FirstChild.Data) < 400 &&
		(strings.Contains(script.FirstChild.Data, "var base_url = ") || strings.Contains(script.FirstChild.Data, "var mkdocs_page_name")):
		m["<generator>"] = "MkDocs"
	}
}

func (m metadata) first(names ...string) string {
	for _, name := range names {
		if m[name] != "" {
			return m[name]
		}
	}
	return ""
}

// fill takes each fact from the first of its usual places that has it: the standard element, Open
// Graph, Dublin Core, JSON-LD, the server's header.
func (m metadata) fill(f *api.Facts, p *storage.Page) {
	f.Title = m.title()
	f.Description = m.first("description", "og:description", "dc.description", "ld:description")
	f.Language = strings.ReplaceAll(m.first("<lang>", "content-language", "og:locale", "dc.language"), "_", "-")
	f.Language = cmp.Or(f.Language, view.OneLine(strings.ToValidUTF8(p.FirstHeader("Content-Language"), "\ufffd")))
	f.Author = m.first("author", "dc.creator", "ld:author", "article:author")
	f.Modified = date(m.first("article:modified_time", "og:updated_time", "dcterms.modified", "datemodified", "ld:dateModified", "last-modified"))
	f.Modified = cmp.Or(f.Modified, date(p.FirstHeader("Last-Modified")))
	list := m.first("keywords", "news_keywords", "dc.subject", "ld:keywords")
	for word := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune(",;，、；", r) }) {
		word = strings.TrimSpace(word)
		if word != "" && len(f.Keywords) < maxKeywords && !slices.Contains(f.Keywords, word) {
			f.Keywords = append(f.Keywords, word)
		}
	}
}

// readLinkedData notes the properties of the things that a JSON-LD script describes.
func (m metadata) readLinkedData(script *html.Node) {
	var data any
	if script.FirstChild == nil || json.Unmarshal([]byte(script.FirstChild.Data), &data) != nil {
		return
	}
	if top, ok := data.(map[string]any); ok && top["@graph"] != nil {
		data = top["@graph"]
	}
	for _, thing := range asList(data) {
		properties, _ := thing.(map[string]any)
		if len(m["ld:@type"]) < maxField {
			m["ld:@type"] += fmt.Sprint(" ", properties["@type"])
		}
		for _, name := range []string{"headline", "description", "author", "dateModified", "keywords"} {
			var values []string
			for _, value := range asList(properties[name]) {
				if named, ok := value.(map[string]any); ok {
					value = named["name"]
				}
				if text, ok := value.(string); ok {
					values = append(values, text)
				}
			}
			m.note("ld:"+name, strings.Join(values, ", "))
		}
	}
}

func asList(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}

// date returns a date in RFC 3339 and UTC, or "" if s is none.
func date(s string) string {
	t, err := dateparse.ParseIn(s, time.UTC)
	if err != nil || t.Year() < 1 {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
