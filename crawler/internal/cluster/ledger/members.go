package ledger

import (
	"fmt"
	"slices"

	"crawler/crawler/api"
	"crawler/gcs"
)

const maxHistory = 50

func (s *State) enter(v gcs.View) {
	old, before := s.View, s.Members
	s.View, s.Members = v, map[gcs.NodeID]Standing{}
	for _, m := range s.Seated() {
		standing, known := before[m.ID]
		switch {
		case standing.Boot != m.Boot:
			standing = (Standing{Boot: m.Boot})
			if known {
				s.Table.Restarted(m.ID)
			}
		case v.Has(m.ID):
			standing.WrittenOff = false
		}
		s.Members[m.ID] = standing
	}
	if events := describe(old, v, before); len(events) > 0 {
		s.History = append(slices.Clip(s.History[max(0, len(s.History)+1-maxHistory):]), api.ViewChange{View: v.ID, Events: events})
	}
	for _, was := range old.Members {
		if m, _ := v.Find(was.ID); !v.Has(was.ID) || m.Boot != was.Boot {
			s.Departure = v.ID
		}
	}
	s.reconcile()
	if old.Incarnation != v.Incarnation && len(before) > 0 {
		s.startOver() // the other side may have gone on after this one last heard from it
	}
}

func (s *State) date(d *Dating) {
	s.History = slices.Clone(s.History)
	for i, change := range s.History {
		if change.At.IsZero() && d.First <= change.View && change.View <= d.Last {
			s.History[i].At = d.At
		}
	}
}

// reconcile follows a change in the members, their standing or the number of copies.
func (s *State) reconcile() {
	s.Generation++
	allQuiet := true
	for id, m := range s.Members {
		allQuiet = allQuiet && (!m.Stopping || m.Quiet || !s.View.Has(id))
	}
	for id, m := range s.Members {
		if m.Quiet && allQuiet {
			m.Out = true
			s.Members[id] = m
		}
	}
	if s.Table.Reconcile(s.Nodes(), s.Settings.Replicas) {
		s.startOver()
	}
}

// startOver finds the links again that may have been lost with a slot.
func (s *State) startOver() {
	s.relink()
	s.restartQuota()
}

func (s *State) relink() {
	s.Rules++
	s.newWork()
}

func (s *State) newWork() {
	s.Generation++
	s.Done = false
}

func (s *State) change(id gcs.NodeID, edit func(*Standing)) {
	if m, seated := s.Members[id]; seated {
		edit(&m)
		s.Members[id] = m
	}
}

func describe(old, v gcs.View, before map[gcs.NodeID]Standing) (events []string) {
	if old.Incarnation != v.Incarnation && len(old.Members) > 0 {
		events = append(events, "the group was recovered")
	}
	for _, m := range slices.Concat(v.Members, v.Absent) {
		switch was, known := old.Find(m.ID); {
		case !known:
			events = append(events, m.Name+" joined")
		case m.State == gcs.Up && was.Boot != m.Boot:
			events = append(events, m.Name+" restarted")
		case m.State == was.State, m.State == gcs.Stopped && before[m.ID].Leaving:
		case m.State == gcs.Up:
			events = append(events, m.Name+" is back")
		case m.State == gcs.Stopped:
			events = append(events, m.Name+" stopped")
		default:
			events = append(events, m.Name+" is down: "+m.Reason)
		}
	}
	for _, m := range slices.Concat(old.Members, old.Absent) {
		if _, seated := v.Find(m.ID); seated {
			continue
		}
		if before[m.ID].Leaving {
			events = append(events, m.Name+" left")
		} else {
			events = append(events, m.Name+" was removed")
		}
	}
	if old.Version != v.Version && len(before) > 0 {
		events = append(events, fmt.Sprint("the group is now at version ", v.Version))
	}
	if len(v.Members) > 0 && (len(old.Members) == 0 || old.Coordinator() != v.Coordinator()) {
		events = append(events, v.Members[0].Name+" coordinates")
	}
	return events
}
