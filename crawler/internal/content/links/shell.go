package links

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// A page is thin with no more than littleText bytes of its own, and whole with more than muchText.
const littleText, muchText = 200, 1500

var (
	// surroundings are the elements whose text is not the page's own.
	surroundings = []string{"nav", "header", "footer", "aside", "title", "style", "script", "noscript", "template", "button", "select", "svg"}
	// mountIDs are where frameworks put an app.
	mountIDs = []string{"app", "root", "__next", "__nuxt", "___gatsby", "q-app", "svelte", "react-root", "app-root", "swagger-ui", "redoc"}
)

// IsShell reports whether a page seems to leave its content to its scripts. It takes more
// pages for such than [NeedsScripts], which has to be sure: also one with a menu around an empty place.
func IsShell(body []byte) bool {
	var s shell
	z := html.NewTokenizer(bytes.NewReader(body))
	for s.text <= muchText {
		switch z.Next() {
		case html.ErrorToken:
			return s.scripts && (s.text <= fewWords && !s.shows || s.emptyMount || s.text <= littleText && (s.emptyPlace || s.hinted))
		case html.TextToken:
			s.addText(z.Text())
		case html.StartTagToken:
			s.open(z)
		case html.SelfClosingTagToken:
			name, _ := z.TagName()
			s.shows = s.shows || s.around == 0 && string(name) == "img"
		case html.EndTagToken:
			s.close(z)
		}
	}
	return false
}

// shell is what has been seen of a page.
type shell struct {
	text       int  // bytes of its own
	shows      bool // a heading or an image of its own
	scripts    bool
	emptyMount bool // an element with a framework's name has nothing in it
	emptyPlace bool // one that a script could find has not
	hinted     bool // it asks for JavaScript, or a script in it writes markup

	around       int    // how many of the surroundings are open
	last         string // the element that began last, if it is still open
	place, mount bool   // what that is, while it has no content
}

func (s *shell) open(z *html.Tokenizer) {
	name, more := z.TagName()
	s.last = string(name)
	var id, kind string
	for more {
		var key, value []byte
		key, value, more = z.TagAttr()
		switch string(key) {
		case "id":
			id = string(value)
		case "type":
			kind = strings.ToLower(string(value))
		}
	}
	own := s.around == 0
	s.mount = s.mount && s.last == "div" || own && (slices.Contains(mountIDs, id) || s.last == "app-root") // it may hold a spinner
	s.place = own && (id != "" && slices.Contains([]string{"div", "ul", "ol", "section", "article", "table", "tbody", "p"}, s.last) ||
		s.last == "main" || strings.Contains(s.last, "-"))
	s.scripts = s.scripts || s.last == "script" && (kind == "" || kind == "module" || strings.Contains(kind, "script"))
	s.shows = s.shows || own && slices.Contains([]string{"img", "video", "audio", "iframe", "frame", "object", "embed", "input"}, s.last)
	if slices.Contains(surroundings, s.last) {
		s.around++
	}
}

func (s *shell) close(z *html.Tokenizer) {
	name, _ := z.TagName()
	s.emptyMount, s.emptyPlace = s.emptyMount || s.mount, s.emptyPlace || s.place
	s.last, s.mount, s.place = "", false, false
	if s.around > 0 && slices.Contains(surroundings, string(name)) {
		s.around--
	}
}

func (s *shell) addText(text []byte) {
	text = trimSpace(text)
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	switch {
	case s.last == "script":
		s.hinted = s.hinted || has("document.write") || has("innerHTML") || has("insertAdjacentHTML")
	case s.last == "noscript":
		s.hinted = s.hinted || has("JavaScript") || has("Javascript") || has("javascript")
	case s.around > 0 || len(text) == 0:
	case len(text) <= fewWords && (has("Loading") || has("loading")):
	default:
		s.text += len(text)
		s.shows = s.shows || s.last == "h1" || s.last == "h2"
		s.mount, s.place = false, false
	}
}
