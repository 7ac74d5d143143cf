// Package extract reads what a stored page says: its metadata, its main content as text or as
// Markdown, and its links.
//
// Every body gives a result, in valid UTF-8, in bounded time and memory. Markup that would cost
// too much is simplified or cut, and content is dropped only where it is known to surround the
// page's subject.
package extract

import (
	"bytes"

	"crawler/crawler/links"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Facts is what a page says about itself, and what it holds.
type Facts struct {
	Title       string       `json:"title"`
	Description string       `json:"description"`
	Language    string       `json:"language"`
	Author      string       `json:"author"`
	Modified    string       `json:"modified"` // RFC 3339
	Keywords    []string     `json:"keywords"`
	Summary     string       `json:"summary"` // the start of the text
	Text        string       `json:"text"`    // the main content, a line for each block
	Links       []weburl.URL `json:"links"`   // each once, in the page's order
}

// Describe returns the facts of an HTML or plain text page, given its decoded body. For other
// types they are empty. The slices are never nil.
func Describe(p *storage.Page, body []byte) Facts { return Parse(p, body).Facts() }

// IsHTML reports whether a body is HTML or XHTML. One of no stated type is if it starts with a tag.
func IsHTML(contentType string, body []byte) bool {
	switch links.MediaType(contentType) {
	case "text/html", "application/xhtml+xml":
		return true
	case "":
		return bytes.HasPrefix(bytes.TrimLeft(body, "\ufeff \t\r\n"), []byte("<"))
	}
	return false
}
