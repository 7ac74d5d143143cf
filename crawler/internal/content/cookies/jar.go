// Package cookies keeps cookies as a browser does, by RFC 6265 section 5. A cookie goes
// back only to the hosts that its domain covers, and the user's own are never evicted.
package cookies

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"crawler/scheduler/weburl"
)

const (
	siteCookieSize = 64 << 10
	allCookieSize  = 32 << 20

	// Estimates of what the maps and records take besides the text.
	cookieOverhead = 256
	siteOverhead   = 512
)

// Jar keeps cookies for each site, that is each registrable domain. The oldest
// cookies of a full site are dropped, and the sites unused for longest when all
// are full. It is a cache: callers save what each host has set, and bring it along with each call.
type Jar struct {
	given map[string][]cookie // the user's, by site; every site starts with them

	mu    sync.Mutex
	sites *simplelru.LRU[string, *site]
	size  int
}

type site struct {
	// cookies is in the order of creation. An expired one stays if it is in the
	// place of one of the user's, so that the deletion is saved.
	cookies []cookie
	given   uint64            // a hash of the user's cookies
	clock   uint64            // rises with each change
	changed map[string]uint64 // the clock when the cookies that a host has set last changed
	size    int
}

// NewJar returns a jar with the cookies of a file in Netscape format, or says which line is wrong.
func NewJar(file string) (*Jar, error) {
	given, err := parseCookiesFile(file)
	sites, _ := simplelru.NewLRU[string, *site](math.MaxInt, nil) // fails only for a size below 1
	return &Jar{given: given, sites: sites}, err
}

// Header returns the value of the Cookie header for u, or "", and whether a cookie of the user's is in it.
func (j *Jar) Header(u weburl.URL, saved []byte) (header string, users bool) {
	var sent []cookie
	j.with(u, len(saved) > 0, func(s *site) {
		s.restore(u.Host(), saved)
		now := time.Now()
		for _, k := range s.cookies {
			if !k.expired(now) && k.goesTo(u) {
				sent = append(sent, k)
			}
		}
	})
	slices.SortStableFunc(sent, func(a, b cookie) int { return cmp.Compare(len(b.path), len(a.path)) })
	pairs := make([]string, len(sent))
	for i, k := range sent {
		pairs[i], users = k.name+"="+k.value, users || k.users
	}
	return strings.Join(pairs, "; "), users
}

// Change is what an answer did to a jar.
type Change struct {
	Set          bool     // it had a valid Set-Cookie line
	DeletedUsers []string // the names of the user's cookies that it deleted or emptied
	Saved        []byte   // if not nil, to be saved in the place of the host's earlier cookies
}

// Keep stores the Set-Cookie lines of an answer from u.
func (j *Jar) Keep(u weburl.URL, saved []byte, lines []string) (change Change) {
	j.with(u, len(lines) > 0, func(s *site) {
		host, now := u.Host(), time.Now()
		s.restore(host, saved) // the site may have been dropped meanwhile
		alive := func(k cookie) bool { return k.users && k.value != "" && !k.expired(now) }
		var before []cookie
		if len(lines) > 0 {
			before = slices.Clone(s.cookies)
		}
		for _, line := range lines {
			if k, ok := parseSetCookie(line, u, now); ok {
				s.set(k, now)
				change.Set = true
			}
		}
		for _, k := range before {
			if alive(k) && !alive(s.cookies[slices.IndexFunc(s.cookies, k.replaces)]) {
				change.DeletedUsers = append(change.DeletedUsers, k.name)
			}
		}
		if s.changed[host] > savedClock(saved) {
			change.Saved = s.save(host)
		}
	})
	return change
}

// with calls use with the site of u, unless that has no cookies and create is false.
func (j *Jar) with(u weburl.URL, create bool, use func(*site)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !create && j.sites.Len() == 0 && len(j.given) == 0 {
		return
	}
	name := weburl.Domain(u.Host())
	s, known := j.sites.Get(name)
	if !known {
		given := j.given[name]
		if !create && given == nil {
			return
		}
		s = &site{cookies: slices.Clone(given), given: hashCookies(given), changed: map[string]uint64{}}
		j.sites.Add(strings.Clone(name), s)
	}
	use(s)
	size := siteOverhead + s.setSize() + len(s.changed)*cookieOverhead
	j.size, s.size = j.size+size-s.size, size
	for j.size > allCookieSize {
		_, oldest, _ := j.sites.RemoveOldest()
		j.size -= oldest.size
	}
}

// set takes a cookie from an answer.
func (s *site) set(k cookie, now time.Time) {
	// The time puts the change after those that another node made while it had the host.
	s.clock = max(s.clock+1, uint64(now.UnixMilli()))
	if i := slices.IndexFunc(s.cookies, k.replaces); i >= 0 {
		old := s.cookies[i]
		k.setAt, k.users = old.setAt, old.users
		if k == old {
			return
		}
		if old.setBy != "" {
			s.changed[old.setBy] = s.clock
		}
	} else if k.expired(now) {
		return
	}
	k.setAt, s.changed[k.setBy] = s.clock, s.clock
	s.put(k)
	s.cookies = slices.DeleteFunc(s.cookies, func(k cookie) bool { return !k.users && k.expired(now) })
	s.makeRoom(k.setBy)
}

// put gives k its place, unless a later cookie has that.
func (s *site) put(k cookie) {
	i := slices.IndexFunc(s.cookies, k.replaces)
	if i < 0 {
		s.cookies = append(s.cookies, k)
	} else if old := s.cookies[i]; old.setAt <= k.setAt {
		k.users = old.users
		s.cookies[i] = k
	}
}

// makeRoom drops the oldest cookies of a full site, but none of the user's. Those
// of other hosts go first, since their next requests restore them.
func (s *site) makeRoom(host string) {
	for s.setSize() > siteCookieSize {
		i := slices.IndexFunc(s.cookies, func(k cookie) bool { return !k.users && k.setBy != host })
		if i >= 0 {
			delete(s.changed, s.cookies[i].setBy)
		} else {
			i = slices.IndexFunc(s.cookies, func(k cookie) bool { return !k.users })
		}
		s.cookies = slices.Delete(s.cookies, i, i+1)
	}
}

// setSize is the memory of the cookies that are not the user's.
func (s *site) setSize() (size int) {
	for i := range s.cookies {
		if k := &s.cookies[i]; !k.users {
			size += len(k.name) + len(k.value) + len(k.domain) + len(k.path) + cookieOverhead
		}
	}
	return size
}
