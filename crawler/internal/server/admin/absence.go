package admin

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"crawler/crawler/api"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/gcs"
)

const unreachable = "unreachable"

// absences has a note for each member that is away, which says whether pages are safe and what to do.
func absences(state *ledger.State, readings map[gcs.NodeID]reading, short int) []string {
	away := func(id gcs.NodeID) bool {
		_, reached := readings[id]
		return !reached
	}
	notes := []string{}
	for _, m := range state.Seated() {
		standing := state.Members[m.ID]
		// Under --until-done all members stop at the end, which is no news.
		if !away(m.ID) || standing.Leaving && state.Table.Held(m.ID) == 0 || state.Done && (standing.Stopping || m.State == gcs.Stopped) {
			continue
		}
		what, remedy := "is down ("+m.Reason+")", fmt.Sprintf("get it going again, or if it is gone for good run `crawler remove %s`", m.Name)
		switch m.State {
		case gcs.Up:
			what, remedy = "does not answer", "see whether it runs and can be reached"
		case gcs.Stopped:
			what, remedy = "is stopped", "`crawler start` in its folder resumes it"
		}
		notes = append(notes, fmt.Sprintf("%s %s; %s; %s", m.Name, what, safety(state, m.ID, away, short), remedy))
	}
	return notes
}

func safety(state *ledger.State, id gcs.NodeID, away func(gcs.NodeID) bool, short int) string {
	only := 0
	for i := range state.Table {
		e := &state.Table[i]
		if e.InSync(id) && away(e.Owner) && !slices.ContainsFunc(e.Backups, func(id gcs.NodeID) bool { return !away(id) }) {
			only++
		}
	}
	switch {
	case only > 0:
		return fmt.Sprintf("%d of its slots have no copy on a node that answers, so keep its folder", only)
	case short > 0:
		return fmt.Sprintf("its pages are safe on other nodes, but %s short of copies", english.Plural(short, "slot is", "slots are"))
	}
	return "its pages are safe on other nodes"
}

// uncounted counts the slots whose owner gave no figures.
func uncounted(state *ledger.State, works func(gcs.NodeID) bool) (slots int) {
	for i := range state.Table {
		if !works(state.Table[i].Owner) {
			slots++
		}
	}
	return slots
}

// wholeRates drops the seconds that lack a member's share. Each member remembers only its own, and takes them along when it goes.
func wholeRates(state *ledger.State, s *api.Status) []int64 {
	if slices.ContainsFunc(s.Members, func(m api.Member) bool { return m.State == unreachable }) {
		return nil
	}
	i := slices.IndexFunc(state.History, func(change api.ViewChange) bool { return change.View >= state.Departure })
	if state.Departure == 0 || i < 0 {
		return s.Rates
	}
	at := state.History[i].At
	if at.IsZero() && i+1 < len(state.History) { // the next one is no earlier
		at = state.History[i+1].At
	}
	if at.IsZero() {
		return nil
	}
	known := min(max(int(s.At.Sub(at).Seconds()), 0), len(s.Rates))
	return s.Rates[len(s.Rates)-known:]
}
