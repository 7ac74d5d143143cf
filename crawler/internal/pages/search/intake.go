package search

import (
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"

	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/content/links"
	"crawler/crawler/internal/pages/feed"
	"crawler/crawler/internal/pages/search/index"
	"crawler/storage"
)

// slowPage is the size from which a page takes too long to parse for a snippet, so that the index keeps its text.
const slowPage = 384 << 10

// leaders are the rows of dots in a PDF's table of contents, which would fill a snippet.
var leaders = regexp.MustCompile(`\.(?: ?\.){4,}`)

// intake reads the pages that the feed gives an index.
type intake struct {
	*index.Index
	reader extract.Reader
}

// Put implements feed.Index.
func (in *intake) Put(p *feed.Page) error {
	isRedirect := p.Status >= http.StatusMultipleChoices && p.Status < http.StatusBadRequest
	if isRedirect || !extract.HasText(p.ContentType) {
		return in.Remove(p.URL)
	}
	d, err := p.Document(&in.reader)
	if err != nil {
		return err
	}
	page := index.Page{URL: p.URL, At: p.At, IsError: p.Status >= http.StatusBadRequest, Title: d.Metadata().Title, Text: d.Text(), Canonical: d.Canonical()}
	if !d.IsHTML() && page.Text == "" {
		return in.Remove(p.URL)
	}
	if d.IsHTML() {
		page.KeepText = p.Shown().Size > slowPage
	} else if !extract.IsPlainText(p.Page) {
		page.KeepText, page.Body, page.Text = true, p.Digest, leaders.ReplaceAllString(page.Text, " … ")
	}
	if !page.IsError {
		page.Links = countedLinks(d.Outline(), page.Text)
	}
	in.Add(&page)
	return nil
}

// countedLinks picks the links that count for their targets: those whose text stands in the main text, and
// the first few others. The menus of a real page have hundreds, which would be a third of the index.
func countedLinks(all []links.Link, text string) (counted []index.Link) {
	const others, maxSearched = 24, 32 << 20 // past so many bytes of searching, all links count
	room, searched := others, 0
	for _, link := range all {
		if link.Kind&links.Page == 0 || link.NoFollow {
			continue
		}
		searched += len(text) + 1
		if searched < maxSearched && (link.Text == "" || !strings.Contains(text, link.Text)) {
			room--
			if room < 0 {
				continue
			}
		}
		counted = append(counted, index.Link{To: index.KeyOf(link.URL), Text: link.Text})
	}
	return counted
}

// storedText reads a hit's text from its page. A damaged page has none, and is still a result.
func storedText(ctx context.Context, store *storage.Store, h index.Hit) (string, error) {
	page, err := store.ReadPage(ctx, h.URL.Slot(), h.Seq)
	if err == nil && (page == nil || page.URL != h.URL) {
		return "", storage.ErrErased
	}
	var d *extract.Document
	if err == nil {
		d, err = extract.Read(ctx, page, func(p *storage.Page) io.Reader { return store.OpenBody(ctx, p) })
	}
	switch {
	case errors.Is(err, storage.ErrDamaged):
		return "", nil
	case err != nil:
		return "", err
	}
	return d.Text(), nil
}
