package links

import (
	"bytes"
	"strconv"
)

var (
	betweenDirectives   = byteSet(" \t\n\f\r;")
	digitsAndDots       = byteSet("0123456789.")
	endsRefreshInterval = byteSet(" \t\n\f\r;,")
)

// obey applies a list of robots directives. "name:" addresses those that follow to one crawler,
// unless it is itself a directive that takes a value.
func (s *Scanner) obey(list []byte) {
	forUs := true
	for len(list) > 0 {
		var item []byte
		item, list, _ = bytes.Cut(list, []byte(","))
		if name, rest, ok := bytes.Cut(item, []byte(":")); ok {
			name = trimSpace(name)
			if seek(name, 0, &betweenDirectives) == len(name) && !takesValue(name) {
				forUs, item = is(name, s.options.Agent, "robots", "*"), rest
			}
		}
		isValue := false
		for word, rest := cutWord(item, &betweenDirectives); len(word) > 0; word, rest = cutWord(rest, &betweenDirectives) {
			if forUs && !isValue {
				s.result.NoFollow = s.result.NoFollow || is(word, "nofollow", "none")
				s.result.NoIndex = s.result.NoIndex || is(word, "noindex", "none")
			}
			isValue = word[len(word)-1] == ':'
		}
	}
}

func takesValue(directive []byte) bool {
	return startsWith(directive, "max-") || is(directive, "unavailable_after")
}

// maxRedirectWait is the most seconds after which a refresh is a redirect. A later one ends a session, or shows the next slide.
const maxRedirectWait = 10

// addRefresh takes the target of a refresh, if it has one.
func (s *Scanner) addRefresh(target, content []byte) {
	if len(target) == 0 {
		return
	}
	s.add(target, Page)
	content = trimSpace(content)
	wait, err := strconv.Atoi("0" + string(content[:skip(content, 0, &digits)]))
	if err == nil && wait <= maxRedirectWait && s.result.Redirect == nil {
		s.result.Redirect = target
	}
}

// refreshTarget returns the address in a value such as "5; url='/next'", or nothing, by the HTML
// Standard's declarative refresh steps.
func refreshTarget(b []byte) []byte {
	b = trimSpace(b)
	i := skip(b, 0, &digitsAndDots)
	if i == 0 || !endsRefreshInterval[at(b, i)] {
		return nil
	}
	b = trimSpace(b[i:])
	if b[0] == ';' || b[0] == ',' {
		b = trimSpace(b[1:])
	}
	if startsWith(b, "url") {
		if rest := trimSpace(b[len("url"):]); at(rest, 0) == '=' {
			b = trimSpace(rest[1:])
		}
	}
	if quote := at(b, 0); quote == '"' || quote == '\'' {
		return b[1:find(b, 1, quote)]
	}
	return b
}
