package trap

import (
	"strings"

	"github.com/zeebo/xxh3"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Page is a fetched page whose links are to be given their trails.
type Page struct {
	storage.Link
	Body []byte
	Year int // the present one
	Past Past

	host, target, domain string
	depth                int // in path segments
	date                 dated
	token                tokened
	hasDate, hasToken    bool

	// What the links have shown.
	fruitful    bool // one leads to something new that is no leaf of a calendar
	loops       bool // one goes deeper by nothing but segments that the path has already
	deeper      uint64
	keepsToken  bool
	tokens      []string // other than its own
	subdomains  []string
	farCalendar []int // places among the links
}

// Past is what the page's slot has recorded.
type Past interface {
	// FirstLike is the first page of the host that had this likeness, or "".
	FirstLike(host string, likeness storage.Digest) weburl.URL
	// KnownBefore reports whether a URL was known before this referrer linked to it.
	KnownBefore(u, referrer weburl.URL) bool
}

func (p *Page) read() {
	p.host, p.target, p.depth = p.URL.Host(), p.URL.Target(), strings.Count(p.URL.Path(), "/")
	p.date, p.hasDate = dateIn(p.target)
	p.token, p.hasToken = tokenIn(p.target)
}

// step finds the kind and family of the step to the link at a place.
func (p *Page) step(to weburl.URL, place int) storage.Trail {
	if host := to.Host(); host != p.host {
		if !p.sibling(host) {
			return storage.Trail{}
		}
		p.subdomains = append(p.subdomains, host)
		return storage.Trail{Kind: subdomain}
	}
	target := to.Target()
	var d dated
	hasDate := false
	if p.hasDate {
		d, hasDate = dateIn(target)
	}
	if d.date == p.date.date { // 11/11 is no loop
		p.noteLoop(to.Path())
	}
	kind := unlike
	if at, only := changedNumber(p.target, target); only {
		kind = numberStep(p.target, target, at)
	} else if grows(p.URL, to) {
		kind = growth
	}
	if p.hasToken || p.Trail.Kind == session {
		t, found := p.token.in(target)
		// A long number may as well be a date or a time.
		if found && t.value != p.token.value && (!isNumber(t.value) || t.named || kind != calendar && !hasDate) {
			p.tokens = append(p.tokens, t.value)
			return t.step()
		}
		p.keepsToken = p.keepsToken || found
	}
	if p.hasDate {
		paging := kind == nextID || kind == nextNumber && d.date == p.date.date
		if hasDate && !paging && (p.date.leafsTo(&d) || d.future(p.Year)) {
			if d.far(p.Year) {
				p.farCalendar = append(p.farCalendar, place)
			}
			return p.within(calendar, firstSegment(to.Path()))
		}
		p.fruitful = p.fruitful || (!hasDate || d.numbered()) && !p.Past.KnownBefore(to, p.URL)
	}
	if rules[kind].weight == 0 {
		return storage.Trail{Kind: kind}
	}
	return p.within(kind, firstSegment(to.Path()))
}

// within is a step in the page's own family if that is of the kind, or else in a named one.
func (p *Page) within(kind uint8, name string) storage.Trail {
	if p.Trail.Kind == kind {
		return storage.Trail{Kind: kind, Mark: p.Trail.Mark}
	}
	return storage.Trail{Kind: kind, Mark: uint32(xxh3.HashStringSeed(name, uint64(kind)))}
}

func (t *tokened) step() storage.Trail {
	if t.named {
		return storage.Trail{Kind: session, Mark: t.family()}
	}
	return storage.Trail{Kind: token, Mark: t.family()}
}

// firstSegment is the start of a path, short of any number.
func firstSegment(path string) string {
	if end := strings.IndexAny(path[1:], "/"+digits); end >= 0 {
		return path[:1+end]
	}
	return path
}

func (p *Page) sibling(host string) bool {
	if p.domain == "" {
		p.domain = weburl.Domain(p.host)
	}
	under, found := strings.CutSuffix(host, p.domain)
	return found && strings.HasSuffix(under, ".")
}

// grows reports whether a link adds to the page's query or last segment.
func grows(from, to weburl.URL) bool {
	a, b := from.Target(), to.Target()
	switch query := from.Query(); {
	case len(b) <= len(a):
		return false
	case query != "":
		if from.Path() == to.Path() {
			return strings.Count(b, "&") > strings.Count(a, "&") || strings.Contains(to.Query(), query)
		}
		// Another view of a thing takes its parameters along, as a repository's diff does those of the commit.
		// That is growth only if they end up within a value, or one of them comes again.
		before, added, found := strings.Cut(to.Query(), query)
		name, _, _ := strings.Cut(query, "=")
		return found && (before != "" && !strings.HasSuffix(before, "&") || strings.Contains("&"+before+added, "&"+name+"="))
	}
	return strings.HasPrefix(b, a) && !strings.HasSuffix(a, "/") && !strings.ContainsAny(b[len(a):], "/?")
}

// noteLoop looks for the mark of a relative link on a server that answers every path.
func (p *Page) noteLoop(path string) {
	if depth := strings.Count(path, "/"); depth <= p.depth || depth > maxSegments {
		return
	}
	own := p.URL.Path()
	folder := own[:strings.LastIndexByte(own, '/')]
	p.deeper += xxh3.HashString(strings.TrimPrefix(path, folder))
	for segment := range strings.SplitSeq(path[:strings.LastIndexByte(path, '/')], "/") {
		if p.loops || segment != "" && !strings.Contains(own+"/", "/"+segment+"/") {
			return
		}
	}
	p.loops = repeated(strings.Split(path, "/"), func(string) int { return 1 }) != ""
}

// Redirected is the trail of a redirect, which goes on that of its source unless it brings a new session ID.
func Redirected(from *storage.Link, to weburl.URL) storage.Trail {
	own, had := tokenIn(from.URL.Target())
	if t, found := own.in(to.Target()); had && found && t.value != own.value && t.family() == own.family() {
		return storage.Trail{Kind: session, Streak: from.Trail.Streak, Mark: t.family()}
	}
	return from.Trail
}
