package api

import (
	"strings"

	"crawler/scheduler"
	"crawler/storage"
)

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

// TallyOf sums up outcomes.
func TallyOf(outcomes storage.Outcomes) Tally {
	t := Tally{Errors: map[string]int64{}, Flawed: map[string]int64{}, Failed: map[string]int64{}, Skipped: map[string]int64{}}
	for o, n := range outcomes {
		seed := o.Flags&storage.AsSeed != 0
		switch {
		case o.State == storage.Failed:
			t.Failed[o.Cause] += n
		case o.State == storage.Skipped:
			t.Skipped[o.Cause] += n
			t.Reached = t.Reached || seed && o.Cause == scheduler.CauseUnwantedType
		case strings.HasPrefix(o.Cause, "http-"):
			t.Errors[o.Cause] += n
		default:
			t.addStored(o, n)
		}
	}
	return t
}

func (t *Tally) addStored(o storage.Outcome, n int64) {
	if o.Cause != "" {
		t.Flawed[o.Cause] += n
	}
	switch {
	case o.Flags&storage.Redirects != 0:
		t.Redirects += n
	case o.Flags&storage.Auxiliary == 0:
		t.OK += n
		t.Reached = true
	case o.Flags&storage.AsSeed != 0:
		t.Reached = true
	}
}
