package action

import (
	"net/url"
	"strings"
)

var (
	// commands are the parameters whose value says what to do.
	// So do all whose names end in "action".
	commands = setOf("a acao accion act action aktion azione cmd command do event func function op operation task")
	// routes are those whose value picks a part of a program, which may as well be a page.
	routes = setOf("c controller method mode module p page pg q r route sa title view")
	// subjects are those whose value is what a page is about. Any other may be a command under a name of the site's own.
	subjects = setOf("article cat category doc file filter folder highlight id idx k keyword keywords label name path query s search section slug srch " +
		"status tab tag tags target term text topic word")

	antiForgeryTokens = setOf("atltoken authenticator authenticitytoken crumb formhash formkey formtoken logouthash mypostkey pauth requesttoken " +
		"requestverificationtoken sectok securityid securitytoken sesc sesskey xftoken")
)

// query is what a URL's query shows.
type query struct {
	present bool
	hasID   bool // a parameter names one thing
	token   bool // one is an anti-forgery token
	force   force
}

func (v Visitor) readQuery(text string) query {
	q := query{present: text != ""}
	if !q.present {
		return q
	}
	for parameter := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '&' || r == ';' }) {
		name, value, _ := strings.Cut(parameter, "=")
		if decoded, err := url.QueryUnescape(value); err == nil {
			value = decoded
		}
		var s squeezed
		word := string(s.of(name))
		q.hasID = q.hasID || value != "" && (strings.HasSuffix(word, "id") || word == "token" || word == "key")
		q.token = q.token || value != "" && v.isToken(name, word, value)
		if f := v.inParameter(word, value); f != none && q.force != logsOut {
			q.force = f
		}
	}
	// MediaWiki's action=info; elsewhere that may be a product's own page.
	if q.force == none && strings.HasPrefix(text, "title=") && strings.HasSuffix(text, "&action=info") {
		q.force = tool
	}
	return q
}

func (v Visitor) isToken(name, word, value string) bool {
	switch {
	case word == "nonce", word == "token":
		// These also sign downloads, and the steps of a login.
		return name[0] == '_' || v.SignedIn && !v.Redirected
	case len(name) == 32 && value == "1" && isID(name): // Joomla's token is the name
		return true
	}
	return antiForgeryTokens[word] || strings.Contains(word, "csrf") || strings.Contains(word, "xsrf") ||
		strings.HasSuffix(word, "nonce") && !strings.HasSuffix(word, "annonce")
}

func (v Visitor) inParameter(name, value string) force {
	switch {
	case commands[name], strings.HasSuffix(name, "action"):
		f := commandIn(value).force
		if f == perhaps && !v.SignedIn && !strings.EqualFold(value, "add") {
			return none
		}
		return f
	case routes[name]:
		return v.inRoute(name, value)
	case value == "0", value == "false":
		return none
	}
	if f := verbIn(value).force; v.SignedIn && !subjects[name] && (f == logsOut || f == destroys) {
		return f
	}
	// The name itself may be the verb, as in delete=7.
	switch f := verbIn(name).force; {
	case f == logsIn, f == perhaps && (!v.SignedIn || !isID(value) || value == "1"):
		return none
	default:
		return f
	}
}

func (v Visitor) inRoute(name, value string) force {
	if strings.Contains(value, "/") || strings.HasPrefix(value, "Special:") {
		var room [8]string
		p := readPath(room[:0], "", value)
		return v.inPath(&p, &query{})
	}
	switch f := verbIn(value).force; {
	case name == "q", name == "title": // a search, or the title of a page
	case name == "mode", name == "method", name == "sa":
		if f != perhaps {
			return f
		}
	case f == logsOut, v.SignedIn && f == destroys:
		return f
	}
	return none
}
