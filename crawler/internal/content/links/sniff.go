package links

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// SniffSize is how much of a body's start [TypeOf] looks at.
const SniffSize = 1024

const xhtmlNamespace = "http://www.w3.org/1999/xhtml"

var (
	// vagueTypes are what servers send when they do not know, or want a browser to save the body.
	vagueTypes = []string{"", "unknown/unknown", "application/unknown", "*/*", "application/octet-stream", "binary/octet-stream",
		"application/octetstream", "application/x-octet-stream", "application/binary", "application/download",
		"application/x-download", "application/force-download"}
	// sureTypes have signatures that no other content starts with.
	sureTypes = []string{"application/pdf", "image/png", "image/jpeg", "image/gif", "image/webp"}
	// builtOnSureTypes start with such a signature by right.
	builtOnSureTypes = []string{"image/apng", "application/postscript", "application/illustrator"}

	htmlDocument = regexp.MustCompile(`(?is)^(\s|<\?xml[^>]*>|<!--.*?-->)*<(!doctype\s+html|html|head|body)[\s>]`)
)

// Vague reports whether a Content-Type says nothing of the content.
func Vague(contentType string) bool { return slices.Contains(vagueTypes, MediaType(contentType)) }

// TypeOf returns contentType, unless the decoded body plainly is something else. Options is the
// answer's X-Content-Type-Options, by which a site can say that it shows HTML source on purpose.
func TypeOf(contentType, options string, body []byte) string {
	label, body := MediaType(contentType), body[:min(len(body), SniffSize)]
	if len(body) == 0 || label == "text/html" && body[0] == '<' {
		return contentType
	}
	sniffed := MediaType(http.DetectContentType(body))
	vague, major := Vague(label), label[:max(strings.IndexByte(label, '/'), 0)]
	// Other signatures are short, and a text may start with one by chance.
	binary := sniffed != "application/octet-stream" && !strings.HasPrefix(sniffed, "text/") &&
		bytes.ContainsFunc(body, func(r rune) bool { return r < '\t' })
	text, _ := cutBOM(body)
	switch {
	case (label == "text/xml" || label == "application/xml") && bytes.Contains(text, []byte(xhtmlNamespace)) && htmlDocument.Match(text):
		return relabel(contentType, "application/xhtml+xml")
	case sniffed == label && !vague && label != "text/plain":
		return contentType
	case slices.Contains(sureTypes, sniffed) && !slices.Contains(builtOnSureTypes, label):
		return sniffed
	case binary && (vague || major == "text"):
		return strings.Replace(sniffed, "x-gzip", "gzip", 1)
	}
	cannotBeHTML := slices.Contains([]string{"image", "audio", "video", "font"}, major) || label == "application/pdf" || label == "application/zip"
	showsSource := strings.Contains(strings.ToLower(options), "nosniff")
	if vague && sniffed == "text/html" && !bytes.Contains(text, []byte("<svg")) ||
		(vague || cannotBeHTML || label == "text/plain" && !showsSource) && htmlDocument.Match(text) {
		return relabel(contentType, "text/html")
	}
	return contentType
}

// relabel keeps the parameters of a Content-Type, such as its charset.
func relabel(contentType, mediaType string) string {
	if _, parameters, found := strings.Cut(contentType, ";"); found {
		return mediaType + ";" + parameters
	}
	return mediaType
}
