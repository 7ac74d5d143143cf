package links

import "bytes"

// attribute is one of the attributes that matter.
type attribute uint8

const (
	attrOther attribute = iota
	attrActs            // a script makes the link ask first, or send another method than GET
	attrAlt
	attrBackground
	attrCharset
	attrContent
	attrData
	attrHref
	attrHTTPEquiv
	attrID
	attrLabel
	attrLazyBackground
	attrLazySrc
	attrLazySrcset
	attrMethod
	attrName
	attrOnClick
	attrPoster
	attrRel
	attrSrc
	attrSrcset
	attrStyle
	attrType
	attributes
)

func attributeNamed(name []byte) attribute {
	var f folded
	switch string(f.of(name)) {
	case "data-confirm", "data-confirm-message", "data-confirm-text", "data-confirmation", "data-ajax-confirm", "data-bs-confirm", "data-turbo-confirm",
		"up-confirm", "wire:confirm", "data-csrf",
		"hx-confirm", "hx-delete", "hx-patch", "hx-post", "hx-put", "data-hx-confirm", "data-hx-delete", "data-hx-patch", "data-hx-post", "data-hx-put":
		return attrActs
	case "title", "aria-label":
		return attrLabel
	case "data-method", "data-turbo-method", "data-ajax-method", "up-method":
		return attrMethod
	case "data-src", "data-lazy-src", "data-lazy", "data-original", "data-actualsrc", "data-echo":
		return attrLazySrc
	case "data-srcset", "data-lazy-srcset":
		return attrLazySrcset
	case "data-bg", "data-background", "data-background-image", "data-bg-image", "data-poster":
		return attrLazyBackground
	case "onclick":
		return attrOnClick
	case "alt":
		return attrAlt
	case "id", "xml:id":
		return attrID
	case "background":
		return attrBackground
	case "charset":
		return attrCharset
	case "content":
		return attrContent
	case "data":
		return attrData
	case "href", "xlink:href":
		return attrHref
	case "http-equiv":
		return attrHTTPEquiv
	case "name":
		return attrName
	case "poster":
		return attrPoster
	case "rel":
		return attrRel
	case "src":
		return attrSrc
	case "srcset", "imagesrcset":
		return attrSrcset
	case "style":
		return attrStyle
	case "type":
		return attrType
	}
	return attrOther
}

// span is a part of the body.
type span struct{ start, end int }

// tokenizer walks the start tags of a page by the HTML Standard's tokenization rules.
type tokenizer struct {
	body     []byte
	xml      bool // the page is XHTML
	everyTag bool // otherwise only the landmarks are sure to be returned
	prescan  bool // raw text is read as markup
	pos      int  // always between tokens
	skimFrom int  // skimming resumes here
	foreign  int  // open svg and math elements

	// The current tag.
	folded     folded
	nameLength int
	present    uint32 // a bit for each attribute
	values     [attributes]span
	text       span // the content of a raw text element
}

func (t *tokenizer) name() []byte         { return t.folded[:t.nameLength] }
func (t *tokenizer) has(a attribute) bool { return t.present&(1<<a) != 0 }
func (t *tokenizer) rawText() []byte      { return t.body[t.text.start:t.text.end] }

// value returns an attribute of the current tag as it stands in the page, or nil.
func (t *tokenizer) value(a attribute) []byte {
	if !t.has(a) {
		return nil
	}
	return t.body[t.values[a].start:t.values[a].end]
}

// next moves to the next start tag and reports whether there is one.
func (t *tokenizer) next() bool {
	b := t.body
	for {
		if !t.everyTag && t.pos >= t.skimFrom {
			t.skim()
		}
		i := t.pos
		if at(b, i) != '<' {
			i = find(b, i, '<')
		}
		if i+2 >= len(b) {
			return false
		}
		if isLetter(b[i+1]) {
			return t.startTag(i + 1)
		}
		t.markup(i)
	}
}

// markup passes what starts with the "<" at i, which two more bytes follow, and reports whether it is a whole start tag.
func (t *tokenizer) markup(i int) bool {
	b := t.body
	switch c := b[i+1]; {
	case isLetter(c):
		return t.startTag(i + 1)
	case c == '/' && isLetter(b[i+2]):
		t.tag(i + 2)
		if t.foreign > 0 && is(t.name(), "svg", "math") {
			t.foreign--
		}
	case c == '!' && b[i+2] == '-' && at(b, i+3) == '-':
		t.pos = commentEnd(b, i+4)
	case c == '!' && (t.xml || t.foreign > 0) && bytes.HasPrefix(b[i:], []byte("<![CDATA[")):
		t.pos = after(b, i, "]]>")
	case c == '!', c == '/', c == '?':
		t.pos = min(find(b, i, '>')+1, len(b))
	default:
		t.pos = i + 1
	}
	return false
}

// startTag reads the tag whose name is at i, and the element's content if that is not markup.
func (t *tokenizer) startTag(i int) bool {
	complete, selfClosing := t.tag(i)
	t.text = span{t.pos, t.pos}
	if !complete || t.prescan || selfClosing && (t.xml || t.foreign > 0) {
		return complete
	}
	switch string(t.name()) {
	case "svg", "math":
		if !selfClosing {
			t.foreign++
		}
	case "script":
		t.pos = scriptEnd(t.body, t.pos)
	case "title", "textarea", "style", "iframe", "noembed", "noframes", "xmp":
		t.pos = rawTextEnd(t.body, t.pos, t.name())
	case "plaintext":
		t.pos = len(t.body)
	}
	t.text.end = t.pos
	return true
}

var (
	endsTagName       = byteSet(" \t\n\f\r/>")
	endsAttributeName = byteSet(" \t\n\f\r/>=")
	endsBareValue     = byteSet(" \t\n\f\r>")
	betweenAttributes = byteSet(" \t\n\f\r/")
)

// tag reads the tag whose name is at i. It is not complete if the page ends within it.
func (t *tokenizer) tag(i int) (complete, selfClosing bool) {
	b := t.body
	end := seek(b, i, &endsTagName)
	t.nameLength, t.present = len(t.folded.of(b[i:end])), 0
	for {
		i = skip(b, end, &betweenAttributes)
		if i == len(b) {
			t.pos = i
			return false, false
		}
		if b[i] == '>' {
			t.pos = i + 1
			return true, i > end && b[i-1] == '/'
		}
		end = seek(b, i+1, &endsAttributeName)
		a, value := attributeNamed(b[i:end]), span{end, end}
		i = skip(b, end, &spaces)
		if at(b, i) == '=' {
			i = skip(b, i+1, &spaces)
			if quote := at(b, i); quote == '"' || quote == '\'' {
				value = span{i + 1, find(b, i+1, quote)}
				end = min(value.end+1, len(b))
			} else {
				end = seek(b, i, &endsBareValue)
				value = span{i, end}
			}
		}
		if !t.has(a) { // the first of two counts
			t.present |= 1 << a
			t.values[a] = value
		}
	}
}
