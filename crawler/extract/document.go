package extract

import (
	"slices"
	"time"

	"github.com/PuerkitoBio/goquery"
	"golang.org/x/net/html"

	"crawler/crawler/links"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Document is a parsed page. It is not safe for concurrent use.
type Document struct {
	// Cut says that the page was too large or too slow to parse, and only its start is read.
	Cut bool

	page    *storage.Page
	body    []byte
	tree    *goquery.Document // nil unless the page is HTML
	scanned *links.Result
}

// Parse reads a page, given its decoded body.
func Parse(p *storage.Page, body []byte) *Document {
	d := &Document{page: p, body: body}
	if IsHTML(p.ContentType, body) {
		var root *html.Node
		xml := links.MediaType(p.ContentType) == "application/xhtml+xml"
		root, d.Cut = parseHTML(links.Text(body, p.ContentType), xml, time.Now().Add(parseTime))
		d.tree = goquery.NewDocumentFromNode(root)
	}
	return d
}

// Metadata returns the facts but for the summary, the text and the links.
func (d *Document) Metadata() Facts {
	f := Facts{Keywords: []string{}, Links: []weburl.URL{}}
	if d.tree != nil {
		readMetadata(&f, d.tree.Get(0))
	}
	if d.tree != nil || d.isPlainText() {
		readHeaders(&f, d.page)
	}
	return f
}

// Facts returns all that [Describe] does.
func (d *Document) Facts() Facts {
	f := d.Metadata()
	switch {
	case d.tree != nil:
		f.Text, f.Links = textOf(d.mainContent()), d.links()
		f.Summary = summarize(f.Text)
	case d.isPlainText():
		f.Text = string(links.Text(d.body, d.page.ContentType))
		f.Summary = summarize(f.Text)
	}
	return f
}

func (d *Document) isPlainText() bool {
	return slices.Contains([]string{"text/plain", "text/markdown"}, links.MediaType(d.page.ContentType))
}

func (d *Document) scan() *links.Result {
	if d.scanned == nil {
		page := links.Document{URL: d.page.URL, ContentType: d.page.ContentType, Body: d.body}
		result := new(links.Scanner).Scan(page, links.Options{MaxLinks: maxTags})
		d.scanned = &result
	}
	return d.scanned
}

// links returns where a visitor can go from the page, also where robots are asked not to.
func (d *Document) links() []weburl.URL {
	scanned := d.scan()
	found, seen, room := []weburl.URL{}, map[weburl.URL]bool{}, maxOutput
	for _, ref := range scanned.Refs {
		u, err := scanned.Base.Resolve(ref.Text)
		// A long base would multiply the page's size.
		if room -= len(u); room < 0 {
			break
		}
		if err == nil && !seen[u] {
			found, seen[u] = append(found, u), true
		}
	}
	return found
}
