package extract

import (
	"bytes"
	"io"
	"time"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	maxMarkup = 16 << 20 // bytes of a page that are parsed
	maxTags   = 500_000
	maxOutput = 64 << 20 // bytes of links, or of one selector's texts
	// maxReopened bounds the memory of the copies that the parser makes of unclosed elements.
	maxReopened = 64 << 20
	nodeSize    = 128
	// parseTime stops the parser's quadratic cases. The largest ordinary page takes a tenth of it.
	parseTime = 5 * time.Second
)

// parseHTML builds the tree of as much of text as the limits allow.
func parseHTML(text []byte, xml bool, deadline time.Time) (root *html.Node, cut bool) {
	length, costly := survey(text)
	if cut = length < len(text); cut {
		text = bytes.ToValidUTF8(text[:length], nil)
	}
	if xml {
		text = rewrite(text, closeEmpty)
	}
	parse := func(text []byte) (*html.Node, error) {
		r := &timedReader{rest: text, deadline: deadline}
		root, err := html.ParseWithOptions(r, html.ParseOptionEnableScripting(false))
		cut = cut || err == nil && len(r.rest) > 0
		return root, err
	}
	if costly {
		text = rewrite(text, dropFormatting)
	}
	root, err := parse(text)
	if err != nil { // the parser refuses nesting deeper than 512
		root, err = parse(rewrite(text, flatten))
	}
	if err != nil {
		return &html.Node{Type: html.DocumentNode}, true
	}
	return root, cut
}

// survey returns how much of text is within the limits, and whether the parser may spend too much
// on opening unclosed formatting elements again in each block that follows them.
func survey(text []byte) (length int, costly bool) {
	// At worst half of the tags open an element, and each of the others copies them all.
	if tags := int64(bytes.Count(text, []byte("<"))); len(text) <= maxMarkup && tags*(tags*nodeSize/4+int64(len(text))) <= maxReopened {
		return len(text), false
	}
	z := html.NewTokenizer(bytes.NewReader(text[:min(len(text), maxMarkup)]))
	unclosed, size, reopened := map[atom.Atom][]int{}, 0, 0
	for tags := 0; tags < maxTags; {
		kind := z.Next()
		if kind == html.ErrorToken {
			return min(len(text), maxMarkup), reopened > maxReopened
		}
		length += len(z.Raw())
		if kind == html.TextToken {
			continue
		}
		tags++
		tag := tagOf(z)
		if !isFormatting(tag) {
			reopened = min(reopened+size, maxReopened+1)
			continue
		}
		open := unclosed[tag]
		if last := len(open) - 1; last >= 0 && (kind == html.EndTagToken || tag == atom.A) {
			open, size = open[:last], size-open[last]
		}
		if cost := nodeSize + len(z.Raw()); kind != html.EndTagToken {
			open, size = append(open, cost), size+cost
		}
		unclosed[tag] = open
	}
	return length, reopened > maxReopened
}

// tagOf names the tag that z is at. It has z read on as the parser does, which with scripts turned
// off takes the content of noscript for markup.
func tagOf(z *html.Tokenizer) atom.Atom {
	name, _ := z.TagName()
	tag := atom.Lookup(name)
	if tag == atom.Noscript {
		z.NextIsNotRawText()
	}
	return tag
}

func isFormatting(tag atom.Atom) bool {
	switch tag {
	case atom.A, atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.Nobr, atom.S,
		atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U:
		return true
	}
	return false
}

// An edit returns what to write for a tag.
type edit func(z *html.Tokenizer, kind html.TokenType, tag atom.Atom) []byte

func rewrite(text []byte, edit edit) []byte {
	out := make([]byte, 0, len(text))
	z := html.NewTokenizer(bytes.NewReader(text))
	for {
		switch kind := z.Next(); kind {
		case html.ErrorToken:
			return out
		case html.StartTagToken, html.EndTagToken, html.SelfClosingTagToken:
			out = append(out, edit(z, kind, tagOf(z))...)
		default:
			out = append(out, z.Raw()...)
		}
	}
}

// closeEmpty spells out XHTML's <script/>, which in HTML would swallow the rest of the page.
func closeEmpty(z *html.Tokenizer, kind html.TokenType, tag atom.Atom) []byte {
	if kind != html.SelfClosingTagToken || tag == atom.Br || tag == 0 {
		return z.Raw()
	}
	z.NextIsNotRawText()
	return append(bytes.Clone(z.Raw()), "</"+tag.String()+">"...)
}

func dropFormatting(z *html.Tokenizer, _ html.TokenType, tag atom.Atom) []byte {
	if isFormatting(tag) {
		return nil
	}
	return z.Raw()
}

// flatten keeps the tags that cannot nest, and makes a paragraph of each block.
func flatten(z *html.Tokenizer, _ html.TokenType, tag atom.Atom) []byte {
	switch tag {
	case atom.Html, atom.Head, atom.Body, atom.Title, atom.Meta, atom.Link, atom.Script, atom.Style,
		atom.Textarea, atom.Iframe, atom.Noembed, atom.Noframes, atom.Xmp, atom.A, atom.Img, atom.Br:
		return z.Raw()
	}
	if Separator(tag) != 0 {
		return []byte("<p>")
	}
	return nil
}

// timedReader ends at its deadline.
type timedReader struct {
	rest     []byte
	deadline time.Time
}

func (r *timedReader) Read(p []byte) (int, error) {
	if len(r.rest) == 0 || time.Now().After(r.deadline) {
		return 0, io.EOF
	}
	n := min(len(p), len(r.rest), 4096)
	// Ending within a character would leave invalid UTF-8.
	for n > 1 && n < len(r.rest) && r.rest[n]&0xC0 == 0x80 {
		n--
	}
	copy(p, r.rest[:n])
	r.rest = r.rest[n:]
	return n, nil
}
