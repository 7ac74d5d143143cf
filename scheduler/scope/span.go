package scope

import (
	"path"
	"slices"
	"strings"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

var (
	// pageExtensions end the names that are surely no folders.
	pageExtensions = []string{".asp", ".aspx", ".cfm", ".cgi", ".htm", ".html", ".jsp", ".pdf", ".php", ".shtml", ".txt", ".xhtml", ".xml"}
	// frontPages are the names of pages that stand for their folder.
	frontPages = []string{"", "default", "home", "index", "main_page", "start"}
)

// Folder is the folder in which a URL lies.
func Folder(u weburl.URL) weburl.URL {
	folder, _ := path.Split(u.Path())
	return weburl.URL(u.Origin() + folder)
}

// asFolder takes the name that ends a URL for that of a folder.
func asFolder(u weburl.URL) weburl.URL {
	return weburl.URL(u.Origin() + strings.TrimSuffix(u.Path(), "/") + "/")
}

// MayBeFolder reports whether a URL, such as /tutorial, may yet redirect to a folder of its name.
func MayBeFolder(u weburl.URL) bool {
	_, name := path.Split(u.Path())
	return name != "" && !slices.Contains(pageExtensions, strings.ToLower(path.Ext(name)))
}

// FirstSpan is a URL in the folder that a seed spans before it has answered. An area
// only grows, so /tutorial must not span the whole host until it has proved to be a page.
func FirstSpan(seed weburl.URL) weburl.URL {
	if MayBeFolder(seed) {
		return asFolder(seed)
	}
	return seed
}

// Span is the folder that a seed adds to the area by answering with a page, or "" if it adds none.
func (a *Area) Span(seed *storage.Link) weburl.URL {
	span := Folder(seed.URL)
	if a.mode == Prefix && seed.Flags&storage.Narrow != 0 {
		span = asFolder(seed.URL)
		if span.Path() == "/" {
			return ""
		}
	}
	if a.Contains(span) {
		return ""
	}
	return span
}

// Narrows reports whether the target of a seed's redirect is to span only what is under
// it. Its folder would then hold more than the user meant, such as all clubs on a host for clubs.
func Narrows(from *storage.Link, to weburl.URL) bool {
	wasNarrow, sameSite := from.Flags&storage.Narrow != 0, siteOf(from.URL) == siteOf(to)
	oldName := path.Base(from.URL.Path())
	folder, name := path.Split(to.Path())
	switch {
	case sameSite && from.URL.Path() == to.Path():
		return wasNarrow
	case folder == "/" && isFrontPage(name):
		// A whole host stands only for a whole host, or for a folder that has got one, as /blog/ has in blog.example.org.
		oldFolder, oldFile := path.Split(from.URL.Path())
		wasHost := oldFolder == "/" && isFrontPage(oldFile) && !wasNarrow
		return !wasHost && (sameSite || !slices.Contains(strings.Split(to.Host(), "."), strings.ToLower(oldName)))
	case folder == "/":
		return true
	case !MayBeFolder(to), isFrontPage(name):
		return false
	case from.URL.Path() == to.Path():
		return wasNarrow
	}
	return !sameSite || name == oldName && strings.HasSuffix(from.URL.Path(), "/")
}

func isFrontPage(name string) bool {
	return slices.Contains(frontPages, strings.ToLower(strings.TrimSuffix(name, path.Ext(name))))
}

// siteOf is the host and port, so that http and https, with or without www., count alike.
func siteOf(u weburl.URL) string {
	return strings.TrimPrefix(u.Origin()[len(u.Scheme())+len("://"):], "www.")
}

// OneSite reports whether two URLs are on one site, or on two hosts of one registrable domain.
func OneSite(a, b weburl.URL) bool {
	return siteOf(a) == siteOf(b) || a.Host() != b.Host() && weburl.Domain(a.Host()) == weburl.Domain(b.Host())
}
