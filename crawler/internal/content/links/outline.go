package links

import (
	"bytes"

	"crawler/scheduler/weburl"
)

// maxLinkURL is the longest URL that any setting allows. It bounds what short references make of a long base.
const maxLinkURL = 16 << 10

// Link is a reference that has been resolved.
type Link struct {
	URL      weburl.URL
	Fragment string // as the page spells it, less the "#"
	Text     string
	Kind     Kind
	NoFollow bool // the link or its page says so
}

// Outline is a document's place among others.
type Outline struct {
	Links []Link // in document order, with repeats
	// Anchors is the fragments that name a place in it. It is nil unless they were asked for and the document is
	// HTML that a visitor stays on.
	Anchors []string
}

// Outline reads a document's links with their texts. Unlike that of Scan, its result stays valid.
func (s *Scanner) Outline(d Document, o Options) (outline Outline) {
	o.Labels = true
	found := s.Scan(d, o)
	outline.Links = make([]Link, 0, len(found.Refs))
	resolved, room := map[string]weburl.URL{}, 4*len(d.Body)+1<<20
	for _, ref := range found.Refs {
		address, fragment, _ := bytes.Cut(ref.Text, []byte("#"))
		u, met := resolved[string(address)]
		if !met && room > 0 {
			u, _ = found.Base.Resolve(ref.Text)
			resolved[string(address)], room = u, room-len(u)
		}
		if o.Routes && u != "" && bytes.IndexAny(fragment, "/!") == 0 {
			u, _ = found.Resolve(ref)
			fragment = nil
		}
		if u != "" && len(u) <= maxLinkURL {
			outline.Links = append(outline.Links, Link{u, string(fragment), ref.Label, ref.Kind, ref.NoFollow || found.NoFollow})
		}
	}
	if o.Anchors && found.IsHTML && found.Redirect == nil {
		outline.Anchors = make([]string, len(found.Anchors))
		for i, anchor := range found.Anchors {
			outline.Anchors[i] = string(anchor)
		}
	}
	return outline
}
