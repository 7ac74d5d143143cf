// Package extract reads what a stored page says: its metadata, its main content as text or as
// Markdown, and its links.
//
// Every body gives a result, in valid UTF-8, in bounded time and memory. A page is parsed once
// (markup), turned into what a reader sees (view), and rid of what surrounds its subject (classify).
package extract

import (
	"bytes"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/links"
	"crawler/storage"
)

// Describe returns the facts of an HTML page, a plain text page or a PDF, given its decoded body. For other
// types they are empty. The slices are never nil.
func Describe(p *storage.Page, body []byte) api.Facts { return Parse(p, body).Facts() }

// IsHTML reports whether a body is HTML or XHTML. One of no stated type is if it starts with a tag.
// An image, an archive, a PDF, JSON or a feed is not, whatever its label.
func IsHTML(contentType string, body []byte) bool {
	start := bytes.TrimLeft(body[:min(len(body), 1024)], "\ufeff \t\r\n")
	tagged := bytes.HasPrefix(start, []byte("<"))
	switch links.MediaType(contentType) {
	case "text/html", "application/xhtml+xml":
		if tagged {
			return !otherXML.Match(start)
		}
		isJSON := len(start) > 0 && (start[0] == '{' || start[0] == '[') && json.Valid(body)
		return !isJSON && !isBinary(body)
	case "":
		return tagged && !otherXML.Match(start)
	}
	return false
}

// MayBeHTML reports whether IsHTML can be true for a Content-Type.
func MayBeHTML(contentType string) bool {
	return slices.Contains([]string{"text/html", "application/xhtml+xml", ""}, links.MediaType(contentType))
}

var otherXML = regexp.MustCompile(`^(?:<\?[^>]*>\s*|<!DOCTYPE svg[^>]*>\s*)*<(?:rss|feed|urlset|sitemapindex|rdf:RDF)[\s>]|^<\?xml[^>]*>\s*(?:<![^>]*>\s*)*<svg[\s>]`)

// isBinary reports whether a body is no text in any charset.
func isBinary(body []byte) bool {
	start := body[:min(len(body), 512)]
	sniffed := http.DetectContentType(start)
	if strings.HasPrefix(sniffed, "text/") {
		return false
	}
	// Text may start with "BM" as a bitmap does, or hold a stray control character.
	controls := 0
	for _, c := range start {
		if c < '\t' || c > '\r' && c < ' ' && c != '\x1b' {
			controls++
		}
	}
	unpacked := bytes.ReplaceAll(start, []byte{0}, nil) // if it is UTF-16
	isMarkup := bytes.HasPrefix(unpacked, []byte("<"))
	return sniffed == "application/pdf" || sniffed == "application/postscript" || !isMarkup && controls > 0 && (sniffed != "application/octet-stream" || 32*controls > len(start))
}
