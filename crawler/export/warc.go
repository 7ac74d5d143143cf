package export

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"crawler/crawler/links"
	"crawler/storage"
)

// capture is what a revisit needs to know of its original.
type capture struct {
	id, date, digest string
	length           int
	encoding         string
}

// warc appends three parts for each response: the start of its line in the index, its record, and
// the record of its request.
func (r *Renderer) warc(dst []byte, item Item) (row []byte, err error) {
	row, originals := dst, map[storage.Seq]capture{}
	for p, err := range item.History {
		if err == nil {
			row, err = r.exchange(row, p, originals)
		}
		if err != nil {
			return dst, err
		}
	}
	return row, nil
}

func (r *Renderer) exchange(row []byte, p *storage.Page, originals map[storage.Seq]capture) ([]byte, error) {
	c := capture{id: newRecordID(), date: p.FetchedAt.UTC().Format(time.RFC3339Nano)}
	answer := record{kind: gowarc.Response, id: c.id, date: c.date, contentType: "application/http;msgtype=response"}
	answer.add(gowarc.WarcTargetURI, string(p.URL))
	if p.Address.IsValid() {
		answer.add(gowarc.WarcIPAddress, p.Address.Unmap().WithZone("").String())
	}
	if p.Protocol == "HTTP/2.0" {
		answer.add("WARC-Protocol", "h2")
	}
	mediaType := links.MediaType(p.ContentType)
	if p.Original == 0 {
		body := payload{p.Body, p.Encoding, p.Truncated}
		if p.Packed {
			body = r.decode(p)
		}
		c.digest, c.length, c.encoding = digest(body.bytes), len(body.bytes), body.encoding
		originals[p.Seq], answer.body = c, body.bytes
		answer.add(gowarc.WarcTruncated, body.truncated)
	} else {
		original, kept := originals[p.Original]
		if !kept {
			return row, nil // no reader could resolve it
		}
		c.digest, mediaType = original.digest, "warc/revisit"
		answer.referTo(original, p)
		if p.Status != http.StatusNotModified {
			// Replay puts this head before the original's payload, which may be coded another way.
			c.length, c.encoding = original.length, original.encoding
		}
	}
	answer.add(gowarc.WarcPayloadDigest, c.digest)
	answer.head = append(appendResponseHead(nil, p, c.length, c.encoding), "\r\n"...)

	request := record{kind: gowarc.Request, id: newRecordID(), date: c.date, contentType: "application/http;msgtype=request"}
	request.add(gowarc.WarcTargetURI, string(p.URL))
	request.add(gowarc.WarcConcurrentTo, c.id)
	request.head = fmt.Appendf(nil, "GET %s HTTP/1.1\r\n%s\r\n", p.URL.Target(), p.RequestHead)

	row = appendPart(row, fmt.Sprintf(`%s %s {"url":%s,"mime":%q,"status":"%d","digest":%q`, searchKey(p.URL),
		p.FetchedAt.UTC().Format("20060102150405"), strconv.Quote(string(p.URL)), mediaType, p.Status, c.digest))
	for _, record := range []*record{&answer, &request} {
		member, err := r.records.member(record)
		if err != nil {
			return nil, err
		}
		row = appendPart(row, member)
	}
	return row, nil
}

// referTo makes a record the revisit of original.
func (r *record) referTo(original capture, p *storage.Page) {
	r.kind = gowarc.Revisit
	r.add(gowarc.WarcRefersTo, original.id)
	r.add(gowarc.WarcRefersToTargetURI, string(p.URL))
	r.add(gowarc.WarcRefersToDate, original.date)
	if p.Status == http.StatusNotModified {
		r.add(gowarc.WarcProfile, gowarc.ProfileServerNotModifiedV1_1)
		return
	}
	r.add(gowarc.WarcProfile, gowarc.ProfileIdenticalPayloadDigestV1_1)
	r.add(gowarc.WarcTruncated, "length") // the profile's name for leaving the payload out
}
