package admin

import (
	"strings"

	"crawler/crawler/api"
	"crawler/scheduler"
	"crawler/storage"
)

// TallyOf sums up outcomes.
func TallyOf(outcomes storage.Outcomes) api.Tally {
	t := api.Tally{Errors: map[string]int64{}, Flawed: map[string]int64{}, Failed: map[string]int64{}, Skipped: map[string]int64{}}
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
			addStored(&t, o, n)
		}
	}
	return t
}

func addStored(t *api.Tally, o storage.Outcome, n int64) {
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
