package api

import (
	"fmt"
	"time"

	"crawler/scheduler/weburl"
)

// Listed is a stored response.
type Listed struct {
	URL         weburl.URL `json:"url"`
	Status      int        `json:"status"`
	ContentType string     `json:"content_type"`
	Size        int        `json:"size"`
	FetchedAt   time.Time  `json:"fetched_at"`
	Depth       int        `json:"depth"`
	CheckedAt   time.Time  `json:"checked_at,omitzero"` // of the last revisit that found no change
	ChangedAt   time.Time  `json:"changed_at,omitzero"` // since when it has had this content, if only its markup is new
	Unchanged   bool       `json:"unchanged,omitempty"` // in a history, this is such a revisit
	Truncated   string     `json:"truncated,omitempty"`
	NoIndex     bool       `json:"noindex,omitempty"`
	Insecure    bool       `json:"insecure,omitempty"`
	DuplicateOf weburl.URL `json:"duplicate_of,omitempty"`
	// Only a List has these.
	Location weburl.URL `json:"location,omitempty"` // where it redirects
	Referrer weburl.URL `json:"referrer,omitempty"` // the page that led the crawl to it
}

// Shown is a page in detail.
type Shown struct {
	Listed
	Facts
	Unreadable  string      `json:"unreadable,omitempty"` // why a PDF gave no text, or only some
	TextCut     bool        `json:"text_cut,omitempty"`   // the facts are those of the page's start
	Referrer    weburl.URL  `json:"referrer,omitempty"`
	Location    string      `json:"location,omitempty"`
	RedirectsTo weburl.URL  `json:"redirects_to,omitempty"` // Location, as the crawl has resolved it
	Protocol    string      `json:"protocol"`
	Address     string      `json:"address,omitempty"`
	Stored      int         `json:"stored_size"`
	Slot        weburl.Slot `json:"slot"`
	KeptOn      []string    `json:"kept_on"` // the owner first
}

// Facts is what a page says about itself, and what it holds.
type Facts struct {
	Canonical   weburl.URL   `json:"canonical"` // the address that the page gives as its own, if it gives one
	Title       string       `json:"title"`
	Description string       `json:"description"`
	Language    string       `json:"language"`
	Author      string       `json:"author"`
	Modified    string       `json:"modified"` // RFC 3339
	Keywords    []string     `json:"keywords"`
	Summary     string       `json:"summary"` // the start of the text
	Text        string       `json:"text"`    // the main content, a line for each block
	Links       []weburl.URL `json:"links"`   // each once, in the page's order
}

// Difference is how the text of a page changed.
type Difference struct {
	URL  weburl.URL `json:"url"`
	From time.Time  `json:"from,omitzero"` // when the older version was fetched; zero if none is kept
	To   time.Time  `json:"to"`
	Diff string     `json:"diff"` // in the unified format
	// Outside says that the main text is the same, and Diff is of the title, the other text and the links.
	Outside bool `json:"outside,omitempty"`
}

// URLState is what has become of a URL, and why.
type URLState struct {
	URL       weburl.URL `json:"url"`
	State     string     `json:"state"` // stored, queued, failed, skipped or unknown
	Cause     string     `json:"cause,omitempty"`
	Reason    string     `json:"reason"`
	Referrer  weburl.URL `json:"referrer"`
	Depth     int        `json:"depth"`
	VisitedAt time.Time  `json:"visited_at,omitzero"`
}

// Host is a host's counts and pace.
type Host struct {
	Host string `json:"host"`
	Counts
	Delay    float64   `json:"delay"`   // seconds between requests
	Backoff  float64   `json:"backoff"` // the part of that which is owed to failures, 429 or 503
	NextAt   time.Time `json:"next_at,omitzero"`
	Failures int       `json:"failures"` // in a row
	Cause    string    `json:"cause,omitempty"`
}

// Match is a page in which a search found something.
type Match struct {
	URL   weburl.URL `json:"url"`
	Count int        `json:"count"`
	Lines []Line     `json:"lines,omitempty"`
}

// Line is a line that matches.
type Line struct {
	Number int `json:"line"` // from 1
	// Text is valid UTF-8 with no control characters. A long line is cut around its first match.
	Text string `json:"text"`
}

func (l Line) String() string { return fmt.Sprintf("%d:%s", l.Number, l.Text) }

// Audit is what a check found in one copy of a slot.
type Audit struct {
	Records int    `json:"records"`
	Healed  int    `json:"healed"`
	Damaged int    `json:"damaged"` // and not healed
	Sum     uint64 `json:"sum"`     // equal for copies with the same records
}

// Checked is the verdict on a slot's copies.
type Checked struct {
	Slot      weburl.Slot      `json:"slot"`
	Copies    map[string]Audit `json:"copies"`              // by member
	Refetched int              `json:"refetched,omitempty"` // pages that no copy had whole, and that are queued again
}

// Agree reports whether the sound copies have the same records.
func (c *Checked) Agree() bool {
	sums := map[uint64]bool{}
	for _, audit := range c.Copies {
		if audit.Damaged == 0 {
			sums[audit.Sum] = true
		}
	}
	return len(sums) <= 1
}
