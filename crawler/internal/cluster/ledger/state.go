// Package ledger is the group's agreed control state: the slot table, the crawl
// settings, and the commands that users give. It is a deterministic function of
// the views and messages that gcs delivers, so it is the same on every member.
package ledger

import (
	"slices"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/gcs"
	"crawler/gcs/bulk"
	"crawler/scheduler/placement"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// State is one revision of the ledger. It is never changed once published.
type State struct {
	Revision uint64 // rises with every message and view
	// Generation rises with whatever may make work or move it. A "done" of an older one is void.
	Generation uint64
	View       gcs.View `json:"-"`
	Members    map[gcs.NodeID]Standing
	Table      placement.Table
	History    []api.ViewChange // the latest views, oldest first
	// Departure is the last view that lacks a run of a member which the one before had.
	Departure uint64 `json:",omitempty"`

	Settings config.Settings
	// Rules rises when stored pages must give out their links again.
	Rules     uint64
	Seeds     []SeedList   // lists, in the order given
	Reseeds   uint64       `json:",omitempty"` // counts the times that seeds were removed
	Emptied   bool         `json:",omitempty"` // all pages were deleted, and no seed has been added since
	Widened   []weburl.URL // the folders that seeds have added to the scope by their answers
	Redirects []bulk.Hash  // lists of earlier Widened
	Blocklist bulk.Hash
	Quota     Quota
	Sweep     Sweep
	RetryDue  Retry `json:",omitempty"` // waits for the present sweep

	Paused bool
	Full   bool // the group holds --max-disk
	Done   bool
	// Outcomes are those of all URLs when the crawl was last done, so that all members end with the same words.
	Outcomes storage.Outcomes `json:",omitempty"`
	// Completions counts the times that the crawl was done with no slot moving.
	Completions uint64 `json:"Settlements"`
}

// Standing is what a member is about, beyond being up or not.
type Standing struct {
	Boot       uint64
	Leaving    bool `json:",omitempty"`
	WrittenOff bool `json:",omitempty"` // away for so long that its slots are copied anew
	// A clean stop has three steps. Nodes that stop together reach the last together,
	// so that each is still there to receive the others' last records.
	Stopping bool `json:",omitempty"` // starts no request
	Quiet    bool `json:",omitempty"` // all that it wrote is committed
	Out      bool `json:",omitempty"` // may exit
}

// Sweep is a command to go through all URLs. One is carried out at a time.
type Sweep struct {
	Number   uint64
	Finished bool
	Delete   bool       // the pages that Filter picks; otherwise revisit them
	Before   time.Time  // only what was visited before this, in the group's time
	Filter   api.Filter `json:",omitzero"`
	Retry    Retry      `json:",omitempty"` // picks the URLs, in place of Before and Filter
	// Unseeds makes URLs stop acting as seeds, and does nothing else.
	Unseeds bool         `json:",omitempty"`
	URLs    []weburl.URL `json:",omitempty"`
}

// Empties reports whether the sweep deletes every page.
func (s *Sweep) Empties() bool { return s.Delete && s.Filter.Empty() }

// Nodes describes the members to package placement.
func (s *State) Nodes() placement.Nodes {
	nodes := make(placement.Nodes, len(s.Members))
	leaving := false
	for id, m := range s.Members {
		leaving = leaving || m.Leaving && s.View.Has(id)
	}
	for id, m := range s.Members {
		up := s.View.Has(id) && !m.Out
		// A leave cannot wait for copies on a node that is away.
		nodes[id] = placement.Node{Up: up, Stopping: m.Stopping, Homes: !m.Leaving && (up || !m.WrittenOff && !leaving)}
	}
	return nodes
}

// Knows reports whether the state has caught up with this run of a node. Until
// then it is history, on which the node must not act.
func (s *State) Knows(self gcs.Member) bool { return s.Members[self.ID].Boot == self.Boot }

// Moving counts the slots that are being copied or handed over.
func (s *State) Moving() (n int) {
	nodes := s.Nodes()
	for i := range s.Table {
		if s.Table[i].Moving(nodes) {
			n++
		}
	}
	return n
}

// DoneAndCopied reports whether the crawl is done and all copies are in sync.
func (s *State) DoneAndCopied() bool { return s.Done && s.Moving() == 0 }

// Halted reports whether no page is to be fetched for now.
func (s *State) Halted() bool { return s.Paused || s.Full }

// Name is a member's name.
func (s *State) Name(id gcs.NodeID) string {
	m, _ := s.View.Find(id)
	return m.Name
}

// Seated lists the members, up or not.
func (s *State) Seated() []gcs.Member { return slices.Concat(s.View.Members, s.View.Absent) }

// Stayers counts the members, other than the given one, that are up and mean to stay.
func (s *State) Stayers(except gcs.NodeID) (n int) {
	for _, m := range s.View.Members {
		if standing := s.Members[m.ID]; m.ID != except && !standing.Leaving && !standing.Stopping {
			n++
		}
	}
	return n
}
