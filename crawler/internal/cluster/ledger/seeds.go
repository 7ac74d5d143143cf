package ledger

import (
	"crawler/crawler/config"
	"crawler/gcs/bulk"
	"crawler/scheduler/weburl"
)

// SeedList is the seeds of one `start` or `add`.
type SeedList struct {
	All bulk.Hash
	// Spans has just enough of them to span the same scope, and so is quick to load.
	Spans bulk.Hash
	// Spanning counts the seeds in Spans, and First has the first few, for users to see.
	Spanning int          `json:",omitempty"`
	First    []weburl.URL `json:",omitempty"`

	// Own has the credentials of a list that does not take those among the settings. The list
	// with which the crawl was started takes those, and a later one does if it says Shared.
	Own    *config.Credentials `json:",omitempty"`
	Shared bool                `json:",omitempty"`
}

// CredentialsOf returns the credentials that were given with a list of seeds.
func (s *State) CredentialsOf(list int) config.Credentials {
	switch l := s.Seeds[list]; {
	case l.Own != nil:
		return *l.Own
	case l.Shared || list == 0:
		return s.Settings.Credentials()
	}
	return config.Credentials{}
}
