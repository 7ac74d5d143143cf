package links

import (
	"bytes"
	"cmp"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// Charsets go by their names in the Encoding Standard, in lower case.
const (
	utf8Charset    = "utf-8"
	defaultCharset = "windows-1252"

	// prescanLength is how far into a page browsers look for a declaration before they parse it.
	prescanLength = 1024
)

// Text returns a body as valid UTF-8 with no byte order mark. The charset is that of the mark, else
// of the header, else the one that the document declares, else the one that its bytes suggest.
// The result may share memory with body.
func Text(body []byte, contentType string) []byte {
	if formatOf(contentType) == formatCSS {
		return styleSheetText(body, contentType)
	}
	body, charset := sentCharset(body, contentType)
	if charset == "" {
		charset = pageCharset(body)
	}
	return decode(body, charset)
}

func styleSheetText(body []byte, contentType string) []byte {
	body, charset := sentCharset(body, contentType)
	if rest, ok := bytes.CutPrefix(body, []byte(`@charset "`)); ok && charset == "" {
		charset = selfDeclared(rest[:find(rest, 0, '"')])
	}
	return decode(body, charset)
}

// sentCharset returns the body less its byte order mark, and the mark's or the header's charset.
func sentCharset(body []byte, contentType string) ([]byte, string) {
	body, charset := cutBOM(body)
	if charset == "" {
		charset = charsetNamed(parameter([]byte(contentType), "charset"))
	}
	return body, charset
}

func cutBOM(body []byte) (rest []byte, charset string) {
	switch {
	case startsWith(body, "\xef\xbb\xbf"):
		return body[3:], utf8Charset
	case startsWith(body, "\xfe\xff"):
		return body[2:], "utf-16be"
	case startsWith(body, "\xff\xfe"):
		return body[2:], "utf-16le"
	}
	return body, ""
}

// pageCharset returns the charset of a page that was sent with none.
func pageCharset(body []byte) string {
	// A browser's first look also finds a meta element that a script would write.
	if charset := cmp.Or(declaredCharset(body, false), declaredCharset(head(body), true)); charset != "" {
		return charset
	}
	if isASCII(body) {
		return defaultCharset
	}
	if utf8.Valid(body) {
		return utf8Charset
	}
	return guessCharset(body)
}

func head(body []byte) []byte { return body[:min(len(body), prescanLength)] }

// declaredCharset returns the first known charset in a meta element, else in an XML declaration.
func declaredCharset(body []byte, prescan bool) string {
	for t := (tokenizer{body: body, prescan: prescan}); t.next(); {
		if string(t.name()) != "meta" {
			continue
		}
		label := t.value(attrCharset)
		if label == nil && is(t.value(attrHTTPEquiv), "content-type") {
			label = parameter(t.value(attrContent), "charset")
		}
		if charset := selfDeclared(label); charset != "" {
			return charset
		}
	}
	if startsWith(body, "<?xml") {
		return selfDeclared(parameter(body[:find(body, 0, '>')], "encoding"))
	}
	return ""
}

// selfDeclared is charsetNamed for a label within the document, which is not UTF-16 if it could
// be read.
func selfDeclared(label []byte) string {
	switch charset := charsetNamed(label); charset {
	case "utf-16be", "utf-16le":
		return utf8Charset
	case "x-user-defined":
		return defaultCharset
	default:
		return charset
	}
}

// charsetNamed returns the charset with this label, or "" if there is none that can be decoded.
func charsetNamed(label []byte) string {
	if len(label) == 0 {
		return ""
	}
	if is(label, utf8Charset) {
		return utf8Charset
	}
	enc, err := htmlindex.Get(string(label))
	if err != nil || enc == encoding.Replacement {
		return ""
	}
	name, _ := htmlindex.Name(enc) // the index names all that it returns
	return name
}

var endsParameter = byteSet(" \t\n\f\r;")

// parameter returns the value after the first "name=" in b, by the HTML Standard's forgiving rules
// for a charset in a meta element.
func parameter(b []byte, name string) []byte {
	for i := find(b, 0, '='); i < len(b); i = find(b, i+1, '=') {
		end := i
		for end > 0 && spaces[b[end-1]] {
			end--
		}
		if end < len(name) || !startsWith(b[end-len(name):], name) {
			continue
		}
		value := trimSpace(b[i+1:])
		quote := at(value, 0)
		if quote != '"' && quote != '\'' {
			return value[:seek(value, 0, &endsParameter)]
		}
		if end := find(value, 1, quote); end < len(value) {
			return value[1:end]
		}
		break
	}
	return nil
}

// keepsASCII reports whether markup in a charset can be read before it is decoded.
func keepsASCII(charset string) bool {
	return charset != "utf-16be" && charset != "utf-16le" && charset != "iso-2022-jp"
}

// decode converts b to valid UTF-8. An empty charset is UTF-8.
func decode(b []byte, charset string) []byte {
	charset = cmp.Or(charset, utf8Charset)
	if charset == utf8Charset && utf8.Valid(b) {
		return b
	}
	text, _ := decoderOf(charset).Bytes(b) // decoders replace what is malformed
	return text
}

func decoderOf(charset string) *encoding.Decoder {
	if charset == "gbk" {
		charset = "gb18030" // the standard decodes both alike, and x/text does not
	}
	enc, _ := htmlindex.Get(charset) // the name came from the index
	return enc.NewDecoder()
}
