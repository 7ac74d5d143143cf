package links

import (
	"bytes"
	"strings"
)

// maxLabel is how much markup is read for a link's label. It has room for an inline icon.
const maxLabel = 2048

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
	}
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

// label is the text up to the link's end tag, or else its title.
func (s *Scanner) label(t *tokenizer) string {
	markup := t.body[t.pos:min(t.pos+maxLabel, len(t.body))]
	var text []byte
	for i := 0; i < len(markup); {
		tag := find(markup, i, '<')
		text = append(text, markup[i:tag]...)
		if at(markup, tag+1) == '/' && isTagName(markup[tag+2:], "a") {
			break
		}
		i = find(markup, tag, '>') + 1
	}
	text = trimSpace(text)
	if len(text) == 0 {
		text = t.value(attrLabel)
	}
	const longest = 80
	if len(text) > longest {
		return ""
	}
	return strings.TrimSpace(string(s.text(text)))
}
