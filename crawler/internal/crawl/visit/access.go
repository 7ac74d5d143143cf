package visit

import (
	"net/http"
	"slices"
	"strings"

	"crawler/crawler/internal/content/links"
	"crawler/crawler/internal/crawl/fetch"
	"crawler/scheduler"
	"crawler/scheduler/action"
	"crawler/storage"
)

// CauseScripts marks a stored page that shows nothing unless its scripts run.
const CauseScripts = "scripts"

// loginHeadings are what the title or a heading of a login page says.
var loginHeadings = []string{"log in", "login", "log on", "logon", "sign in", "sign-in", "signin", "anmeld", "connexion", "iniciar sesi", "accedi",
	"inloggen", "вход", "войти", "登录", "登入", "ログイン", "로그인"}

// longestActionLabel tells a button from a sentence, which may only speak of an action.
const longestActionLabel = 80

// readLabels marks the links whose text says that they act, and notes whether one logs out.
func (h *harvest) readLabels(found *links.Result) {
	acting := map[string]bool{}
	for _, ref := range found.Refs {
		if len(ref.Label) > longestActionLabel {
			ref.Label = ""
		}
		if u, err := found.Resolve(ref); err == nil && ref.Kind&links.Page != 0 {
			h.logsOut = h.logsOut || action.LogsOut(u, ref.Label)
			if action.TextActs(u, ref.Label) {
				acting[string(ref.Text)] = true
			}
		}
	}
	for i, ref := range found.Refs {
		if ref.Kind&links.Page != 0 && acting[string(ref.Text)] { // an icon beside the text has the same link
			found.Refs[i].Kind |= links.Acts
		}
	}
}

// judgeSession adds what an answer, whose links have been gathered, shows of the user's session. A login page is dropped.
func (h *harvest) judgeSession(response *fetch.Response, page *storage.Page, body []byte, result *scheduler.Result) {
	// A cookie that the site has deleted is no longer sent.
	logins := h.setup.logins
	if !response.SentUserCookie && !logins.SignInByHeader(page.URL) && (!logins.SignIn(page.URL) || !h.policy.Area.NamedSite(page.URL)) {
		return
	}
	result.Access, result.CookieEnded = h.access(page, body), len(response.DeletedUserCookies) > 0
	if result.Access != scheduler.LoginWall {
		return
	}
	result.Page, result.Cause, result.Detail = nil, scheduler.CauseLogin, "it answers with a login page, in spite of the cookies or credentials"
	if result.Redirect != "" {
		result.Detail = "it redirects to the login page " + string(result.Redirect) + ", in spite of the cookies or credentials"
	}
	h.links, h.widens = h.links[:0], ""
}

func (h *harvest) access(page *storage.Page, body []byte) scheduler.Access {
	refused := page.Status == http.StatusUnauthorized || page.Status == http.StatusForbidden
	switch target := page.RedirectsTo(); {
	case action.LeadsToLogin(page.URL):
		return scheduler.Unjudged
	case target != "" && action.LeadsToLogin(target):
		return scheduler.LoginWall
	case page.Original != 0 && (page.Status == http.StatusOK || page.Status == http.StatusNotModified):
		return scheduler.Unchanged
	case h.logsOut:
		return scheduler.SignedIn
	case !refused && (page.Status/100 != 2 && page.Status != http.StatusNotFound || !links.Readable(page.ContentType, false)):
		return scheduler.Unjudged
	}
	switch look := links.LookAt(body); {
	case look.Password && (refused || saysLogin(look.Headings)):
		return scheduler.LoginWall
	case look.Password, refused:
		return scheduler.Doubtful
	}
	return scheduler.Plain
}

func saysLogin(headings string) bool {
	return slices.ContainsFunc(loginHeadings, func(words string) bool { return strings.Contains(headings, words) })
}

// noteEmptiness gives a cause to a page that is stored, but is not what the user came for.
func (h *harvest) noteEmptiness(page *storage.Page, body []byte) {
	const seedsTarget = storage.AsSeed | storage.Redirected
	switch {
	case h.cause != "" || page.Kind != storage.KindPage || page.Status != http.StatusOK || h.refresh != "":
	case h.from.Flags&seedsTarget == seedsTarget && action.LeadsToLogin(page.URL):
		h.cause, h.detail = scheduler.CauseLogin, "the seed leads to this login page"
	case h.pageLinks <= fewLinks && h.from.Flags&storage.AsPage != 0 && links.Readable(page.ContentType, false) && links.NeedsScripts(body):
		h.cause, h.detail = CauseScripts, "stored, but it shows nothing unless its scripts run"
	}
}
