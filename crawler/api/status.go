package api

import "time"

// The states of a crawl.
const (
	Crawling = "crawling"
	Paused   = "paused"
	Done     = "done"
	Waiting  = "waiting" // for seeds, for a majority, or for a node that has slots
)

// Status is the state of the group.
type Status struct {
	State        string `json:"state"`
	Running      bool   `json:"running"` // false if read from the folders of stopped nodes
	Group        string `json:"group"`
	Node         string `json:"node"` // the member that answered
	View         uint64 `json:"view"`
	GroupVersion int    `json:"group_version"` // the highest that all members know
	Counts
	Unrendered      int64             `json:"unrendered"` // stored pages that wait for the browser
	Tally           Tally             `json:"tally"`
	Bytes           int64             `json:"bytes"` // of one copy
	Rate            float64           `json:"rate"`  // answers a second
	UnderReplicated int               `json:"under_replicated"`
	Moving          int               `json:"moving"`
	Unavailable     int               `json:"unavailable"` // slots whose owner is away; the counts lack them
	Uncounted       int               `json:"uncounted"`   // those, and the slots whose owner did not answer; if there are any, the counts are partial
	Notes           []string          `json:"notes"`       // what is wrong, and what to do
	Members         []Member          `json:"members"`
	Scope           string            `json:"scope"`
	Settings        map[string]string `json:"settings"`

	// The rest is given only when detail is asked for.
	At      time.Time        `json:"at,omitzero"`
	Causes  map[string]int64 `json:"causes,omitempty"`
	Rates   []int64          `json:"rates,omitempty"`  // answers in each second up to At, as far back as all members' are known
	Owners  []int            `json:"owners,omitempty"` // by slot, an index into Members
	History []ViewChange     `json:"history,omitempty"`
}

// Member is the state of one node.
type Member struct {
	Name         string  `json:"name"`
	Address      string  `json:"address"`
	Dashboard    string  `json:"dashboard,omitempty"` // its URL, with no key
	Version      string  `json:"version"`
	GroupVersion int     `json:"group_version"` // the highest that it knows
	ClockSkew    float64 `json:"clock_skew"`    // seconds by which its clock is ahead of most members'
	State        string  `json:"state"`         // up, leaving, stopping, unreachable, stopped or down
	Reason       string  `json:"reason,omitempty"`
	Coordinator  bool    `json:"coordinator"`
	Voter        bool    `json:"voter"`
	Slots        int     `json:"slots"`  // that it owns
	Copies       int     `json:"copies"` // slots of which it has an in-sync copy
	Counts
	Bytes     int64   `json:"bytes"` // of all its copies
	DiskFree  int64   `json:"disk_free"`
	Rate      float64 `json:"rate"`
	CPU       float64 `json:"cpu"` // cores
	Open      int     `json:"open"`
	Fetched   int64   `json:"fetched"`    // answers since it started
	Received  int64   `json:"received"`   // their bytes
	LinksSent int64   `json:"links_sent"` // to other nodes
	LinkBytes int64   `json:"link_bytes"`
}

// Counts are the numbers of URLs in each state.
type Counts struct {
	Pages   int64 `json:"pages"`
	Queued  int64 `json:"queued"`
	Failed  int64 `json:"failed"`
	Skipped int64 `json:"skipped"`
}

// Tally says what has come of the URLs that are no longer queued. Its maps count them by cause.
type Tally struct {
	OK        int64            `json:"ok"` // pages that answered with 2xx
	Redirects int64            `json:"redirects"`
	Errors    map[string]int64 `json:"errors"` // answers with 4xx or 5xx
	Flawed    map[string]int64 `json:"flawed"` // among the others, such as pages that are cut short
	Failed    map[string]int64 `json:"failed"`
	Skipped   map[string]int64 `json:"skipped"`
	// Reached says that a seed has led to a 2xx answer, even if that is not kept as a page.
	Reached bool `json:"reached"`
}

// ViewChange says how a view differs from the one before.
type ViewChange struct {
	View   uint64    `json:"view"`
	At     time.Time `json:"at,omitzero"` // zero for a moment, and for a change that no coordinator saw
	Events []string  `json:"events"`
}
