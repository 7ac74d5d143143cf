package storage

import "fmt"

// Outcome is how the work on a URL ended.
type Outcome struct {
	State State
	Flags Flags // only AsSeed, Redirects and Auxiliary
	Cause string
}

// Outcomes counts URLs by their outcome. Queued ones have none.
type Outcomes map[Outcome]int64

// count adds an entry to the counts, or with sign -1 takes it away.
func (o *Outcomes) count(e *Entry, sign int64) {
	if e.State == Unknown || e.State == Queued {
		return
	}
	if *o == nil {
		*o = Outcomes{}
	}
	outcome := Outcome{e.State, e.Flags & (AsSeed | Redirects | Auxiliary), e.Cause}
	if n := (*o)[outcome] + sign; n == 0 {
		delete(*o, outcome)
	} else {
		(*o)[outcome] = n
	}
}

// Add adds other to o.
func (o Outcomes) Add(other Outcomes) {
	for outcome, n := range other {
		o[outcome] += n
	}
}

// Causes counts the URLs that have a cause, by that alone.
func (o Outcomes) Causes() map[string]int64 {
	causes := map[string]int64{}
	for outcome, n := range o {
		if outcome.Cause != "" {
			causes[outcome.Cause] += n
		}
	}
	return causes
}

const outcomeForm = "%d %d %q"

// MarshalText lets an outcome be a key in JSON.
func (o Outcome) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, outcomeForm, o.State, o.Flags, o.Cause), nil
}

// UnmarshalText undoes MarshalText.
func (o *Outcome) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), outcomeForm, &o.State, &o.Flags, &o.Cause)
	return err
}
