package export

import (
	"fmt"
	"net/http"
	"net/netip"

	"crawler/storage"
)

// tianwang appends a record of the raw-page format. The header's lines end in CRLF, so the one LF
// before the body is also the blank line that ends an HTTP header.
func (r *Renderer) tianwang(dst []byte, p *storage.Page) (row []byte, truncated string, err error) {
	body, err := r.decode(p)
	head := appendResponseHead(nil, p, body.length(), body.encoding)
	start := fmt.Appendf(nil, "version: 1.0\nurl: %s\n", p.URL)
	if p.Redirected {
		start = fmt.Appendf(start, "origin: %s\n", p.Referrer)
	}
	address := p.Address.Unmap()
	if !address.IsValid() {
		address = netip.IPv4Unspecified()
	}
	start = fmt.Appendf(start, "date: %s\nip: %s\nlength: %d\n\n%s\n",
		p.FetchedAt.UTC().Format(http.TimeFormat), address, len(head)+1+body.length(), head)
	return appendPart(body.appendTo(appendPart(dst, start)), "\n"), body.truncated, err
}
