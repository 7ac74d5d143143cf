package storage

import (
	"bytes"
	"net/netip"
	"strings"
	"time"

	"crawler/scheduler/weburl"
	"crawler/storage/codec"
)

// Kind is why a response was asked for.
type Kind uint8

// The kinds of response. Their numbers are part of the storage format.
const (
	KindPage Kind = iota
	KindRobots
	KindSitemap
	KindLinksOnly // a page of an unwanted type, which is kept only for its links
	kindCount
)

// Digest is the XXH3-128 hash of a decoded body.
type Digest [16]byte

// PageInfo is what the index knows about a stored response.
type PageInfo struct {
	URL         weburl.URL
	Seq         Seq // its record in the URL's slot; set when read
	Kind        Kind
	Status      int
	ContentType string
	Size        int // of the decoded body
	Digest      Digest
	FetchedAt   time.Time
	Took        time.Duration `json:",omitempty"` // from the request until FetchedAt, in whole milliseconds
	Depth       int
	Truncated   string     // "", or why the body is not whole: "length", "time", "disconnect"
	NoIndex     bool       // the page asks not to be indexed
	Insecure    bool       // the server's certificate was accepted only under --insecure
	DuplicateOf weburl.URL // an earlier page of the host with the same body
	// ChangedAt is set if only the markup differs from the version before. It is when the content was new.
	ChangedAt time.Time `json:",omitzero"`
	// Original marks a revisit that found no change. It is the record that has the body.
	Original Seq
	Pieces   Pieces `json:",omitzero"` // of a body that is not in the page's own record
	// Rendering describes the DOM that a browser made of the body, if one has.
	Rendering Rendering `json:",omitzero"`
}

// Rendering is what the index knows about a DOM, as HTML in UTF-8.
type Rendering struct {
	Size   int
	Digest Digest
}

// Rendered reports whether the page has a DOM beside its body.
func (p *PageInfo) Rendered() bool { return p.Rendering.Size > 0 }

// Changed returns when this version's content was new.
func (p *PageInfo) Changed() time.Time {
	if p.ChangedAt.IsZero() {
		return p.FetchedAt
	}
	return p.ChangedAt
}

// Page is a request and its response.
type Page struct {
	PageInfo
	Referrer   weburl.URL
	Redirected bool       // the referrer redirected here
	Protocol   string     // such as "HTTP/1.1"
	Address    netip.Addr // not valid if fetched through a proxy
	// The heads are CRLF-ended header lines, with no first line, no blank line and no secrets.
	RequestHead, ResponseHead []byte
	// Encoding is the Content-Encoding that the server applied to Body.
	Encoding string
	// Packed says that the server sent the body plain and it is kept with zstd.
	Packed bool
	Body   []byte // nil if it is in Pieces; Store.OpenBody reads both kinds
	DOM    []byte `json:",omitempty"` // with zstd, if the page is rendered
}

// Shown is the page as a visitor sees it: with its DOM for a body if it is rendered, and else p itself.
// Whatever reads a page for its text or links reads this.
func (p *Page) Shown() *Page {
	if len(p.DOM) == 0 {
		return p
	}
	shown := *p
	shown.ContentType, shown.Size, shown.Digest = "text/html; charset=utf-8", p.Rendering.Size, p.Rendering.Digest
	shown.Body, shown.Packed, shown.Encoding, shown.Pieces, shown.DOM = p.DOM, true, "", Pieces{}, nil
	return &shown
}

// BodyLength is the length of the body as it is stored.
func (p *Page) BodyLength() int64 { return p.Pieces.Length + int64(len(p.Body)) }

// StoredEncoding is the content coding to undo to get the decoded body from Body.
func (p *Page) StoredEncoding() string {
	if p.Packed {
		return "zstd"
	}
	return p.Encoding
}

// Header returns the values of a response header.
func (p *Page) Header(name string) (values []string) {
	for line := range bytes.Lines(p.ResponseHead) {
		if len(line) > len(name) && line[len(name)] == ':' && strings.EqualFold(string(line[:len(name)]), name) {
			values = append(values, string(bytes.TrimSpace(line[len(name)+1:])))
		}
	}
	return values
}

