package visit

import (
	"crawler/crawler/internal/content/links"
	"crawler/scheduler/action"
	"crawler/storage"
)

// fewLinks is the most that a page has which is only a signpost or a shell.
const fewLinks = 5

// placeSeed works out what a seed's page means for the scope: a refresh is a redirect, and any other page spans its folder.
func (h *harvest) placeSeed(page *storage.Page, found *links.Result) {
	if found.Redirect != nil {
		if target, err := found.Base.Resolve(found.Redirect); err == nil && target != page.URL {
			h.gatherRedirect(target)
			if h.pageLinks <= fewLinks {
				h.refresh = target
				return
			}
		}
	}
	sentToLogin := h.from.Flags&storage.Redirected != 0 && action.LeadsToLogin(page.URL)
	if links.Readable(page.ContentType, false) && h.policy.MaxDepth != 0 && !sentToLogin {
		h.widens = h.policy.Area.Span(&h.from)
	}
}
