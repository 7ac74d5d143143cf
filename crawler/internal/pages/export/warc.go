package export

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/content/links"
	"crawler/storage"
)

// capture is what a revisit needs to know of its original.
type capture struct {
	id, date, digest string
	length           int
	encoding         string
	page             *storage.Page // with no body
}

// captured returns when a page was asked for. Replay tools tell times apart to the millisecond.
func captured(p *storage.Page) time.Time {
	return p.FetchedAt.Add(-p.Took).UTC().Truncate(time.Millisecond)
}

// isRecoded reports whether a body's content coding is to be undone, since replay tools cannot, and returns its length then.
func (r *Renderer) isRecoded(p *storage.Page) (length int, recoded bool, err error) {
	if p.Packed {
		return p.Size, true, nil
	}
	if slices.Contains([]string{"", "gzip", "br"}, p.Encoding) {
		return 0, false, nil
	}
	body, err := r.decode(p)
	return body.length(), body.truncated == "", err
}

// partsOfExchange is how many parts a row has for each response: the start of its line in the index,
// its record, an empty part, and the record of its request. The records are compressed. For a large
// body, the second part is its record's plain start, and the third a splice.
const partsOfExchange = 4

func (r *Renderer) warc(row []byte, latest *storage.Page) (_ []byte, truncated string, err error) {
	originals := map[storage.Seq]capture{}
	for p, err := range r.item.History {
		if err == nil {
			row, err = r.exchange(row, p, originals)
		}
		if err != nil {
			return nil, "", err
		}
	}
	return row, latest.Truncated, nil
}

// payloadOf returns a body as its record has it, and adds it to the hashes.
func (r *Renderer) payloadOf(p *storage.Page, recoded, large bool, hashes io.Writer) (body part, err error) {
	encoding := ""
	if recoded {
		encoding = p.StoredEncoding()
	}
	if large {
		measured, err := r.measure(p, encoding, hashes)
		return measured.part, err
	}
	body.bytes = p.Body
	if recoded {
		body.bytes, err = r.decoder.Body(p, r.limit(p))
	}
	_, _ = hashes.Write(body.bytes) // they never fail
	return body, err
}

func (r *Renderer) exchange(row []byte, p *storage.Page, originals map[storage.Seq]capture) (_ []byte, err error) {
	c := capture{id: newRecordID(), date: captured(p).Format(time.RFC3339Nano)}
	answer := record{kind: gowarc.Response, id: c.id, date: c.date, contentType: "application/http;msgtype=response"}
	answer.add(gowarc.WarcTargetURI, string(p.URL))
	if p.Address.IsValid() {
		answer.add(gowarc.WarcIPAddress, p.Address.Unmap().WithZone("").String())
	}
	if p.Protocol == "HTTP/2.0" {
		answer.add("WARC-Protocol", "h2")
	}
	mediaType, status := links.MediaType(p.ContentType), p.Status
	var body part
	block := hashOf()
	if p.Original == 0 {
		c.length, c.encoding = int(p.BodyLength()), p.Encoding
		length, recoded, err := r.isRecoded(p)
		if err != nil {
			return nil, err
		}
		if recoded {
			c.length, c.encoding = length, ""
		}
		answer.head = append(appendResponseHead(nil, p, c.length, c.encoding), "\r\n"...)
		block.Write(answer.head)
		payload := hashOf()
		// Many versions make a large row too.
		body, err = r.payloadOf(p, recoded, extract.IsLarge(p) || len(row)+length > extract.MaxSmall, io.MultiWriter(payload, block))
		if err != nil {
			return nil, err
		}
		c.digest, c.page = digest(payload), &storage.Page{PageInfo: p.PageInfo, ResponseHead: bytes.Clone(p.ResponseHead)}
		originals[p.Seq] = c
		if p.Truncated != extract.Undecodable { // that one is all that was sent
			answer.add(gowarc.WarcTruncated, p.Truncated)
		}
	} else {
		original, kept := originals[p.Original]
		if !kept {
			return row, nil // no reader could resolve it
		}
		c.digest, mediaType = original.digest, "warc/revisit"
		answer.referTo(original, p)
		// Replay puts this head before the original's payload, which may be coded another way.
		replayed := p
		if p.Status == http.StatusNotModified {
			replayed = freshened(original.page, p)
		}
		answer.head, status = append(appendResponseHead(nil, replayed, original.length, original.encoding), "\r\n"...), replayed.Status
		block.Write(answer.head)
	}
	answer.add(gowarc.WarcPayloadDigest, c.digest)

	request := record{kind: gowarc.Request, id: newRecordID(), date: c.date, contentType: "application/http;msgtype=request"}
	request.add(gowarc.WarcTargetURI, string(p.URL))
	request.add(gowarc.WarcConcurrentTo, c.id)
	request.head = fmt.Appendf(nil, "GET %s HTTP/1.1\r\n%s\r\n", p.URL.Target(), p.RequestHead)

	row = appendPart(row, fmt.Sprintf(`%s {"url":%s,"mime":%q,"status":"%d","digest":%q`, r.indexKey(p), strconv.Quote(string(p.URL)), mediaType, status, c.digest))
	start := answer.start(body.length(), block)
	if body.splice == nil {
		start, err = r.records.member(start, body.bytes)
		if err != nil {
			return nil, err
		}
		body = part{}
	}
	row = body.appendTo(appendPart(row, start))
	member, err := r.records.member(request.start(0, hashOf(request.head)), nil)
	return appendPart(row, member), err
}

// indexKey returns the key and the time of a response, for the tool that reads the format's index.
func (r *Renderer) indexKey(p *storage.Page) string {
	const seconds = "20060102150405"
	if r.options.Format == WACZ {
		return wabacKey(p.URL) + " " + strings.Replace(captured(p).Format(seconds+".000"), ".", "", 1)
	}
	return pywbKey(p.URL) + " " + captured(p).Format(seconds)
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
