package extract

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/itlightning/dateparse"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawler/storage"
)

const (
	maxField    = 4096 // bytes of a title or the like
	maxKeywords = 100
)

// readMetadata takes each fact from the first of its usual places that has it: the standard
// element, Open Graph, Dublin Core, JSON-LD.
func readMetadata(f *Facts, root *html.Node) {
	meta := map[string]string{}
	note := func(name, value string) {
		if meta[name] == "" {
			meta[name] = oneLine(strings.ToValidUTF8(value[:min(len(value), maxField)], ""))
		}
	}
	var heading *html.Node
	for n := range root.Descendants() {
		switch {
		case n.Type != html.ElementNode || n.Namespace != "": // such as the title of an SVG icon
		case n.DataAtom == atom.H1:
			heading = cmp.Or(heading, n)
		case n.DataAtom == atom.Html:
			note("<lang>", cmp.Or(attribute(n, "lang"), attribute(n, "xml:lang")))
		case n.DataAtom == atom.Title:
			note("<title>", textOf(n))
		case n.DataAtom == atom.Meta:
			for _, key := range []string{"name", "property", "itemprop", "http-equiv"} {
				note(strings.ToLower(attribute(n, key)), attribute(n, "content"))
			}
		case n.DataAtom == atom.Script && strings.EqualFold(attribute(n, "type"), "application/ld+json"):
			readLinkedData(n, note)
		}
	}
	if heading != nil {
		note("<h1>", textOf(heading))
	}
	first := func(names ...string) string {
		for _, name := range names {
			if meta[name] != "" {
				return meta[name]
			}
		}
		return ""
	}
	f.Title = first("<title>", "og:title", "dc.title", "ld:headline", "<h1>")
	f.Description = first("description", "og:description", "dc.description", "ld:description")
	f.Language = strings.ReplaceAll(first("<lang>", "content-language", "og:locale", "dc.language"), "_", "-")
	f.Author = first("author", "dc.creator", "ld:author", "article:author")
	f.Modified = date(first("article:modified_time", "og:updated_time", "dcterms.modified", "datemodified", "ld:dateModified", "last-modified"))
	list := first("keywords", "news_keywords", "dc.subject", "ld:keywords")
	for word := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune(",;，、；", r) }) {
		if word = strings.TrimSpace(word); word != "" && len(f.Keywords) < maxKeywords && !slices.Contains(f.Keywords, word) {
			f.Keywords = append(f.Keywords, word)
		}
	}
}

// readLinkedData notes the properties of the things that a JSON-LD script describes.
func readLinkedData(script *html.Node, note func(name, value string)) {
	var data any
	if script.FirstChild == nil || json.Unmarshal([]byte(script.FirstChild.Data), &data) != nil {
		return
	}
	if top, ok := data.(map[string]any); ok && top["@graph"] != nil {
		data = top["@graph"]
	}
	for _, thing := range asList(data) {
		properties, _ := thing.(map[string]any)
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
			note("ld:"+name, strings.Join(values, ", "))
		}
	}
}

func asList(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}

// readHeaders adds what the server said and the page did not.
func readHeaders(f *Facts, p *storage.Page) {
	f.Language = cmp.Or(f.Language, oneLine(strings.ToValidUTF8(p.FirstHeader("Content-Language"), "\ufffd")))
	f.Modified = cmp.Or(f.Modified, date(p.FirstHeader("Last-Modified")))
}

// date returns a date in RFC 3339 and UTC, or "" if s is none.
func date(s string) string {
	t, err := dateparse.ParseIn(s, time.UTC)
	if err != nil || t.Year() < 1 {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
