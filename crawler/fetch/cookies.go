package fetch

import (
	"math"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/net/publicsuffix"

	"crawler/scheduler/weburl"
)

const (
	maxCookie      = 4096 // RFC 6265, 6.1
	siteCookieSize = 64 << 10
	allCookieSize  = 32 << 20

	// Estimates of what the maps and records take besides the text.
	cookieOverhead = 512
	siteOverhead   = 1024
)

// cookies keeps a jar for each site, that is each registrable domain. A jar
// alone grows without bound, so the oldest cookies of a full site are dropped,
// and the sites unused for longest when all are full.
type cookies struct {
	given map[string][]cookie // the user's, by site; every new jar starts with them

	mu    sync.Mutex
	sites *simplelru.LRU[string, *site]
	size  int
}

// cookie is a cookie with the URL that set it.
type cookie struct {
	*http.Cookie
	from *url.URL
	size int
}

type site struct {
	jar  *cookiejar.Jar
	set  []cookie // by servers, oldest first
	size int
}

func newCookies(file string) (*cookies, error) {
	given, err := parseCookiesFile(file)
	sites, _ := simplelru.NewLRU[string, *site](math.MaxInt, nil) // fails only for a size below 1
	return &cookies{given: given, sites: sites}, err
}

// header returns the value of the Cookie header for u, or "".
func (c *cookies) header(u weburl.URL) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sites.Len() == 0 && len(c.given) == 0 {
		return ""
	}
	name := weburl.Domain(u.Host())
	if !c.sites.Contains(name) && c.given[name] == nil {
		return ""
	}
	var pairs []string
	for _, k := range c.site(name).jar.Cookies(jarURL(u)) {
		if k.Quoted {
			k.Value = `"` + k.Value + `"`
		}
		pairs = append(pairs, k.Name+"="+k.Value)
	}
	return strings.Join(pairs, "; ")
}

// keep stores the Set-Cookie lines of an answer from u, and reports whether any
// was a cookie.
func (c *cookies) keep(u weburl.URL, lines []string) (kept bool) {
	if len(lines) == 0 {
		return false
	}
	u = weburl.URL(strings.Clone(string(u))) // it may be part of something larger
	c.mu.Lock()
	defer c.mu.Unlock()
	s, from := c.site(weburl.Domain(u.Host())), jarURL(u)
	c.size -= s.size
	for _, line := range lines {
		if parsed, err := http.ParseSetCookie(line); err == nil && len(line) <= maxCookie {
			s.add(cookie{parsed, from, len(line) + len(u) + cookieOverhead})
			kept = true
		}
	}
	c.size += s.size
	c.trim()
	return kept
}

// site returns the site of that name, new if need be.
func (c *cookies) site(name string) *site {
	s, ok := c.sites.Get(name)
	if !ok {
		jar, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // never fails
		s = &site{jar: jar, size: siteOverhead}
		for _, k := range c.given[name] {
			jar.SetCookies(k.from, []*http.Cookie{k.Cookie})
		}
		c.sites.Add(strings.Clone(name), s)
		c.size += s.size
		c.trim()
	}
	return s
}

func (c *cookies) trim() {
	for c.size > allCookieSize {
		_, oldest, _ := c.sites.RemoveOldest()
		c.size -= oldest.size
	}
}

func (s *site) add(k cookie) {
	if !strings.HasPrefix(k.Path, "/") { // the default of RFC 6265, 5.1.4
		k.Path = k.from.Path[:max(strings.LastIndexByte(k.from.Path, '/'), 1)]
	}
	if i := slices.IndexFunc(s.set, k.replaces); i >= 0 {
		s.forget(i)
	}
	s.set, s.size = append(s.set, k), s.size+k.size
	s.jar.SetCookies(k.from, []*http.Cookie{k.Cookie})
	for s.size > siteCookieSize {
		oldest := s.set[0]
		oldest.MaxAge = -1
		s.jar.SetCookies(oldest.from, []*http.Cookie{oldest.Cookie})
		s.forget(0)
	}
}

func (s *site) forget(i int) {
	s.size -= s.set[i].size
	s.set = slices.Delete(s.set, i, i+1)
}

// replaces reports whether a jar puts k in the place of other. A jar refuses a
// Domain that does not cover the sender, so the senders must agree as well.
func (k cookie) replaces(other cookie) bool {
	return k.Name == other.Name && k.Path == other.Path && k.Domain == other.Domain && k.from.Host == other.from.Host
}

// jarURL is as much of u as a jar looks at.
func jarURL(u weburl.URL) *url.URL {
	return &url.URL{Scheme: u.Scheme(), Host: u.Host(), Path: u.Path()}
}
