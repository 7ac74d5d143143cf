package visit

import (
	"bytes"
	"cmp"

	"crawler/crawler/internal/content/sitemap"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// gatherSitemap takes the entries that are in scope. If the user gave the sitemap, so are all those on its own site.
func (h *harvest) gatherSitemap(body []byte) {
	if !h.setup.Sitemaps {
		return
	}
	var base weburl.Base
	base.Reset(h.from.URL, nil, "")
	given := h.from.Flags&(storage.AsSeed|storage.Listed) != 0
	var foreign weburl.URL
	taken := false
	err := sitemap.Read(bytes.NewReader(body), h.setup.MaxDecoded, func(e sitemap.Entry) bool {
		u, err := base.Resolve([]byte(e.Location))
		if err != nil {
			return true
		}
		var listed storage.Flags
		if given && scope.OneSite(h.from.URL, u) {
			listed = storage.Listed
		}
		switch {
		case e.Sitemap:
			h.add(u, storage.Link{Flags: storage.AsSitemap | listed, Depth: h.from.Depth, Hops: h.from.Hops + 1})
		case h.policy.Area.Contains(u):
			h.add(u, storage.Link{Flags: storage.AsPage, Depth: h.from.Depth + 1})
		case listed != 0:
			h.add(u, storage.Link{Flags: storage.AsPage | listed, Depth: h.from.Depth + 1})
		default:
			foreign = cmp.Or(foreign, u)
			return true
		}
		taken = true
		return !h.full()
	})
	switch {
	case err != nil:
		h.cause, h.detail = "sitemap", err.Error()
	case given && !taken && foreign != "":
		h.cause, h.detail = "sitemap", "all its entries are on other sites, such as "+string(foreign)+": give that site as a seed too"
	case h.from.Flags&storage.AsSeed != 0 && !taken:
		h.cause, h.detail = "sitemap", "it is a sitemap or feed that lists no URL"
	}
}
