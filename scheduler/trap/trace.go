package trap

import (
	"bytes"
	"slices"
	"strings"

	"crawler/storage"
)

// numbersOnTrust is how many numbered pages in a row pass without a look at their words.
const numbersOnTrust = 16

// Finding is what a page adds to its slot's records.
type Finding struct {
	Likeness storage.Digest // if no page had it before
	Tally    int            // the change for the family of the page's own trail
}

// Trace gives each page link its trail.
func (p *Page) Trace(links []storage.Link) Finding {
	p.read()
	for i := range links {
		if l := &links[i]; l.Flags&storage.AsPage != 0 {
			l.Trail = p.step(l.URL, i)
		}
	}
	// A server that hands out sessions puts one new ID in all the links of a page.
	tokens := len(p.tokens)
	p.tokens = slices.Compact(p.tokens)
	oneSession := tokens > 1 && len(p.tokens) == 1 && !p.keepsToken
	finding, barren := p.examine()
	looping := p.loops || p.Trail.Kind == loop && barren
	streak := 0
	if barren {
		streak = p.Trail.Streak + 1
	}
	onward := p.toSubdomains()
	for i := range links {
		t := &links[i].Trail
		if links[i].Flags&storage.AsPage == 0 {
			continue
		}
		if looping && links[i].URL.Host() == p.host && strings.Count(links[i].URL.Path(), "/") >= p.depth {
			*t = p.intoLoop()
		}
		switch t.Kind {
		case unlike:
			if p.Trail.Kind == subdomain && links[i].URL.Host() == p.host {
				*t = p.Trail // the link to the next subdomain may be a page further on
			}
		case subdomain:
			*t = onward
		case growth:
			t.Streak = 1
			if p.Trail.Kind == growth {
				t.Streak += p.Trail.Streak
			}
		case token:
			t.Streak = streak
			if oneSession {
				t.Kind = session
			} else if isNumber(p.token.value) { // with no other sign, a number names a thing
				t.Kind, t.Mark = nextNumber, 0
			}
		case calendar, loop:
			t.Streak = streak
		default:
			if t.Kind == p.Trail.Kind || p.hasDate {
				t.Streak = streak
			}
		}
	}
	if barren && finding.Likeness == (storage.Digest{}) {
		for _, i := range p.farCalendar {
			links[i].Trail.Streak += rules[calendar].maxStreak / 4
		}
	}
	return finding
}

// examine reports whether the page brought nothing new, if its trail gives cause to ask.
func (p *Page) examine() (f Finding, barren bool) {
	kind, family := p.Trail.Kind, p.Trail.Mark
	rule := ruleOf(p.Trail)
	weight := rule.weight
	var w wording
	switch {
	case kind == loop && p.deeper == 0:
		return f, false
	case kind == loop, p.loops:
		if kind == loop && family == numberedFolders {
			weight = 1
		}
		kind, family = loop, 0
	case kind == calendar, kind != unlike && kind != subdomain && p.hasDate && len(p.tokens) == 0:
		kind, family = calendar, 0
		w.ignore(calendarWords...)
		if p.Trail.Kind == calendar && p.date.year != 0 && p.date.year <= p.Year {
			weight = budget / pastLeaves
		}
	case kind == session, kind == token:
		w.numbers = kind == token
		w.ignore(p.tokens...)
		w.ignore(p.token.value)
		// A page that shows the ID that ends its URL is probably about it.
		if kind == token && p.token.last() && bytes.Contains(p.Body, []byte(p.token.value)) {
			weight = 1
		}
	case kind == growth:
		if words := wordsOf(p.target); len(words) > 0 {
			w.ignore(words...)
			w.stem = words[len(words)-1]
		}
	case kind != nextNumber && kind != nextID:
		return f, false
	case p.Trail.Streak < numbersOnTrust:
		return f, true
	}
	sum := p.deeper
	if kind != loop {
		sum = w.sum(p.Body)
	}
	like := likeness(kind, family, sum)
	if first := p.Past.FirstLike(p.host, like); first == "" || first == p.URL {
		f.Likeness = like
	}
	// No words make up for a date that is years ahead.
	barren = f.Likeness == storage.Digest{} && !p.fruitful || kind == calendar && p.date.future(p.Year)
	f.Tally = weight
	if !barren {
		f.Tally = -rule.credit
	}
	return f, barren
}

// A host has two families of loops, as numbered folders often repeat honestly, in a tree of IDs.
const namedFolders, numberedFolders = 1, 2

func (p *Page) intoLoop() storage.Trail {
	path := p.URL.Path()
	folder := path[:strings.LastIndexByte(path, '/')]
	if isNumber(folder[strings.LastIndexByte(folder, '/')+1:]) {
		return storage.Trail{Kind: loop, Mark: numberedFolders}
	}
	return storage.Trail{Kind: loop, Mark: namedFolders}
}

// toSubdomains is the trail of the page's links to other hosts of its domain. Those
// lie in other slots, so the trail itself carries the likeness of the page, and as
// its streak the number of hosts that such pages must have led to by now.
func (p *Page) toSubdomains() storage.Trail {
	if len(p.subdomains) == 0 {
		return storage.Trail{}
	}
	slices.Sort(p.subdomains)
	hosts := slices.Compact(p.subdomains)
	var w wording
	for _, host := range append(hosts, p.host) {
		w.ignore(strings.Split(host, ".")...)
	}
	limit := rules[subdomain].maxStreak
	t := storage.Trail{Kind: subdomain, Streak: min(len(hosts), limit-1), Mark: uint32(w.sum(p.Body))}
	if p.Trail.Kind == subdomain && p.Trail.Mark == t.Mark {
		t.Streak = min(t.Streak*p.Trail.Streak+1, limit)
	}
	return t
}
