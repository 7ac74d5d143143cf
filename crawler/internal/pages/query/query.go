// Package query reads the stored crawl: lists, pages, reasons, exports.
//
// Every read is a scan of slots that runs where they are kept, and yields rows.
// Each row has a key from which its slot's scan can go on. So when a node dies
// or a slot moves half-way, another copy takes over, and each row comes once.
// No row shows what is not committed, none holds a large body, and no scan passes
// over a damaged page without saying so.
package query

import (
	"crawler/crawler/internal/content/seeds"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
)

// Spellings are the URLs that a user may mean by what they typed.
func Spellings(typed string) ([]weburl.URL, error) {
	seed, err := seeds.Parse(typed)
	if err != nil {
		return nil, err
	}
	urls := []weburl.URL{seed.URL}
	if seed.Bare {
		urls = append(urls, scope.WithHTTP(seed.URL))
	}
	var routes []weburl.URL
	for _, u := range urls {
		if route := u.WithRoute(typed); route != u {
			routes = append(routes, route)
		}
	}
	return append(routes, urls...), nil
}
