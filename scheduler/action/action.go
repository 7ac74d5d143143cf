// Package action recognises links that do something rather than show something:
// they log out, change or delete, open a form that locks a page, or fill a cart.
//
// The invariant: a word alone is never enough where the URL reads as a page about
// that word, as /docs/delete and /wiki/Logout do. A visitor who is signed in can do
// more harm, so less evidence is asked for then.
package action

import (
	"net/url"
	"strings"

	"crawler/scheduler/weburl"
)

// Visitor is who would follow a link, and how.
type Visitor struct {
	SignedIn   bool // the request would carry the user's cookies or credentials
	Redirected bool // the server itself sent the visitor there
}

// Sign names what shows, if anything, that requesting a URL would act.
func (v Visitor) Sign(u weburl.URL) string {
	switch f, token := v.read(u); {
	case f == logsOut:
		return "it would log out"
	case token:
		return "it carries an anti-forgery token, so it would change something"
	case f == edits:
		return "it opens a form to edit or reply"
	case f == buys:
		return "it would put something in a cart"
	case f == tool:
		return "it is one of a wiki's tools for a page"
	case f == logsIn && (v.Redirected || !v.SignedIn && u.Query() == ""):
		return "" // a login page is one page, unless every page links to its own copy
	case f == logsIn:
		return "it opens a form to log in or register"
	case f != none:
		return "its URL says that it would change or delete something"
	}
	return ""
}

// read finds what a URL would do, and whether it has an anti-forgery token.
func (v Visitor) read(u weburl.URL) (f force, token bool) {
	var room [8]string
	path := readPath(room[:0], u.Host(), u.Path())
	if path.ending == file {
		return none, false
	}
	q := v.readQuery(u.Query())
	f = v.inPath(&path, &q)
	if f == none || q.force == logsOut {
		f = q.force
	}
	return f, q.token
}

// LeadsToLogin reports whether a URL is where a site sends those who have to log in.
func LeadsToLogin(u weburl.URL) bool {
	if f, _ := (Visitor{SignedIn: true}).read(u); f == logsIn {
		return true
	}
	path := strings.TrimSuffix(strings.ToLower(u.Path()), "/")
	return strings.HasSuffix(path, "/session/new") || strings.HasSuffix(path, "/sessions/new") ||
		strings.Contains(u.Query(), "SAMLRequest=") || strings.Contains(u.Query(), "response_type=") && strings.Contains(u.Query(), "client_id=")
}

// LogsOut reports whether a link with this text would end a session.
func LogsOut(u weburl.URL, text string) bool {
	f, _ := Visitor{SignedIn: true}.read(u)
	return f == logsOut || inText(u, text) == logsOut
}

// TextActs reports whether a link's text shows that it logs out or deletes, though its URL does not.
func TextActs(u weburl.URL, text string) bool { return inText(u, text) != none }

func inText(u weburl.URL, text string) force {
	f := verbIn(text).force
	if f != logsOut && f != destroys {
		return none
	}
	var room [8]string
	path := readPath(room[:0], u.Host(), u.Path())
	if path.reference || path.ending == file {
		return none
	}
	// Where the text only repeats a name in the URL, the URL has had its say.
	target, _ := url.QueryUnescape(u.Target())
	for name := range strings.FieldsFuncSeq(target, func(r rune) bool { return strings.ContainsRune("/?&=:.", r) }) {
		if verbIn(name).force == f {
			return none
		}
	}
	if f == destroys && u.Query() == "" && !path.hasID(0) {
		return none
	}
	return f
}
