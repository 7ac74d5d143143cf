package links

import (
	"cmp"
	"testing"
)

func TestTypeOf(t *testing.T) {
	const pdf, png, document = "%PDF-1.7\n", "\x89PNG\r\n\x1a\n\x00", "\uFEFF<!-- a\nb -->\n<!DOCTYPE html><p>"
	for _, c := range []struct{ label, options, body, want string }{ // no want keeps the label
		{"application/octet-stream", "nosniff", pdf, "application/pdf"},
		{"text/html; charset=utf-8", "", pdf, "application/pdf"},
		{"application/x-pdf", "", pdf, "application/pdf"},
		{"image/jpeg", "", png, "image/png"},
		{"application/force-download", "", "PK\x03\x04\x00", "application/zip"},
		{"text/plain", "", "\x1f\x8b\x08\x00", "application/gzip"},
		{"binary/octet-stream", "", "<a href=x>", "text/html"},
		{"application/pdf", "", document, "text/html"},
		{"text/plain; charset=koi8-r", "", document, "text/html; charset=koi8-r"},
		{"text/xml", "", `<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml">`, "application/xhtml+xml"},
		{"text/xml", "", `<urlset xmlns:xhtml="http://www.w3.org/1999/xhtml">`, ""},
		{"text/plain", "nosniff", document, ""},
		{"text/plain", "", "<a href=x> is a link", ""},
		{"text/plain", "", "BMW and ID3", ""},
		{"text/html", "", "\xff\xfe<\x00p\x00", ""},
		{"text/markdown", "", document, ""},
		{"application/xhtml+xml", "", document, ""},
		{"application/epub+zip", "", "PK\x03\x04\x00", ""},
		{"image/apng", "", png, ""},
		{"image/svg+xml", "", "<!-- a --><svg>", ""},
		{"application/octet-stream", "", "\x00\x01\x02", ""},
		{"application/pdf", "", "", ""},
	} {
		if got := TypeOf(c.label, c.options, []byte(c.body)); got != cmp.Or(c.want, c.label) {
			t.Errorf("%q as %s is %s", c.body, c.label, got)
		}
	}
}
