// Package api is how commands, the dashboard and scripts talk to a node: the
// JSON types, the server and the client. Any member answers for the whole group.
package api

import (
	"time"

	"crawler/crawler/config"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/pages/filter"
	"crawler/storage"
)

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
	storage.Counts
	Tally           Tally             `json:"tally"`
	Bytes           int64             `json:"bytes"` // of one copy
	Rate            float64           `json:"rate"`  // answers a second
	UnderReplicated int               `json:"under_replicated"`
	Moving          int               `json:"moving"`
	Unavailable     int               `json:"unavailable"` // slots whose owner is away; the counts lack them
	Notes           []string          `json:"notes"`       // what is wrong, and what to do
	Members         []Member          `json:"members"`
	Scope           string            `json:"scope"`
	Settings        map[string]string `json:"settings"`

	// The rest is given only when detail is asked for.
	Causes  map[string]int64    `json:"causes,omitempty"`
	Rates   []int64             `json:"rates,omitempty"`  // answers in each of the last seconds, oldest first
	Owners  []int               `json:"owners,omitempty"` // by slot, an index into Members
	History []ledger.ViewChange `json:"history,omitempty"`
}

// Member is the state of one node.
type Member struct {
	Name         string  `json:"name"`
	Address      string  `json:"address"`
	Version      string  `json:"version"`
	GroupVersion int     `json:"group_version"` // the highest that it knows
	ClockSkew    float64 `json:"clock_skew"`    // seconds by which its clock is ahead of most members'
	State        string  `json:"state"`         // up, leaving, stopping, unreachable, stopped or down
	Reason       string  `json:"reason,omitempty"`
	Coordinator  bool    `json:"coordinator"`
	Voter        bool    `json:"voter"`
	Slots        int     `json:"slots"`  // that it owns
	Copies       int     `json:"copies"` // slots of which it has an in-sync copy
	storage.Counts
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

// StatusRequest asks for the status.
type StatusRequest struct {
	Detail bool `json:"detail"`
}

// SetRequest changes settings, named as their flags.
type SetRequest struct {
	Changes config.Changes `json:"changes"`
}

// MemberRequest names a member. For leave and stop, no name means the node that is asked.
type MemberRequest struct {
	Name  string `json:"name"`
	Force bool   `json:"force"` // remove: even if it has the only copy of some slots
	All   bool   `json:"all"`   // stop: every member
}

// SweepRequest picks what to recrawl or delete.
type SweepRequest struct {
	Filter filter.Filter `json:"filter"`
	// OlderThan, for a recrawl, spares what was visited more recently. It is in nanoseconds.
	OlderThan time.Duration `json:"older_than"`
	// All must be set to delete with an empty filter.
	All bool `json:"all"`
}

// Swept says how many pages a deletion removed.
type Swept struct {
	Deleted int64 `json:"deleted"`
}

// None is the empty request or answer.
type None struct{}
