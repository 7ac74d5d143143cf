// Package links finds what a page or a style sheet refers to, without building a tree.
//
// It finds the links that a browser with scripts turned off would: text in comments, scripts and
// quoted attribute values is never taken for markup. Time is linear in the size of the body, which
// is never changed.
package links

import (
	"bytes"

	"crawler/scheduler/weburl"
)

// Kind is a set of reasons to fetch a reference.
type Kind uint8

const (
	// Page is something that a visitor can go on to.
	Page Kind = 1 << iota
	// Asset is something that a browser loads to show the document. A frame is both.
	Asset
	// Acts marks a Page link whose markup asks for confirmation, or for another method than GET.
	Acts
)

// Ref is a reference as the document spells it, with entities decoded and in UTF-8.
type Ref struct {
	Text []byte
	Kind Kind
	// These are set under Options.Labels.
	NoFollow bool   // its rel says nofollow, ugc or sponsored
	Label    string // the start of what a visitor reads on the link
}

// Document is a response to be read.
type Document struct {
	URL         weburl.URL
	ContentType string
	Refresh     string   // the Refresh header
	RobotsTags  []string // the X-Robots-Tag headers
	Body        []byte   // with Content-Encoding undone
}

// Options say what to look for.
type Options struct {
	Assets   bool // without it, no Ref has the Asset bit
	Labels   bool
	Anchors  bool   // also the places that a fragment can name, and the links to them from the page itself
	Routes   bool   // it is a rendered page, so [Result.Resolve] keeps routes; this implies Anchors
	Agent    string // the product token by which robots directives address this crawler
	MaxLinks int    // zero means no limit
}

// Result is what a document holds. It points into the body and the scanner, and is valid until the
// next Scan.
type Result struct {
	Base        *weburl.Base // resolves Refs
	Refs        []Ref        // in document order, with repeats, less those to the document itself
	Redirect    []byte       // the Ref to which the document sends its visitor within seconds, or nil
	Anchors     [][]byte     // under Options.Anchors: the ids, and the names of a elements
	IsHTML      bool
	NoFollow    bool
	NoIndex     bool
	DefaultIcon bool // under Assets: it is a page that names no icon, so a browser asks for /favicon.ico
	TooMany     bool // Refs were cut off at MaxLinks

	routes      bool
	idsInRoutes bool // a route's "?id=" names a place on its page
}

// Scanner reads documents one after another, reusing its memory. The zero value is ready.
type Scanner struct {
	options   Options
	result    Result
	base      weburl.Base
	body      []byte
	charset   string // of the document; empty until declared or needed
	isUTF8    bool   // body has been converted from charset
	baseHref  []byte // nil until a base element has been seen
	selfLink  bool   // a link is empty or only a fragment
	decoded   []byte // backs the texts that are not slices of the body
	labelText []byte
}

// A scanner gives up buffers that one huge page has grown beyond these sizes.
const (
	keptRefs  = 1 << 14
	keptBytes = 1 << 20
)

// Scan reads HTML and XHTML, and CSS and scripts if assets are wanted. Of other types it reads only the headers.
func (s *Scanner) Scan(d Document, o Options) Result {
	o.Anchors = o.Anchors || o.Routes
	s.reset(d, o)
	if target := refreshTarget([]byte(d.Refresh)); len(target) > 0 {
		// A header comes before any base element.
		if u, err := d.URL.Resolve(string(target)); err == nil {
			s.addRefresh([]byte(u), []byte(d.Refresh))
		}
	}
	queryCharset := ""
	switch format := formatOf(d.ContentType); {
	case format == formatCSS && o.Assets:
		s.scanCSS(styleSheetText(d.Body, d.ContentType))
	case format == formatScript && o.Assets:
		source, _ := cutBOM(d.Body)
		s.scanScript(source)
	case format == formatHTML, format == formatXHTML, format == formatUnknown && looksLikeMarkup(d.Body):
		s.body, s.charset = sentCharset(d.Body, d.ContentType)
		s.result.IsHTML, s.result.DefaultIcon = true, o.Assets
		s.scanHTML(format == formatXHTML)
		queryCharset = s.charset
	}
	if s.selfLink && len(s.baseHref) > 0 {
		s.keep(nil, Page) // it leads to the base, which is another page
	}
	if o.Routes {
		s.result.routes, s.result.idsInRoutes = true, s.result.hasIDInRoute()
	}
	s.base.Reset(d.URL, s.baseHref, queryCharset)
	return s.result
}

func (s *Scanner) reset(d Document, o Options) {
	refs, decoded := s.result.Refs, s.decoded
	clear(refs) // or they would keep earlier bodies alive
	if cap(refs) > keptRefs || cap(decoded) > keptBytes {
		refs, decoded = nil, nil
	}
	*s = Scanner{options: o, result: Result{Base: &s.base, Refs: refs[:0]}, decoded: decoded[:0]}
	for _, header := range d.RobotsTags {
		s.obey([]byte(header))
	}
}

// add takes a decoded reference, unless it cannot lead to another document.
func (s *Scanner) add(text []byte, kind Kind) {
	text = trimSpace(text)
	switch {
	case s.options.Anchors && kind == Page && len(text) > 1 && text[0] == '#':
		s.keep(text, kind)
	case len(text) == 0 || text[0] == '#':
		s.selfLink = s.selfLink || kind == Page
	case !bytes.HasPrefix(text, []byte("data:")):
		s.keep(text, kind)
	}
}

func (s *Scanner) keep(text []byte, kind Kind) {
	if !s.options.Assets {
		kind &^= Asset
	}
	switch {
	case kind == 0:
	case s.options.MaxLinks > 0 && len(s.result.Refs) >= s.options.MaxLinks:
		s.result.TooMany = true
	default:
		s.result.Refs = append(s.result.Refs, Ref{Text: text, Kind: kind})
	}
}
