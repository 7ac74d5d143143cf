package links

import (
	"bytes"
	"net/url"
	"slices"

	"github.com/zeebo/xxh3"

	"crawler/scheduler/weburl"
)

var idInRoute = []byte("?id=")

// Resolve returns the URL that a reference leads to. Under Options.Routes, a link keeps its route, such as "#/guide".
func (r *Result) Resolve(ref Ref) (weburl.URL, error) {
	u, err := r.Base.Resolve(ref.Text)
	if fragment := r.fragment(ref); err == nil && fragment != nil {
		u = u.WithRoute(string(fragment))
	}
	return u, err
}

// Key is [weburl.Base.Key] for references as Resolve reads them.
func (r *Result) Key(seed uint64, ref Ref) uint64 {
	if fragment := r.fragment(ref); fragment != nil {
		seed ^= xxh3.Hash(fragment)
	}
	return r.Base.Key(seed, ref.Text)
}

// fragment is the part of a reference that may be a route, with its "#", or nil.
func (r *Result) fragment(ref Ref) []byte {
	if !r.routes || ref.Kind&Page == 0 {
		return nil
	}
	start := bytes.IndexByte(ref.Text, '#')
	if start < 0 {
		return nil
	}
	fragment := ref.Text[start:]
	if r.idsInRoutes {
		fragment, _, _ = bytes.Cut(fragment, idInRoute)
	}
	return fragment
}

// hasIDInRoute reports whether the page links to one of its own headings as docsify does, with "#/guide?id=heading".
// On other sites such an id names another page.
func (r *Result) hasIDInRoute() bool {
	named := map[string]bool{}
	for _, ref := range r.Refs {
		_, fragment, _ := bytes.Cut(ref.Text, []byte("#/"))
		if _, id, found := bytes.Cut(fragment, idInRoute); found && len(bytes.Trim(id, "0123456789")) > 0 {
			plain, _ := url.PathUnescape(string(id))
			named[plain], named[string(id)] = true, true
		}
	}
	return slices.ContainsFunc(r.Anchors, func(id []byte) bool { return len(id) > 0 && named[string(id)] })
}
