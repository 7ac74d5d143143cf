package extract

import (
	"bytes"
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/PuerkitoBio/goquery"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/extract/classify"
	"crawler/crawler/internal/content/extract/markup"
	"crawler/crawler/internal/content/extract/view"
	"crawler/crawler/internal/content/links"
	"crawler/crawler/internal/content/pdftext"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const (
	maxLinks  = 500_000
	maxOutput = 64 << 20 // bytes of links, or of one selector's texts
)

// Document is a parsed page. It does each piece of work once, when it is first needed, and is not
// safe for concurrent use.
type Document struct {
	// Cut says that the page was too large to parse, and only its start is read.
	Cut bool
	// Truncated is "", or why what was read is not the whole page, in the words of storage.PageInfo.
	Truncated string
	// Unreadable says why a PDF gave no text, or only some.
	Unreadable error

	page    *storage.Page
	body    []byte
	tree    *goquery.Document // nil unless the page is HTML
	plain   bool              // the page is plain text
	pdf     *pdftext.Document // nil unless the page is a PDF
	scope   Scope
	text    string
	meta    metadata
	content *view.Node
	base    weburl.Base
	scanned *links.Result
}

// Parse reads a page, given its decoded body, which must not change while the document is in use.
func Parse(p *storage.Page, body []byte) *Document { return Scope{}.Parse(p, body) }

// Parse is like the function [Parse], but the document's main content is what the scope says.
func (s Scope) Parse(p *storage.Page, body []byte) *Document {
	return s.parse(context.Background(), p, body)
}

func (s Scope) parse(ctx context.Context, p *storage.Page, body []byte) *Document {
	d := &Document{page: p, body: body, scope: s, Truncated: p.Truncated}
	mediaType := links.MediaType(p.ContentType)
	if IsPDF(p.ContentType, body) {
		d.readPDF(ctx, bytes.NewReader(body), int64(len(body)))
		return d
	}
	if !IsHTML(p.ContentType, body) {
		d.plain = (IsPlainText(p) || mediaType == "text/html") && !isBinary(body)
		return d
	}
	text := links.Text(body, p.ContentType)
	// The tree points into the body, which saves a tenth of the time. Results are copies.
	root, cut := markup.Parse(unsafe.String(unsafe.SliceData(text), len(text)), mediaType == "application/xhtml+xml")
	if cut {
		d.noteCut()
	}
	d.tree, d.meta = goquery.NewDocumentFromNode(root), readMetadata(root)
	d.base.Reset(p.URL, []byte(d.meta["<base>"]), "")
	return d
}

// Metadata returns the facts but for the summary, the text and the links.
func (d *Document) Metadata() api.Facts {
	f := api.Facts{Canonical: d.Canonical(), Keywords: []string{}, Links: []weburl.URL{}}
	if d.tree != nil || d.plain || d.pdf != nil {
		d.meta.fill(&f, d.page)
	}
	if d.pdf != nil {
		f.Title = d.pdf.Title
	}
	return f
}

// Facts returns all that [Describe] does.
func (d *Document) Facts() api.Facts {
	f := d.Metadata()
	f.Text = d.Text()
	f.Summary = summarize(f.Text)
	if d.tree != nil {
		f.Links = d.links()
	}
	return f
}

// IsHTML reports whether the page was read as HTML.
func (d *Document) IsHTML() bool { return d.tree != nil }

// Text returns the main content of an HTML page, a line for each block, or all of a plain text page or a PDF.
func (d *Document) Text() string {
	switch {
	case d.text != "":
	case d.tree != nil:
		d.text = view.Text(d.mainContent())
	case d.plain:
		d.text = string(links.Text(d.body, d.page.ContentType))
	case d.pdf != nil:
		d.text = d.pdf.Text
	}
	return d.text
}

// Markdown returns the main content of an HTML page as GitHub Flavored Markdown with absolute
// links, the paragraphs of a PDF, and "" for other types.
func (d *Document) Markdown() string {
	switch {
	case d.tree != nil:
		return view.Markdown(d.mainContent(), d.resolver())
	case d.pdf != nil:
		return view.Markdown(d.pdfView(), d.resolver())
	}
	return ""
}

// Canonical returns the address that the page's link element or Link header gives as its own, or "".
func (d *Document) Canonical() weburl.URL {
	var canonical weburl.URL // stays empty if the reference is no web address
	if d.meta["<canonical>"] != "" {
		canonical, _ = d.resolve(d.meta["<canonical>"])
	}
	for _, header := range d.page.Header("Link") {
		found := canonicalHeader.FindStringSubmatch(header)
		if canonical == "" && found != nil {
			canonical, _ = d.page.URL.Resolve(found[1])
		}
	}
	return canonical
}

var canonicalHeader = regexp.MustCompile(`(?i)<([^>]+)>[^,<]*;\s*rel="?canonical\b`)

func (d *Document) mainContent() *view.Node {
	if d.content == nil {
		var kept bool
		d.content, kept = d.view()
		if !kept {
			classify.Drop(d.content, d.hints())
		}
	}
	return d.content
}

// Blocks returns a new view of an HTML page and its blocks, for training and scoring a model.
func (d *Document) Blocks() (*view.Node, *classify.Page) {
	root := view.Of(nil, nil)
	if d.tree != nil {
		root, _ = d.view()
	}
	return root, classify.New(root, d.hints())
}

func (d *Document) hints() classify.Hints {
	// A mirror is judged as its original is.
	address, err := weburl.Parse(d.meta.first("<canonical>", "og:url"))
	if err != nil {
		address = d.page.URL
	}
	return classify.Hints{
		Host: strings.TrimPrefix(address.Host(), "www."), Path: address.Path(), Title: cmp.Or(d.meta["og:title"], d.meta["<title>"]),
		Description: d.meta.first("description", "og:description"), Types: d.meta["og:type"] + d.meta["ld:@type"], Generator: d.meta.first("<generator>", "generator"),
	}
}

// Outline returns the links of an HTML page with their texts, in order and with repeats.
func (d *Document) Outline() []links.Link {
	if d.tree == nil {
		return nil
	}
	page := links.Document{URL: d.page.URL, ContentType: d.page.ContentType, RobotsTags: d.page.Header("X-Robots-Tag"), Body: d.body}
	return new(links.Scanner).Outline(page, links.Options{MaxLinks: maxLinks}).Links
}

func (d *Document) scan() *links.Result {
	if d.scanned == nil {
		page := links.Document{URL: d.page.URL, ContentType: d.page.ContentType, Body: d.body}
		result := new(links.Scanner).Scan(page, links.Options{MaxLinks: maxLinks})
		d.scanned = &result
	}
	return d.scanned
}

// resolve returns the URL that a reference on the page means.
func (d *Document) resolve(ref string) (weburl.URL, error) {
	_, query, _ := strings.Cut(ref, "?")
	if len(query) > utf8.RuneCountInString(query) { // it is sent in the page's charset, which the scanner knows
		return d.scan().Base.Resolve([]byte(ref))
	}
	return d.base.Resolve([]byte(ref))
}

// links returns where a visitor can go from the page, also where robots are asked not to.
func (d *Document) links() []weburl.URL {
	scanned := d.scan()
	found, seen, room := make([]weburl.URL, 0, len(scanned.Refs)), make(map[weburl.URL]bool, len(scanned.Refs)), maxOutput
	for _, ref := range scanned.Refs {
		u, err := scanned.Base.Resolve(ref.Text)
		room -= len(u) // a long base would multiply the page's size
		if room < 0 {
			break
		}
		if err == nil && !seen[u] {
			found, seen[u] = append(found, u), true
		}
	}
	return found
}

// resolver returns a function that says where a reference leads, or "" if it is a script or data.
func (d *Document) resolver() func(ref string) string {
	room := maxOutput
	return func(ref string) string {
		room -= len(ref)
		if room < 0 {
			return ""
		}
		ref = strings.TrimSpace(ref)
		scheme, _, found := strings.Cut(ref, ":")
		if found && slices.Contains([]string{"mailto", "tel", "ftp", "irc", "news"}, strings.ToLower(scheme)) {
			return view.OneLine(ref)
		}
		u, err := d.resolve(ref)
		room -= len(u)
		_, fragment, _ := strings.Cut(ref, "#")
		if err != nil || fragment == "" {
			return string(u)
		}
		return string(u) + "#" + view.OneLine(fragment)
	}
}
