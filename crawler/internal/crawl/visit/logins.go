package visit

import (
	"strings"

	"crawler/crawler/internal/content/seeds"
	"crawler/crawler/internal/crawl/fetch"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
)

// Logins says which of the user's credentials go with a URL: those of the seed, at its
// origin, whose folder fits it best. What lies under no seed's folder, such as a style
// sheet, gets the credentials that the origin was last given.
type Logins struct {
	Cookies bool                     // the user has given some
	origins map[string]*originLogins // only those that were given credentials
}

type originLogins struct {
	latest  login
	folders map[string]login // by path, less the final slash
}

// login is the credentials of one list of seeds. The zero value is none.
type login struct {
	credentials *fetch.Credentials
	signsIn     bool
}

// For returns the credentials to send for a URL, or nil.
func (l *Logins) For(u weburl.URL) *fetch.Credentials { return l.find(u).credentials }

// SignIn reports whether a request for a URL may carry a login, in a cookie or otherwise.
func (l *Logins) SignIn(u weburl.URL) bool { return l.Cookies || l.SignInByHeader(u) }

// SignInByHeader is SignIn for the credentials alone.
func (l *Logins) SignInByHeader(u weburl.URL) bool { return l.find(u).signsIn }

func (l *Logins) find(u weburl.URL) login {
	if len(l.origins) == 0 {
		return login{}
	}
	origin := l.origins[u.Origin()]
	if origin == nil {
		return login{}
	}
	for path := u.Path(); ; path = path[:strings.LastIndexByte(path, '/')] {
		if found, known := origin.folders[path]; known {
			return found
		}
		if !strings.Contains(path, "/") {
			return origin.latest
		}
	}
}

// Add gives a seed its credentials. SignsIn says that a site may take them for a login.
func (l *Logins) Add(seed seeds.Seed, credentials *fetch.Credentials, signsIn bool) {
	given := login{credentials, signsIn}
	if l.origins == nil {
		l.origins = map[string]*originLogins{}
	}
	for _, name := range scope.Origins(seed.URL, seed.Bare) {
		origin := l.origins[name]
		if origin == nil {
			origin = &originLogins{folders: map[string]login{}}
			l.origins[name] = origin
		}
		origin.latest = given
		origin.folders[folderOf(scope.FirstSpan(seed.URL))] = given
		// The folder around a name such as /a/start may be another seed's own.
		if _, taken := origin.folders[folderOf(seed.URL)]; !taken {
			origin.folders[folderOf(seed.URL)] = given
		}
	}
}

// Withhold keeps credentials from the folder of a seed that brought none. It comes after all calls of Add.
func (l *Logins) Withhold(seed seeds.Seed) {
	for _, name := range scope.Origins(seed.URL, seed.Bare) {
		if origin := l.origins[name]; origin != nil {
			if _, taken := origin.folders[folderOf(seed.URL)]; !taken {
				origin.folders[folderOf(seed.URL)] = login{}
			}
		}
	}
}

func folderOf(u weburl.URL) string { return strings.TrimSuffix(scope.Folder(u).Path(), "/") }