// FirstHeader returns the first value of a response header, or "".
func (p *Page) FirstHeader(name string) string {
	if values := p.Header(name); len(values) > 0 {
		return values[0]
	}
	return ""
}

// The bits of a page's marks. Their numbers are part of the storage format. A new fact
// gets the next one, and any fields that it has follow those of the earlier marks.
const (
	markNoIndex = 1 << iota
	markInsecure
	markPieces
	markChangedAt
	markRendered
	markTook
	marksEnd
)

func markIf(set bool, mark uint64) uint64 {
	if set {
		return mark
	}
	return 0
}

// encode leaves out URL and Seq, which the surroundings give.
func (p *PageInfo) encode(w *codec.Writer) {
	w.Uint(uint64(p.Kind))
	w.Int(p.Status)
	w.String(p.ContentType)
	w.Int(p.Size)
	w.Bytes(p.Digest[:])
	w.Time(p.FetchedAt)
	w.Int(p.Depth)
	w.String(p.Truncated)
	w.Uint(markIf(p.NoIndex, markNoIndex) | markIf(p.Insecure, markInsecure) | markIf(p.Pieces.First != 0, markPieces) |
		markIf(!p.ChangedAt.IsZero(), markChangedAt) | markIf(p.Rendered(), markRendered) | markIf(p.Took >= time.Millisecond, markTook))
	w.After(string(p.URL), string(p.DuplicateOf))
	w.Uint(uint64(p.Original))
	if p.Pieces.First != 0 {
		w.Uint(uint64(p.Pieces.First))
		w.Uint(uint64(p.Pieces.Length))
	}
	if !p.ChangedAt.IsZero() {
		w.Time(p.ChangedAt)
	}
	if p.Rendered() {
		w.Int(p.Rendering.Size)
		w.Bytes(p.Rendering.Digest[:])
	}
	if p.Took >= time.Millisecond {
		w.Uint(uint64(p.Took.Milliseconds()))
	}
}

func (p *PageInfo) decode(r *codec.Reader) {
	p.Kind, p.Status = Kind(r.Below(int(kindCount))), r.Int()
	p.ContentType, p.Size = r.String(), r.Int()
	copy(p.Digest[:], r.Bytes())
	p.FetchedAt, p.Depth = r.Time(), r.Int()
	p.Truncated = r.String()
	marks := r.Below(marksEnd)
	p.NoIndex, p.Insecure = marks&markNoIndex != 0, marks&markInsecure != 0
	p.DuplicateOf, p.Original = weburl.URL(r.After(string(p.URL))), Seq(r.Uint())
	if marks&markPieces != 0 {
		p.Pieces = Pieces{Seq(r.Uint()), int64(r.Uint())}
	}
	if marks&markChangedAt != 0 {
		p.ChangedAt = r.Time()
	}
	if marks&markRendered != 0 {
		p.Rendering.Size = r.Int()
		copy(p.Rendering.Digest[:], r.Bytes())
	}
	if marks&markTook != 0 {
		p.Took = time.Duration(r.Uint()) * time.Millisecond
	}
}

func (p *Page) encodeBulk(w *codec.Writer) {
	w.After(string(p.URL), string(p.Referrer))
	w.Bool(p.Redirected)
	w.String(p.Protocol)
	w.Bytes(p.Address.AsSlice())
	w.Bytes(p.RequestHead)
	w.Bytes(p.ResponseHead)
	w.String(p.Encoding)
	w.Bool(p.Packed)
	w.Bytes(p.Body)
	if p.Rendered() {
		w.Bytes(p.DOM)
	}
}

func (p *Page) decodeBulk(r *codec.Reader) {
	p.Referrer, p.Redirected, p.Protocol = weburl.URL(r.After(string(p.URL))), r.Bool(), r.String()
	p.Address, _ = netip.AddrFromSlice(r.Bytes())
	p.RequestHead, p.ResponseHead = r.Bytes(), r.Bytes()
	p.Encoding, p.Packed, p.Body = r.String(), r.Bool(), r.Bytes()
	if p.Rendered() {
		p.DOM = r.Bytes()
	}
	if r.More() { // something that a later release keeps beside the body
		r.Fail()
	}
}
