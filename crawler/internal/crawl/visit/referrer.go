package visit

import (
	"crawler/scheduler"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// referrer is the page that a browser would name as it asks for a task's URL: the one
// with the link, also after redirects. What the user typed or a sitemap lists has none.
func (p *Pool) referrer(t *scheduler.Task) weburl.URL {
	link := t.Entry.Link
	for range scope.MaxHops + 1 {
		if link.Referrer == "" || link.Flags&(storage.AsSeed|storage.Listed) != 0 || link.OnlySitemap() {
			return ""
		}
		// Another slot may be on another node. The last URL that is known then stands for the page.
		if link.Referrer.Slot() != t.Slot {
			return link.Referrer
		}
		from := p.Store.Entry(t.Slot, link.Referrer)
		if link.Flags&storage.Redirected != 0 && from.Flags&storage.Redirects != 0 {
			link = from.Link
			continue
		}
		if from.Flags&storage.Auxiliary != 0 && p.isSitemap(link.Referrer) {
			return ""
		}
		return link.Referrer
	}
	return link.Referrer
}

func (p *Pool) isSitemap(u weburl.URL) bool {
	for latest := range p.Store.VersionsOf(storage.KindSitemap, u) {
		return latest.Kind == storage.KindSitemap
	}
	return false
}
