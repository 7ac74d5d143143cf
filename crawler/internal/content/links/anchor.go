package links

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
)

const (
	// maxLabelMarkup is how much markup is read for a link's label. It has room for an inline icon.
	maxLabelMarkup = 4096
	maxLabel       = 200
)

// addAnchor takes the link of an a or area element.
func (s *Scanner) addAnchor(t *tokenizer) {
	before := len(s.result.Refs)
	s.addAttribute(t, attrHref, Page)
	if len(s.result.Refs) == before {
		return
	}
	ref := &s.result.Refs[before]
	if acts(t) {
		ref.Kind |= Acts
	}
	if s.options.Labels {
		ref.Label = s.label(t)
		ref.NoFollow = disowns(t.value(attrRel))
	}
}

// disowns reports whether a link's relations say that the page does not vouch for it.
func disowns(rel []byte) bool {
	for word, rest := cutWord(rel, &spaces); len(word) > 0; word, rest = cutWord(rest, &spaces) {
		if is(word, "nofollow", "ugc", "sponsored") {
			return true
		}
	}
	return false
}

// acts reports whether a click on the link would ask first, or post a form.
func acts(t *tokenizer) bool {
	if t.has(attrActs) || t.has(attrMethod) && !is(trimSpace(t.value(attrMethod)), "get", "") {
		return true
	}
	if !t.has(attrOnClick) {
		return false
	}
	script := bytes.ToLower(t.value(attrOnClick))
	return bytes.Contains(script, []byte("confirm")) || bytes.Contains(script, []byte("submit("))
}

// label is what a visitor reads on a link: its text, or else the alt of its image, or else its title.
func (s *Scanner) label(t *tokenizer) string {
	text, alt := s.labelText[:0], t.value(attrAlt)
	inner := tokenizer{body: t.body[:min(t.pos+maxLabelMarkup, len(t.body))], xml: t.xml, pos: t.pos}
	for b := inner.body; is(t.name(), "a") && inner.pos < len(b); {
		i := find(b, inner.pos, '<')
		text = append(text, b[inner.pos:i]...)
		if i+2 >= len(b) || isTagName(b[i+1:], "a") || b[i+1] == '/' && isTagName(b[i+2:], "a") {
			break
		}
		inner.nameLength = 0
		if inner.markup(i) && len(trimSpace(alt)) == 0 {
			alt = inner.value(attrAlt)
		}
		if inner.pos == i+1 {
			text = append(text, '<')
		} else if breaksLine(inner.name()) {
			text = append(text, ' ')
		}
	}
	s.labelText = text
	for _, candidate := range [...][]byte{text, alt, t.value(attrLabel)} {
		if label := tidyLabel(s.inUTF8(candidate)); label != "" {
			return label
		}
	}
	return ""
}

func breaksLine(element []byte) bool {
	switch string(element) {
	case "br", "p", "div", "li", "dt", "dd", "td", "th", "h1", "h2", "h3", "h4", "h5", "h6", "img", "header", "footer", "section", "figcaption":
		return true
	}
	return false
}

// tidyLabel decodes character references, leaves one space between words, and cuts the text at maxLabel.
func tidyLabel(text []byte) string {
	label := strings.Join(strings.Fields(html.UnescapeString(string(text))), " ")
	if len(label) > maxLabel {
		label = label[:maxLabel]
	}
	return strings.ToValidUTF8(label, "")
}
