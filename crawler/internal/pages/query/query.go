// Package query reads the stored crawl: lists, pages, reasons, exports.
//
// Every read is a scan of slots that runs where they are kept, and yields rows.
// Each row has a key from which its slot's scan can go on. So when a node dies
// or a slot moves half-way, another copy takes over, and each row comes once.
// No row shows what is not committed, none holds a large body, and no scan passes
// over a damaged page without saying so.
package query

import (
	"maps"
	"strings"
	"time"

	"crawler/crawler/internal/content/seeds"
	"crawler/crawler/internal/pages/export"
	"crawler/crawler/internal/pages/filter"
	"crawler/crawler/internal/pages/grep"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Kind is what a scan yields.
type Kind string

// The kinds of scan, and what a row's data is.
const (
	List    Kind = "list"    // a Listed as JSON
	History Kind = "history" // a Listed as JSON, for each version and revisit of URL
	Get     Kind = "get"     // the storage.Page of URL as JSON; Stored gives its body
	Body    Kind = "body"    // the next of the stored bytes of the response Seq of URL
	Show    Kind = "show"    // a Shown as JSON
	Why     Kind = "why"     // a Fate as JSON
	Errors  Kind = "errors"  // a Fate as JSON
	Hosts   Kind = "hosts"   // a Host as JSON
	Export  Kind = "export"  // the body's storage.Digest, and a row for an export.Sink
	Grep    Kind = "grep"    // a Match as JSON
	Follow  Kind = "follow"  // a Listed as JSON, or with Export a row for export.WriteRow; it never ends
	CatchUp Kind = "catchup" // a storage.Page as JSON, for what Follow would yield by now; it ends
	Check   Kind = "check"   // a Checked as JSON
)

// Request describes a scan.
type Request struct {
	Kind   Kind
	Filter filter.Filter `json:",omitzero"`
	// URLs are spellings of one URL, all on one host; the first that is known is meant.
	URLs   []weburl.URL    `json:",omitempty"`
	At     time.Time       `json:",omitzero"`  // Get: the version as of then
	Seq    storage.Seq     `json:",omitempty"` // Body: the response
	Causes []string        `json:",omitempty"` // Errors: only these; "all" adds the skips that the user chose
	Export *export.Options `json:",omitempty"`
	Grep   *grep.Options   `json:",omitempty"`
	// FromStart makes Follow and CatchUp begin with the pages that are stored already.
	FromStart bool `json:",omitempty"`
	// Partial accepts an answer that lacks slots, or is out of date.
	Partial bool `json:",omitempty"`
	// SkipDamaged makes a page that cannot be read a Damaged row. Otherwise it ends the scan with an error.
	SkipDamaged bool `json:",omitempty"`
	// After has, by slot, the key of the last row that the caller has.
	After map[weburl.Slot]string `json:",omitempty"`
	// Done is the slots of which the caller has all rows.
	Done storage.SlotSet `json:",omitzero"`
}

// Clone returns a request that Pass can move on while r stays where it is.
func (r Request) Clone() Request {
	r.After = maps.Clone(r.After)
	return r
}

// Pass makes the request ask only for what comes after a row.
func (r *Request) Pass(row Row) {
	if row.End {
		r.Done.Add(row.Slot)
		delete(r.After, row.Slot)
		return
	}
	if r.After == nil {
		r.After = map[weburl.Slot]string{}
	}
	r.After[row.Slot] = row.Key
}

// Again returns the request for the present form of one row of an export.
func (r Request) Again(row Row) Request {
	r.URLs, r.After, r.Done = []weburl.URL{weburl.URL(strings.TrimPrefix(row.Key, auxiliaryKey))}, nil, storage.SlotSet{}
	return r
}

// Spellings are the URLs that a user may mean by what they typed.
func Spellings(typed string) ([]weburl.URL, error) {
	seed, err := seeds.Parse(typed)
	if err != nil {
		return nil, err
	}
	if seed.Bare {
		return []weburl.URL{seed.URL, scope.WithHTTP(seed.URL)}, nil
	}
	return []weburl.URL{seed.URL}, nil
}

// Slots are those that are still to be read for the request.
func (r *Request) Slots() storage.SlotSet {
	normal, _ := r.Filter.Normal() // Validate reports a wrong one
	slots := normal.Slots()
	if len(r.URLs) > 0 {
		slots = storage.Only(r.URLs[0].Slot())
	}
	for slot := range r.Done.All() {
		slots.Remove(slot)
	}
	return slots
}
