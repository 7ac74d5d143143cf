package export

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"crawler/storage"
)

// protocolOf returns the version to put in a message's first line. HTTP/2 has no such line, and
// readers refuse one that names it.
func protocolOf(p *storage.Page) string {
	if p.Protocol == "HTTP/1.0" {
		return p.Protocol
	}
	return "HTTP/1.1"
}

// appendResponseHead appends the status line and the header lines of a response whose body has
// the given length and coding. A line that says otherwise is kept under the prefix X-Crawler-.
func appendResponseHead(dst []byte, p *storage.Page, length int, encoding string) []byte {
	dst = fmt.Appendf(dst, "%s %03d %s\r\n", protocolOf(p), p.Status, cmp.Or(http.StatusText(p.Status), "Unknown"))
	framing := [...]struct {
		name, value string
		written     bool
	}{{name: "Content-Encoding", value: encoding}, {name: "Content-Length", value: strconv.Itoa(length)}}
	// In these answers the lines describe a body that was not sent.
	bodiless := length == 0 && (p.Status == http.StatusNotModified || p.Status == http.StatusNoContent)
	for line := range bytes.Lines(p.ResponseHead) {
		name, value, _ := bytes.Cut(line, []byte(":"))
		if strings.EqualFold(string(name), "Transfer-Encoding") {
			continue
		}
		for i := range framing {
			switch f := &framing[i]; {
			case !strings.EqualFold(string(name), f.name):
			case !f.written && f.value == string(bytes.TrimSpace(value)):
				f.written = true
			default:
				dst = append(dst, "X-Crawler-"...)
			}
		}
		dst = append(dst, line...)
	}
	for _, f := range framing {
		if !f.written && f.value != "" && !bodiless {
			dst = fmt.Appendf(dst, "%s: %s\r\n", f.name, f.value)
		}
	}
	return dst
}

// freshened returns the answer that a cache would give after a 304: the original's, with the lines that
// the 304 has in place of its own (RFC 9111, 3.2). Replay tools would serve the 304 itself as an empty page.
func freshened(original, notModified *storage.Page) *storage.Page {
	describesBody := func(name string) bool {
		return slices.Contains([]string{"content-type", "content-length", "content-encoding"}, strings.ToLower(name))
	}
	p := &storage.Page{PageInfo: original.PageInfo, Protocol: notModified.Protocol}
	renewed := map[string]bool{}
	for line := range bytes.Lines(notModified.ResponseHead) {
		name, _, _ := strings.Cut(string(line), ":")
		if !describesBody(name) {
			p.ResponseHead, renewed[strings.ToLower(name)] = append(p.ResponseHead, line...), true
		}
	}
	for line := range bytes.Lines(original.ResponseHead) {
		name, _, _ := strings.Cut(string(line), ":")
		if !renewed[strings.ToLower(name)] {
			p.ResponseHead = append(p.ResponseHead, line...)
		}
	}
	p.ResponseHead = append(p.ResponseHead, "X-Crawler-Status: 304\r\n"...)
	return p
}
