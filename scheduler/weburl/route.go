package weburl

import "strings"

// WithRoute returns u with the route that a reference to it has, such as "#/guide" or "#!guide".
// A script shows another page for each route, so under a browser each is a URL of its own.
// With any other fragment, or the route to the start, it returns u.
func (u URL) WithRoute(ref string) URL {
	_, fragment, _ := strings.Cut(dropBreaks(trim(ref)), "#")
	route, _, _ := strings.Cut(fragment, "#") // what follows is a place on the route's page
	if strings.Trim(route, "/!") == "" || route[0] != '/' && route[0] != '!' || len(u)+3*len(route) >= MaxLength {
		return u
	}
	routed := append([]byte(u.Document()), '#')
	for _, c := range []byte(route) {
		if c <= ' ' || c > '~' || strings.IndexByte("\"<>`", c) >= 0 { // the standard's set for fragments
			routed = appendEscape(routed, c)
		} else {
			routed = append(routed, c)
		}
	}
	return URL(routed)
}

// Document returns u less its route. That is what a server is asked for.
func (u URL) Document() URL {
	if end := strings.IndexByte(string(u), '#'); end >= 0 {
		return u[:end]
	}
	return u
}

// HasRoute reports whether u names a page that a script makes of another URL's document.
func (u URL) HasRoute() bool { return len(u.Document()) < len(u) }
