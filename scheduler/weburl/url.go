// Package weburl gives a web address its one normal form, its host and its slot.
//
// A [URL] is what a browser would request: the WHATWG URL Standard's serialization, as
// github.com/nlnwa/whatwg-url computes it, less the fragment and the user name and password.
// Two addresses get the same URL only if they make the same request, so the seen test never
// merges different resources. Parsing a URL again gives the same URL.
package weburl

import (
	"strconv"
	"strings"
)

// FormVersion names the normal form and the slot hash. It rises with any change to either,
// since nodes and stores that disagree on them would fetch pages twice.
const FormVersion = 1

// URL is an http or https address in normal form: printable ASCII, with a punycode host, a path
// that starts with a slash, and no default port, fragment or credentials. Its methods only slice
// it, and do not panic on a string that is not in normal form. Only [URL.WithRoute] adds a fragment.
type URL string

// Scheme returns "http" or "https".
func (u URL) Scheme() string {
	if strings.HasPrefix(string(u), "https") {
		return "https"
	}
	return "http"
}

// Host returns the host without the port. An IPv6 address keeps its brackets.
func (u URL) Host() string {
	host, _ := u.hostPort()
	return host
}

// Port returns the port to connect to, which is the scheme's own if u names none.
func (u URL) Port() int {
	if _, port := u.hostPort(); port != "" {
		n, _ := strconv.Atoi(port) // the normal form has only valid ports
		return n
	}
	if u.Scheme() == "https" {
		return 443
	}
	return 80
}

// Origin returns all that comes before the path, such as "http://site.test:81".
func (u URL) Origin() string {
	_, end := u.authority()
	return string(u[:end])
}

// Target returns the path and the query as they go into a request line.
func (u URL) Target() string {
	_, end := u.authority()
	return string(u[end:])
}

// Path returns the path, percent-encoded and without the query.
func (u URL) Path() string {
	path, _, _ := strings.Cut(u.Target(), "?")
	return path
}

// Query returns the query without its question mark.
func (u URL) Query() string {
	_, query, _ := strings.Cut(string(u), "?")
	return query
}

// Slot returns the slot of u's host.
func (u URL) Slot() Slot { return SlotOf(u.Host()) }

// authority returns the bounds of the host and port.
func (u URL) authority() (start, end int) {
	start = min(len(u.Scheme())+len("://"), len(u))
	if n := strings.IndexByte(string(u[start:]), '/'); n >= 0 {
		return start, start + n
	}
	return start, len(u)
}

func (u URL) hostPort() (host, port string) {
	start, end := u.authority()
	for i := end - 1; i >= start; i-- {
		if u[i] == ':' {
			return string(u[start:i]), string(u[i+1 : end])
		}
		if !isDigit(u[i]) {
			break
		}
	}
	return string(u[start:end]), ""
}

func (u URL) withoutQuery() string {
	s, _, _ := strings.Cut(string(u), "?")
	return s
}

// folder returns u up to and including the last slash of its path.
func (u URL) folder() string {
	s := u.withoutQuery()
	return s[:strings.LastIndexByte(s, '/')+1]
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
