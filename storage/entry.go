package storage

import (
	"time"

	"crawler/scheduler/weburl"
	"crawler/storage/codec"
)

// State is what has become of a URL.
type State uint8

// The states of a URL. Their numbers are part of the storage format.
const (
	Unknown State = iota
	Queued
	Stored
	Failed
	Skipped
)

var stateNames = [...]string{"unknown", "queued", "stored", "failed", "skipped"}

func (s State) String() string { return stateNames[s] }

// Flags say how a URL was reached and what is due for it.
type Flags uint32

// The flags. Their numbers are part of the storage format.
const (
	AsPage     Flags = 1 << iota // linked as a page, within the scope
	AsAsset                      // needed to show a page
	AsSitemap                    // named as a sitemap
	AsSeed                       // a seed, or where one redirects
	Bare                         // a seed typed with no scheme: http is tried if https fails
	CookieSet                    // a redirect on the way here set a cookie
	Redirects                    // its stored answer is a redirect
	Auxiliary                    // its stored answer is of another Kind than a page
	Stale                        // its stored answer must give out its links again
	Redirected                   // its referrer redirects to it
	NoFollow                     // only pages that say nofollow link to it
	Acts                         // the markup of every link to it says that it changes something
	Listed                       // named by a seed that is a sitemap or feed, and so in scope wherever on its site it lies
	Narrow                       // a seed's redirect led here, and spans only what is under it
	Needed                       // a page in the browser has asked for it, so it goes first, and no limit on pages or types holds it back
	Unrendered                   // its stored answer waits for the browser
	flagsEnd   = 1 << iota

	// Roles are the flags that add up when a URL is reached in several ways.
	Roles = AsPage | AsAsset | AsSitemap | AsSeed | Listed | Needed
	// Warnings are the flags that one link without them takes away.
	Warnings = NoFollow | Acts
)

// Link is a URL and the way by which it was reached.
type Link struct {
	URL, Referrer weburl.URL
	Flags         Flags
	Depth         int // links from the nearest seed
	Hops          int // redirects, assets and sitemaps followed since the last page
	Trail         Trail
}

// Trail is the chain of like pages that led to a link, as package trap sees it. Most links have none.
type Trail struct {
	Kind   uint8
	Mark   uint32 // names the family of URLs
	Streak int    // grows while the pages bring nothing new
}

// OnlySitemap reports whether the URL was named as a sitemap, and reached in no other way.
func (l *Link) OnlySitemap() bool { return l.Flags&Roles&^Listed == AsSitemap }

// Entry is all that is known about a URL.
type Entry struct {
	Link
	State         State
	Rank          uint32 // in its host's queue, the least goes first
	Mentions      int    // how often it was found again while queued, roughly
	Tries         int
	Cause, Detail string // why it failed or was skipped; Cause is one of a few words
	Page          Seq    // the record with its latest body, or 0
	VisitedAt     time.Time

	order uint64 // breaks ties in the queue; local to this copy
}

// IsPage reports whether the URL counts among the stored pages.
func (e *Entry) IsPage() bool { return e.Page != 0 && e.Flags&Auxiliary == 0 }

// Position is where a queued entry stands in its host's queue.
func (e *Entry) Position() QueuePosition { return QueuePosition{e.Rank, e.order} }

func (l *Link) encode(w *codec.Writer, previous *Link) {
	w.After(string(previous.URL), string(l.URL))
	referrerLike := previous.Referrer
	if referrerLike == "" {
		referrerLike = l.URL
	}
	w.After(string(referrerLike), string(l.Referrer))
	w.Uint(uint64(l.Flags))
	w.Int(l.Depth)
	w.Int(l.Hops)
	w.Uint(uint64(l.Trail.Kind))
	if l.Trail.Kind != 0 {
		w.Uint(uint64(l.Trail.Mark))
		w.Int(l.Trail.Streak)
	}
}

func (l *Link) decode(r *codec.Reader, previous *Link) {
	l.URL = weburl.URL(r.After(string(previous.URL)))
	referrerLike := previous.Referrer
	if referrerLike == "" {
		referrerLike = l.URL
	}
	l.Referrer = weburl.URL(r.After(string(referrerLike)))
	l.Flags = Flags(r.Below(flagsEnd))
	l.Depth, l.Hops = r.Int(), r.Int()
	if kind := uint8(r.Uint()); kind != 0 {
		l.Trail = Trail{kind, uint32(r.Uint()), r.Int()}
	}
}

// WriteLinks encodes links as they stand in records and travel between nodes.
func WriteLinks(w *codec.Writer, links []Link) {
	w.Int(len(links))
	previous := &Link{}
	for i := range links {
		links[i].encode(w, previous)
		previous = &links[i]
	}
}

// ReadLinks undoes WriteLinks.
func ReadLinks(r *codec.Reader) []Link {
	links := make([]Link, r.Count())
	previous := &Link{}
	for i := range links {
		links[i].decode(r, previous)
		previous = &links[i]
	}
	return links
}

func (e *Entry) encode(w *codec.Writer, previous *Link) {
	e.Link.encode(w, previous)
	w.Uint(uint64(e.State))
	w.Uint(uint64(e.Rank))
	w.Int(e.Mentions)
	w.Int(e.Tries)
	w.String(e.Cause)
	w.String(e.Detail)
	w.Uint(uint64(e.Page))
	w.Time(e.VisitedAt)
}

func (e *Entry) decode(r *codec.Reader, previous *Link) {
	e.Link.decode(r, previous)
	e.State = State(r.Below(len(stateNames)))
	e.Rank, e.Mentions, e.Tries = uint32(r.Uint()), r.Int(), r.Int()
	e.Cause, e.Detail = r.String(), r.String()
	e.Page, e.VisitedAt = Seq(r.Uint()), r.Time()
}
