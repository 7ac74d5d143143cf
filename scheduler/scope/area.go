package scope

import (
	"hash/maphash"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"

	"crawler/scheduler/action"
	"crawler/scheduler/weburl"
)

// The ways in which seeds span an area.
const (
	Prefix = "prefix"
	Host   = "host"
	Domain = "domain"
	Any    = "any"
)

// Area is the part of the web that the seeds span. It only grows, is safe for
// concurrent use, and keeps hashes alone: some 30 bytes for a seed.
type Area struct {
	mode    string
	seed    maphash.Seed // secret, so that no URL can be made to pass for a seed
	mu      sync.RWMutex
	spans   map[uint64]struct{}
	origins map[uint64]struct{} // that the user named
}

// NewArea returns an area with no seeds.
func NewArea(mode string) *Area {
	return &Area{mode: mode, seed: maphash.MakeSeed(), spans: map[uint64]struct{}{}, origins: map[uint64]struct{}{}}
}

// Mode is the way in which this area's seeds span it.
func (a *Area) Mode() string { return a.mode }

func (a *Area) hash(s string) uint64 { return maphash.String(a.seed, s) }

func (a *Area) site(u weburl.URL) uint64 {
	if a.mode == Domain {
		return a.hash(weburl.Domain(u.Host()))
	}
	return a.hash(siteOf(u))
}

// AddSeed adds a URL that the user gave. With bare, it may also be fetched by http.
func (a *Area) AddSeed(u weburl.URL, bare bool) {
	a.Widen(u)
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, origin := range Origins(u, bare) {
		a.origins[a.hash(origin)] = struct{}{}
	}
	if admin := adminArea(u); admin != "" {
		a.origins[a.hash(siteOf(u)+"/"+admin)] = struct{}{}
	}
}

// Origins are those that the user names by giving a seed.
func Origins(seed weburl.URL, bare bool) []string {
	// Falling back must not send the user's secrets over the open network in the clear.
	if bare && isLocal(seed.Host()) {
		return []string{seed.Origin(), WithHTTP(seed).Origin()}
	}
	return []string{seed.Origin()}
}

func adminArea(u weburl.URL) string { return action.Visitor{SignedIn: true}.AdminArea(u) }

// Opens reports whether a URL lies in no administration area, or in one where the user gave a seed.
func (a *Area) Opens(u weburl.URL) bool {
	admin := adminArea(u)
	return admin == "" || a.named(siteOf(u)+"/"+admin)
}

func isLocal(host string) bool {
	ip, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return host == "localhost" || err == nil && (ip.IsLoopback() || ip.IsPrivate())
}

// WithHTTP is an https URL with its scheme changed to http.
func WithHTTP(u weburl.URL) weburl.URL {
	plain, err := weburl.Parse("http" + strings.TrimPrefix(string(u), u.Scheme()))
	if err != nil {
		return u
	}
	return plain
}

// Widen adds the folder in which a URL lies, without counting it as named by the user.
func (a *Area) Widen(u weburl.URL) {
	folder := Folder(u)
	if a.Contains(folder) {
		return
	}
	span := a.site(u)
	if a.mode == Prefix {
		span ^= a.hash(strings.TrimSuffix(folder.Path(), "/"))
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.spans[span] = struct{}{}
}

// Contains reports whether a URL lies in the area. The folder /docs/ holds /docs too.
func (a *Area) Contains(u weburl.URL) bool {
	if a.mode == Any {
		return true
	}
	site := a.site(u)
	a.mu.RLock()
	defer a.mu.RUnlock()
	if a.mode != Prefix {
		_, found := a.spans[site]
		return found
	}
	path := u.Path()
	for i := range len(path) + 1 {
		if i == len(path) || path[i] == '/' {
			if _, found := a.spans[site^a.hash(path[:i])]; found {
				return true
			}
		}
	}
	return false
}

// Named reports whether the user gave a seed with this URL's origin.
func (a *Area) Named(u weburl.URL) bool { return a.named(u.Origin()) }

// NamedSite is Named for http and https, with or without www.
func (a *Area) NamedSite(u weburl.URL) bool {
	site := siteOf(u)
	return slices.ContainsFunc([]string{"https://", "https://www.", "http://", "http://www."}, func(start string) bool { return a.named(start + site) })
}

// NamedAddress reports whether the user gave a seed with this host and port.
func (a *Area) NamedAddress(host string, port int) bool {
	withPort := host + ":" + strconv.Itoa(port)
	return a.named("http://"+withPort) || a.named("https://"+withPort) ||
		port == 80 && a.named("http://"+host) || port == 443 && a.named("https://"+host)
}

func (a *Area) named(origin string) bool {
	a.mu.RLock()
	defer a.mu.RUnlock()
	_, found := a.origins[a.hash(origin)]
	return found
}
