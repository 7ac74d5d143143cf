package links

import (
	"bytes"
	"slices"
)

func (s *Scanner) scanHTML(xml bool) {
	if s.charset == "" {
		s.charset = declaredCharset(head(s.body), false)
	}
	if !keepsASCII(s.charset) {
		s.body, s.isUTF8 = decode(s.body, s.charset), true
	}
	t := tokenizer{body: s.body, xml: xml, everyTag: s.options.Assets || s.options.Anchors}
	for t.next() {
		s.readLinks(&t)
		if s.options.Assets {
			s.readAssets(&t)
		}
		if s.options.Anchors {
			s.readAnchors(&t)
		}
	}
}

func (s *Scanner) readAnchors(t *tokenizer) {
	if t.has(attrID) {
		s.result.Anchors = append(s.result.Anchors, s.text(t.value(attrID)))
	}
	if t.has(attrName) && is(t.name(), "a") {
		s.result.Anchors = append(s.result.Anchors, s.text(t.value(attrName)))
	}
}

// readLinks reads what matters with or without assets. Each of its elements is a landmark.
func (s *Scanner) readLinks(t *tokenizer) {
	switch string(t.name()) {
	case "a", "area":
		s.addAnchor(t)
	case "frame", "iframe":
		s.addAttribute(t, attrSrc, Page|Asset)
	case "link":
		// An oEmbed link is a recipe for embedding the page, which WordPress gives twice for each.
		oEmbed := bytes.HasSuffix(t.value(attrType), []byte("+oembed"))
		if kind := s.linkKind(t.value(attrRel)); kind == Page && !oEmbed || kind == Asset && s.options.Assets {
			s.addAttribute(t, attrHref, kind)
		}
	case "base":
		if s.baseHref == nil {
			s.baseHref = s.text(t.value(attrHref))
		}
	case "meta":
		if is(trimSpace(t.value(attrHTTPEquiv)), "refresh") {
			content := s.text(t.value(attrContent))
			s.addRefresh(refreshTarget(content), content)
		}
		if name := trimSpace(t.value(attrName)); len(name) > 0 && is(name, "robots", s.options.Agent) {
			s.obey(t.value(attrContent))
		}
	}
}

func (s *Scanner) readAssets(t *tokenizer) {
	switch string(t.name()) {
	case "img", "source":
		s.addAttribute(t, attrSrc, Asset)
		s.addSrcset(s.text(t.value(attrSrcset)))
	case "link":
		s.addSrcset(s.text(t.value(attrSrcset)))
		// VitePress preloads a page's lean module, and imports the full one when a click leads there.
		if name, isLean := bytes.CutSuffix(t.value(attrHref), []byte(".lean.js")); isLean {
			s.add(s.text(slices.Concat(name, []byte(".js"))), Asset)
		}
	case "script":
		s.addAttribute(t, attrSrc, Asset)
		s.scanScriptElement(t)
	case "embed", "audio", "track":
		s.addAttribute(t, attrSrc, Asset)
	case "video":
		s.addAttribute(t, attrSrc, Asset)
		s.addAttribute(t, attrPoster, Asset)
	case "input":
		if is(t.value(attrType), "image") {
			s.addAttribute(t, attrSrc, Asset)
		}
	case "object":
		s.addAttribute(t, attrData, Asset)
	case "image", "use":
		s.addAttribute(t, attrHref, Asset)
	case "body", "table", "tr", "td", "th":
		s.addAttribute(t, attrBackground, Asset)
	case "style":
		s.scanCSS(s.inUTF8(t.rawText()))
	}
	if style := t.value(attrStyle); bytes.IndexByte(style, '(') >= 0 {
		s.scanCSS(s.text(style))
	}
	s.readLazyAssets(t)
}

// readLazyAssets takes the addresses that a script would put in place when the element comes into view.
func (s *Scanner) readLazyAssets(t *tokenizer) {
	address := func(a attribute) []byte {
		text := s.text(t.value(a))
		if bytes.IndexByte(text, '{') >= 0 { // a template, or JSON
			return nil
		}
		return text
	}
	if (t.has(attrLazySrc) || t.has(attrLazySrcset)) && loadsLazily(string(t.name())) {
		s.add(address(attrLazySrc), Asset)
		s.addSrcset(address(attrLazySrcset))
	}
	if !t.has(attrLazyBackground) {
		return
	}
	// It may name a colour too.
	if background := address(attrLazyBackground); bytes.IndexByte(background, '(') >= 0 {
		s.scanCSS(background)
	} else if bytes.ContainsAny(background, "./") {
		s.add(background, Asset)
	}
}

func loadsLazily(element string) bool {
	return slices.Contains([]string{"img", "source", "video", "audio", "iframe", "script"}, element)
}

func (s *Scanner) addAttribute(t *tokenizer, a attribute, kind Kind) {
	if t.has(a) {
		s.add(s.text(t.value(a)), kind)
	}
}

// linkKind returns what a link element with these relations points at, or zero.
func (s *Scanner) linkKind(rel []byte) (kind Kind) {
	for word, rest := cutWord(rel, &spaces); len(word) > 0; word, rest = cutWord(rest, &spaces) {
		switch {
		case is(word, "icon"):
			s.result.DefaultIcon = false
			return Asset
		case is(word, "stylesheet", "apple-touch-icon", "apple-touch-icon-precomposed",
			"mask-icon", "manifest", "preload", "modulepreload"):
			return Asset // even an "alternate stylesheet"
		case is(word, "next", "prev", "previous", "alternate", "canonical"):
			kind = Page
		}
	}
	return kind
}

var spacesAndCommas = byteSet(" \t\n\f\r,")

func (s *Scanner) addSrcset(b []byte) {
	eachCandidate(b, func(address []byte) { s.add(address, Asset) })
}

// eachCandidate visits the address of each image of a srcset. An address may hold commas, and so may
// parentheses among the descriptors that follow it.
func eachCandidate(b []byte, visit func(address []byte)) {
	for i := skip(b, 0, &spacesAndCommas); i < len(b); i = skip(b, i, &spacesAndCommas) {
		address := b[i:seek(b, i, &spaces)]
		visit(bytes.TrimRight(address, ","))
		for i += len(address) - 1; i < len(b) && b[i] != ','; {
			i++
			if at(b, i) == '(' {
				i = find(b, i, ')')
			}
		}
	}
}
