// Package linkgraph indexes the links of the stored pages, by the page that has them and by where they lead.
//
// The invariant: it says what the latest version of each page says, and nothing about what became of a
// target. So a node indexes its own pages with no word from the others, and a page that
// is mended or deleted takes its links with it.
package linkgraph

import (
	"net/url"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"crawler/crawler/config"
	"crawler/crawler/internal/content/links"
	"crawler/crawler/internal/pages/feed"
	"crawler/scheduler/weburl"
)

// Kind is how a page leads to a URL.
type Kind uint8

// The kinds of link.
const (
	Hyperlink Kind = iota
	Asset
	Redirect
	kinds
)

func (k Kind) String() string { return [kinds]string{"link", "asset", "redirect"}[k] }

// Link is one of a page's links.
type Link struct {
	To       weburl.URL
	Fragment string
	Text     string
	Kind     Kind
	NoFollow bool
}

// Rules are the settings on which a page's links depend.
type Rules struct {
	Assets     bool
	DropParams []string
	MaxLinks   int
	MaxDecoded int
}

// RulesOf picks the rules from a crawl's settings.
func RulesOf(s config.Settings) Rules {
	return Rules{s.Assets.Wanted(), append([]string{}, s.DropParams...), s.MaxLinks, int(s.MaxDecoded)}
}

// Read returns the links that the crawl finds in a page, in its order and each once.
func (r Rules) Read(page *feed.Page) ([]Link, error) {
	found, _, err := r.read(page)
	return found, err
}

func (r Rules) read(page *feed.Page) (found []Link, places anchors, err error) {
	params := weburl.NewParams(r.DropParams)
	if target := page.RedirectsTo(); target != "" {
		if stripped := params.Strip(target); stripped != page.URL { // or the server insists on the parameter
			target = stripped
		}
		_, fragment, _ := strings.Cut(page.FirstHeader("Location"), "#")
		return []Link{{To: target, Fragment: fragment, Kind: Redirect}}, nil, nil
	}
	rendered, shown := page.Rendered(), *page
	shown.Page = page.Shown()
	page = &shown
	if page.Status/100 != 2 || !links.Readable(page.ContentType, r.Assets) {
		return nil, nil, nil
	}
	body, err := page.Decoded(r.MaxDecoded)
	if err != nil {
		return nil, nil, err
	}
	outline := new(links.Scanner).Outline(
		links.Document{URL: page.URL, ContentType: page.ContentType, Refresh: page.FirstHeader("Refresh"), Body: body},
		links.Options{Assets: r.Assets, Anchors: true, Routes: rendered, MaxLinks: r.MaxLinks})
	if outline.Anchors != nil && page.Truncated == "" && len(body) == page.Size {
		places = anchorsOf(outline.Anchors)
	}
	for _, l := range outline.Links {
		link := Link{To: l.URL, Text: l.Text, Kind: Asset}
		if l.Kind&links.Page != 0 {
			link.Kind, link.Fragment, link.NoFollow = Hyperlink, l.Fragment, l.NoFollow
			if strings.ContainsAny(string(l.URL), "?;") && !l.URL.HasRoute() {
				link.To = params.Strip(l.URL)
			}
		}
		if link.Fragment != "" && link.To == page.URL.Document() { // a place on the page of a route
			link.To = page.URL
		}
		// A table of contents, or a page's own canonical, leads nowhere else.
		staysHere := link.To == page.URL && (link.Fragment != "" || link.Text == "")
		if !staysHere || places.lack(link.Fragment) {
			found = append(found, link)
		}
	}
	return distinct(found), places, nil
}

// distinct drops repeats, and a link with no text if the page has the same with one.
func distinct(all []Link) []Link {
	met := make(map[Link]bool, len(all))
	for _, l := range all {
		if l.Text != "" {
			l.Text = ""
			met[l] = true
		}
	}
	return slices.DeleteFunc(all, func(l Link) bool {
		repeat := met[l]
		met[l] = true
		return repeat
	})
}

// anchors is the sorted hashes of the names of a page's places. It is nil if they are not known.
type anchors []uint32

func anchorsOf(names []string) anchors {
	hashes := make(anchors, len(names))
	for i, name := range names {
		hashes[i] = uint32(xxh3.HashString(name))
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

func (a anchors) have(name string) bool {
	_, found := slices.BinarySearch(a, uint32(xxh3.HashString(name)))
	return found
}

// lack reports whether a browser would find no place for a fragment, by the HTML Standard's
// "indicated part". One that starts with "!" or "/" is a route for scripts, and names none.
func (a anchors) lack(fragment string) bool {
	fragment, _, _ = strings.Cut(fragment, ":~:") // what follows is text to highlight
	if a == nil || fragment == "" || fragment[0] == '!' || fragment[0] == '/' || a.have(fragment) {
		return false
	}
	if decoded, err := url.PathUnescape(fragment); err == nil {
		fragment = decoded
	}
	return !a.have(fragment) && !strings.EqualFold(fragment, "top")
}
