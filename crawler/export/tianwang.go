package export

import (
	"fmt"
	"net/http"
	"net/netip"

	"crawler/storage"
)

// tianwang appends a record of the raw-page format. The header's lines end in CRLF, so the one LF
// before the body is also the blank line that ends an HTTP header.
func (r *Renderer) tianwang(dst []byte, p *storage.Page) []byte {
	body := r.decode(p)
	head := appendResponseHead(nil, p, len(body.bytes), body.encoding)
	dst = fmt.Appendf(dst, "version: 1.0\nurl: %s\n", p.URL)
	if p.Redirected {
		dst = fmt.Appendf(dst, "origin: %s\n", p.Referrer)
	}
	address := p.Address.Unmap()
	if !address.IsValid() {
		address = netip.IPv4Unspecified()
	}
	dst = fmt.Appendf(dst, "date: %s\nip: %s\nlength: %d\n\n%s\n",
		p.FetchedAt.UTC().Format(http.TimeFormat), address, len(head)+1+len(body.bytes), head)
	return append(append(dst, body.bytes...), '\n')
}
