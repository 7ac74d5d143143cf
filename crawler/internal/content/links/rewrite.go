package links

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"crawler/scheduler/weburl"
)

// Locator returns where the copy of a URL is, relative to the document being rewritten, or "" if there is none.
type Locator func(weburl.URL) string

// Rewrite writes a page or a style sheet so that a browser can open it from disk. Each reference leads to
// its copy, or else is absolute. The result is UTF-8 with a byte order mark, since a file has no header to say its charset.
//
// isRendered says that the page is what its scripts have made, so that they must not run again.
func Rewrite(w io.Writer, d Document, isRendered bool, locate Locator) error {
	r := rewriter{out: bufio.NewWriter(w), base: new(Scanner).Scan(d, Options{MaxLinks: 1}).Base, locate: locate, isRendered: isRendered}
	text := Text(d.Body, d.ContentType)
	r.write("\ufeff")
	if format := formatOf(d.ContentType); format == formatCSS {
		r.write(r.styles(text))
	} else {
		r.page(text, format == formatXHTML)
	}
	return r.out.Flush()
}

type rewriter struct {
	out        *bufio.Writer
	base       *weburl.Base
	locate     Locator
	isRendered bool
}

func (r *rewriter) write(text string) { _, _ = r.out.WriteString(text) } // Flush reports it

func (r *rewriter) page(text []byte, xml bool) {
	tokens := html.NewTokenizer(bytes.NewReader(text))
	inStyle := false
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		raw := string(tokens.Raw()) // Token changes it
		switch {
		case kind == html.TextToken && inStyle:
			raw, inStyle = r.styles([]byte(raw)), false
		case kind == html.StartTagToken || kind == html.SelfClosingTagToken:
			tag := tokens.Token()
			isEmpty := kind == html.SelfClosingTagToken && (xml || tag.Data == "title" || tag.Data == "iframe")
			if isEmpty || tag.Data == "noscript" {
				tokens.NextIsNotRawText()
			}
			inStyle = tag.Data == "style" && !isEmpty
			before := slices.Clone(tag.Attr)
			r.attributes(&tag)
			if !slices.Equal(before, tag.Attr) {
				raw = tag.String()
			}
		default:
			inStyle = false
		}
		r.write(raw)
	}
	r.write(string(tokens.Raw()))
}

func (r *rewriter) attributes(tag *html.Token) {
	value := func(name string) string {
		i := slices.IndexFunc(tag.Attr, func(a html.Attribute) bool { return a.Key == name })
		if i < 0 {
			return ""
		}
		return strings.ToLower(strings.TrimSpace(tag.Attr[i].Val))
	}
	remove := func(names ...string) {
		tag.Attr = slices.DeleteFunc(tag.Attr, func(a html.Attribute) bool { return slices.Contains(names, a.Key) })
	}
	// A file has no origin, so whatever needs one fails: modules, checked loads, a security policy.
	switch rel := strings.Fields(value("rel")); {
	case tag.Data == "base":
		remove("href")
	case tag.Data == "meta" && value("http-equiv") == "content-security-policy":
		remove("http-equiv")
	case tag.Data == "script" && (value("type") == "module" || r.isRendered && !strings.Contains(value("type"), "json")):
		remove("type")
		tag.Attr = append(tag.Attr, html.Attribute{Key: "type", Val: "text/plain"})
	case tag.Data == "link" && !slices.Contains(rel, "stylesheet") && value("as") != "style" &&
		slices.ContainsFunc(rel, func(word string) bool { return is([]byte(word), "modulepreload", "preload", "prefetch", "manifest") }):
		remove("rel")
	}
	remove("integrity", "crossorigin")
	isRefresh := tag.Data == "meta" && value("http-equiv") == "refresh"
	for i := range tag.Attr {
		a := &tag.Attr[i]
		text := []byte(a.Val)
		switch name := attributeNamed([]byte(a.Key)); {
		case name == attrSrcset || name == attrLazySrcset:
			a.Val = r.replace(text, func(visit func([]byte)) { eachCandidate(text, visit) }, nil)
		case name == attrStyle || name == attrLazyBackground && bytes.IndexByte(text, '(') >= 0:
			a.Val = r.styles(text)
		case name == attrContent && isRefresh:
			a.Val = r.replace(text, func(visit func([]byte)) { visit(refreshTarget(text)) }, nil)
		case name == attrHref || name == attrSrc || name == attrPoster || name == attrBackground || name == attrData && tag.Data == "object" ||
			name == attrLazyBackground && bytes.ContainsAny(text, "./") || name == attrLazySrc && loadsLazily(tag.Data):
			a.Val = r.address(a.Val)
		case a.Key == "action" && tag.Data == "form" || a.Key == "formaction":
			target, err := r.base.Resolve(text) // only the site can answer a form
			if err == nil {
				a.Val = string(target.Document())
			}
		}
	}
}

func (r *rewriter) styles(css []byte) string {
	return r.replace(css, func(visit func([]byte)) { eachCSSAddress(css, visit) }, func(address []byte) []byte { return unescapeCSS(nil, address) })
}

// delimiters are the signs that could end an address in a style sheet, a list of images or a refresh.
var delimiters = strings.NewReplacer(`"`, "%22", `'`, "%27", "(", "%28", ")", "%29", `\`, "%5C", " ", "%20", "<", "%3C", "\n", "")

// replace rewrites the addresses that each yields, which are parts of text in their order.
func (r *rewriter) replace(text []byte, each func(visit func([]byte)), unescape func([]byte) []byte) string {
	var out strings.Builder
	done := 0
	each(func(address []byte) {
		if len(address) == 0 {
			return
		}
		start, ref := cap(text)-cap(address), string(address)
		if unescape != nil {
			ref = string(unescape(address))
		}
		if target := r.address(ref); target != ref {
			out.Write(text[done:start])
			out.WriteString(delimiters.Replace(target))
			done = start + len(address)
		}
	})
	out.Write(text[done:])
	return out.String()
}

// route returns the file of a page that a script made, such as "#/guide" or a heading of it, "#/guide?id=install".
func (r *rewriter) route(u weburl.URL) string {
	file := r.locate(u)
	if file != "" {
		return file
	}
	page, heading, _ := strings.Cut(string(u), string(idInRoute))
	file = r.locate(weburl.URL(strings.TrimSuffix(page, "#/")))
	if file == "" {
		return string(u)
	}
	return file + "#" + heading
}

// address returns what a reference becomes. One that is no web address, or names a place on the page, stays.
func (r *rewriter) address(ref string) string {
	trimmed := strings.TrimSpace(ref)
	target, err := r.base.Resolve([]byte(trimmed))
	if trimmed == "" || err != nil {
		return ref
	}
	target = target.Document()
	_, fragment, hasFragment := strings.Cut(trimmed, "#")
	if hasFragment {
		fragment = "#" + fragment
	}
	if routed := target.WithRoute(trimmed); r.isRendered && (routed != target || fragment == "#/") {
		return r.route(routed)
	}
	if trimmed[0] == '#' {
		return ref
	}
	file := r.locate(target)
	if file == "" {
		return string(target) + fragment
	}
	return file + fragment
}
