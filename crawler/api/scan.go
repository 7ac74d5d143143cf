package api

import (
	"maps"
	"time"

	"crawler/scheduler/weburl"
)

// Kind is what a scan yields.
type Kind string

// The kinds of scan, and what a row's data is.
const (
	List    Kind = "list"    // a Listed as JSON
	History Kind = "history" // a Listed as JSON, for each version and revisit of URL
	Get     Kind = "get"     // the storage.Page of URL as JSON, less a large body
	Body    Kind = "body"    // the next of the stored bytes of the response Seq of URL
	Show    Kind = "show"    // a Shown as JSON
	Diff    Kind = "diff"    // a Difference as JSON
	Why     Kind = "why"     // a URLState as JSON
	Errors  Kind = "errors"  // a URLState as JSON
	Seeds   Kind = "seeds"   // a URLState as JSON
	Links   Kind = "links"   // a Link as JSON
	Probes  Kind = "probes"  // a Probed as JSON, whose key is the place of its Probe in the request
	Hosts   Kind = "hosts"   // a Host as JSON
	Export  Kind = "export"  // the page in the export's format, framed for the command that writes it
	Grep    Kind = "grep"    // a Match as JSON
	Follow  Kind = "follow"  // a Listed as JSON, or with Export the page in that format; it never ends
	CatchUp Kind = "catchup" // a storage.Page as JSON, for what Follow would yield by now; it ends
	Check   Kind = "check"   // a Checked as JSON
)

// ScanRequest describes a scan.
type ScanRequest struct {
	Kind   Kind
	Filter Filter `json:",omitzero"`
	// URLs are spellings of one URL, all on one host; the first that is known is meant.
	URLs   []weburl.URL   `json:",omitempty"`
	At     time.Time      `json:",omitzero"`  // Get, Show, Diff: the version as of then
	From   time.Time      `json:",omitzero"`  // Diff: the older version is the one as of then
	Seq    uint64         `json:",omitempty"` // Body: the response
	Causes []string       `json:",omitempty"` // Errors, Links: only these; "all" adds the skips that the user chose
	Export *ExportOptions `json:",omitempty"`
	Grep   *GrepOptions   `json:",omitempty"`
	Links  *LinkOptions   `json:",omitempty"`
	Probes []Probe        `json:",omitempty"`
	// FromStart makes Follow and CatchUp begin with the pages that are stored already.
	FromStart bool `json:",omitempty"`
	// EveryVersion makes Follow yield the versions too of which only the markup is new.
	EveryVersion bool `json:",omitempty"`
	// Partial accepts an answer that lacks slots, or is out of date.
	Partial bool `json:",omitempty"`
	// SkipDamaged makes a page that cannot be read a Damaged row. Otherwise it ends the scan with an error.
	SkipDamaged bool `json:",omitempty"`
	// After has, by slot, the key of the last row that the caller has.
	After map[weburl.Slot]string `json:",omitempty"`
	// Done is the slots of which the caller has all rows.
	Done weburl.SlotSet `json:",omitzero"`
}

// Clone returns a request that Pass can move on while r stays where it is.
func (r ScanRequest) Clone() ScanRequest {
	r.After = maps.Clone(r.After)
	return r
}

// Pass makes the request ask only for what comes after a row.
func (r *ScanRequest) Pass(row Row) {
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

// Slots are those that are still to be read for the request.
func (r *ScanRequest) Slots() weburl.SlotSet {
	filter, _ := r.Filter.Normal() // the node reports a wrong one
	slots := weburl.AllSlots()
	switch {
	case r.Kind == Probes:
		slots = weburl.SlotSet{}
		for _, p := range r.Probes {
			slots.Add(p.URL.Slot())
		}
	case len(r.URLs) > 0:
		slots = weburl.Only(r.URLs[0].Slot())
	case filter.Prefix != "":
		slots = weburl.Only(weburl.URL(filter.Prefix).Slot())
	case filter.Host != "":
		slots = weburl.Only(weburl.SlotOf(filter.HostName()))
	}
	for slot := range r.Done.All() {
		slots.Remove(slot)
	}
	return slots
}

// ExportOptions say what to write. A renderer and its sink must be given the same.
type ExportOptions struct {
	Format     string   `json:"format"`
	Select     []string `json:"select,omitempty"`      // more fields for jsonl, each "name=CSS"
	Markdown   bool     `json:"markdown,omitempty"`    // jsonl has that field too
	Keep       []string `json:"keep,omitempty"`        // CSS selectors of the main content
	Drop       []string `json:"drop,omitempty"`        // CSS selectors of what is no part of it
	Unique     string   `json:"unique,omitempty"`      // "content" or "body": by what a page is left out as a repeat
	MaxDecoded int      `json:"max_decoded,omitempty"` // bytes of a body, if its page's size is less; zero means 256 MiB
	Software   string   `json:"software,omitempty"`    // named in warcinfo records
}

// GrepOptions say what to look for. Either Pattern or Fixed must be set.
type GrepOptions struct {
	Pattern    string   `json:"pattern,omitempty"` // a regular expression in Go's syntax
	Fixed      []string `json:"fixed,omitempty"`   // empty strings are ignored
	IgnoreCase bool     `json:"ignore_case,omitempty"`
	Raw        bool     `json:"raw,omitempty"` // search the decoded bytes, not the visible text
	CountOnly  bool     `json:"count_only,omitempty"`
}
