package links

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
)

const (
	// fewWords is the most bytes of text on a page that shows nothing: room for "Loading..." or the site's name.
	fewWords = 40
	// maxLook bounds the markup that is read for a page's look.
	maxLook = 1 << 20
)

// Look is what a visitor sees of a page.
type Look struct {
	Text     int    // bytes, less spaces
	Headings string // the title and the main headings, in lower case
	Titled   bool   // it shows a heading
	Password bool   // it has a field for one
	Scripts  bool
	Media    bool // it shows an image, a frame or the like
}

// LookAt reads a page's look.
func LookAt(body []byte) Look { return lookAt(body, maxLook) }

// NeedsScripts reports whether a page shows nothing unless its scripts run.
func NeedsScripts(body []byte) bool {
	if len(body) > maxLook {
		return false
	}
	look := lookAt(body, fewWords)
	return look.Text <= fewWords && look.Scripts && !look.Media && !look.Titled
}

// lookAt stops once it has seen more text than enough.
func lookAt(body []byte, enough int) (look Look) {
	z := html.NewTokenizer(bytes.NewReader(body[:min(len(body), maxLook)]))
	within := "" // the last element to begin of those whose text is special
	for look.Text <= enough {
		switch z.Next() {
		case html.ErrorToken:
			return look
		case html.TextToken:
			look.addText(within, z.Text())
		case html.EndTagToken:
			if name, _ := z.TagName(); string(name) == within {
				within = ""
			}
		case html.StartTagToken, html.SelfClosingTagToken:
			switch name, _ := z.TagName(); string(name) {
			case "script", "style", "noscript", "title", "h1", "h2":
				within = string(name)
				look.Scripts = look.Scripts || within == "script"
			case "img", "video", "audio", "iframe", "frame", "object", "embed":
				look.Media = true
			case "input":
				look.Password = look.Password || isPasswordField(z)
			}
		}
	}
	return look
}

func (look *Look) addText(within string, text []byte) {
	const longest = 1024
	if (within == "title" || within == "h1" || within == "h2") && len(look.Headings)+len(text) < longest {
		look.Headings += strings.ToLower(string(text)) + "\n"
	}
	if within == "" || within == "h1" || within == "h2" {
		look.Text += len(trimSpace(text))
		look.Titled = look.Titled || within != "" && !bytes.Contains(bytes.ToLower(text), []byte("loading"))
	}
}

func isPasswordField(z *html.Tokenizer) bool {
	for more := true; more; {
		var name, value []byte
		name, value, more = z.TagAttr()
		if string(name) == "type" {
			return is(value, "password")
		}
	}
	return false
}
