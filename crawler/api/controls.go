// Package api is what a program can ask of a group, and a client that asks it: plain
// request and row types, which are also the JSON of the HTTP API and of --json. Any
// member answers for the whole group. The package links no part of a node.
package api

import (
	"context"
	"io"
	"time"

	"crawler/crawler/config"
)

// Controls is what can be asked of a running group. A node has them, and so has a Client.
// A method that takes a request type is served as POST /api/ and its name in lower case.
type Controls interface {
	Source
	Searcher
	// Opened tells the query log that a user opened a result.
	Opened(context.Context, OpenedRequest) (None, error)
	Status(context.Context, StatusRequest) (Status, error)
	// Addresses are those of the members that are up.
	Addresses(context.Context, None) ([]string, error)
	// Add takes a seed file, and Block a blocklist, in any of the forms that users write.
	Add(context.Context, io.Reader) (ListSummary, error)
	Block(context.Context, io.Reader) (ListSummary, error)
	// AddWith is Add for seeds that have credentials of their own.
	AddWith(context.Context, io.Reader, config.Credentials) (ListSummary, error)
	// Unseed removes seeds, with the part of the scope that only they span.
	Unseed(context.Context, UnseedRequest) (Unseeded, error)
	Set(context.Context, SetRequest) (None, error)
	Pause(context.Context, None) (None, error)
	Resume(context.Context, None) (None, error)
	// Wait returns when the crawl is done.
	Wait(context.Context, None) (None, error)
	Recrawl(context.Context, SweepRequest) (None, error)
	Delete(context.Context, SweepRequest) (Swept, error)
	// Leave returns when the member is gone and its folder may be deleted.
	Leave(context.Context, MemberRequest) (None, error)
	Stop(context.Context, MemberRequest) (None, error)
	Remove(context.Context, MemberRequest) (None, error)
	Recover(context.Context, None) (None, error)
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
	Filter Filter `json:"filter"`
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

// maxBadLines is how many bad lines of a file are reported one by one.
const maxBadLines = 100

// ListSummary says what a file of seeds or a blocklist held.
type ListSummary struct {
	Entries      int       `json:"entries"`
	Bad          int       `json:"bad"`
	BadLines     []BadLine `json:"bad_lines,omitempty"` // the first of them
	*SeedSummary           // nil for a blocklist, or with no entries
}

// BadLine is a line that was left out.
type BadLine struct {
	Line  int    `json:"line"`
	Error string `json:"error"`
}

// Note counts a bad line.
func (s *ListSummary) Note(line int, err error) {
	s.Bad++
	if s.Bad <= maxBadLines {
		s.BadLines = append(s.BadLines, BadLine{line, err.Error()})
	}
}
