package ledger

import "crawler/crawler/config"

// Retry says which URLs get another try, since a setting that was in their way has changed.
type Retry uint8

// The kinds of retry. Each includes those before it.
const (
	RetryFailures Retry = iota + 1 // what has failed or was refused
	RetryLogin                     // also what may have led to a login page
)

// SetCommand is the command that changes settings, and tries again what the old ones may have kept from the crawl.
func (s *State) SetCommand(changes config.Changes) Command {
	o := Command{Set: changes}
	next, _ := s.Settings.With(changes) // changes that are not valid have no effect
	switch effects := s.Settings.EffectsOf(next); {
	case effects.Login:
		o.Retry = RetryLogin
	case effects.Failures:
		o.Retry = RetryFailures
	}
	return o
}

// retry begins the sweep for a retry that is due, unless it has to wait for another sweep.
func (s *State) retry(proposed Retry) {
	if len(s.Seeds) > 0 {
		s.RetryDue = max(s.RetryDue, proposed)
	}
	if s.RetryDue != 0 && s.Sweep.Finished {
		s.Sweep, s.RetryDue = Sweep{Number: s.Sweep.Number + 1, Retry: s.RetryDue}, 0
		s.newWork()
	}
}
