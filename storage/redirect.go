package storage

import (
	"net/http"

	"crawler/scheduler/weburl"
)

// RedirectsTo is where the response sends its visitor, or "" if it is no redirect.
func (p *Page) RedirectsTo() weburl.URL {
	if p.Status/100 != 3 || p.Status == http.StatusNotModified {
		return ""
	}
	if location := p.FirstHeader("Location"); location != "" {
		target, _ := p.URL.Resolve(location)
		return target
	}
	return ""
}
