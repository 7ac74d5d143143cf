package visit

import (
	"net/http"
	"strings"

	"crawler/crawler/internal/content/filter"
	"crawler/crawler/internal/content/links"
	"crawler/crawler/internal/content/sitemap"
	"crawler/storage"
)

// Reads reports whether --types lets a body of this type be downloaded, for a URL that was reached in these ways.
func (p *Pool) Reads(contentType string, reached storage.Flags) bool {
	return p.setup.Load().reads(contentType, reached)
}

// reads is also true for what may have links, or the crawl could not go on from it.
func (s *setup) reads(contentType string, reached storage.Flags) bool {
	return len(s.Types) == 0 || reached&(storage.AsSitemap|storage.Needed) != 0 || links.Readable(contentType, s.Assets.Wanted()) ||
		filter.TypeAmong(contentType, s.Types) || reached&storage.AsSeed != 0 && s.Sitemaps && mayBeSitemap(links.MediaType(contentType))
}

func mayBeSitemap(mediaType string) bool {
	return strings.HasSuffix(mediaType, "xml") || strings.HasSuffix(mediaType, "gzip") || mediaType == "text/plain" || mediaType == "application/octet-stream"
}

// stores reports whether --types asks for a body.
func (s *setup) stores(contentType string, body []byte) bool {
	if len(s.Types) > 0 && links.MediaType(contentType) == "" {
		contentType = http.DetectContentType(body)
	}
	return len(s.Types) == 0 || filter.TypeAmong(contentType, s.Types)
}

// storesAsLabelled reports whether --types asks for what servers send with no telling type, such as application/octet-stream.
func (s *setup) storesAsLabelled(page *storage.Page) bool {
	label := page.FirstHeader("Content-Type")
	return label != "" && links.Vague(label) && filter.TypeAmong(label, s.Types)
}

// kindOf says as what an answer is kept, if at all.
func (s *setup) kindOf(page *storage.Page, body []byte, from *storage.Link) (kind storage.Kind, kept bool) {
	success := page.Status/100 == 2
	switch {
	case from.OnlySitemap(), from.Flags&(storage.AsSeed|storage.AsSitemap) != 0 && s.Sitemaps && success && sitemap.Sniff(body):
		return storage.KindSitemap, true
	case !success || s.stores(page.ContentType, body) || s.storesAsLabelled(page):
		return storage.KindPage, true
	}
	return storage.KindLinksOnly, from.Flags&storage.Needed != 0 || links.Readable(page.ContentType, s.Assets.Wanted())
}
