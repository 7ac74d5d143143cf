package api

import "crawler/scheduler/weburl"

// maxNamedSeeds is how many seeds of each kind a summary names.
const maxNamedSeeds = 100

// SeedSummary says what became of the entries of a seed file.
type SeedSummary struct {
	Added int `json:"added"`
	// Known counts those that were seeds already, or that the file repeats. One that had failed or was deleted is tried again.
	Known     int          `json:"known"`
	KnownURLs []weburl.URL `json:"known_urls,omitempty"` // the first of them
	// Refused counts those that the present settings keep from being fetched.
	Refused     int        `json:"refused"`
	RefusedURLs []URLState `json:"refused_urls,omitempty"` // the first of them
}

// NoteKnown counts a seed that is not new.
func (s *SeedSummary) NoteKnown(u weburl.URL) {
	s.Known++
	if s.Known <= maxNamedSeeds {
		s.KnownURLs = append(s.KnownURLs, u)
	}
}

// NoteRefused counts a seed that is skipped.
func (s *SeedSummary) NoteRefused(state URLState) {
	s.Refused++
	if s.Refused <= maxNamedSeeds {
		s.RefusedURLs = append(s.RefusedURLs, state)
	}
}

// UnseedRequest names seeds, as a user types them.
type UnseedRequest struct {
	URLs []string `json:"urls"`
}

// Unseeded says which seeds were removed.
type Unseeded struct {
	Removed []weburl.URL `json:"removed"`
}
