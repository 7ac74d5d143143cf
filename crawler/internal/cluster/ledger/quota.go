package ledger

import (
	"slices"

	"crawler/gcs"
	"crawler/scheduler/weburl"
)

// unreported is the allowance of a slot whose pages have not been counted in this round.
const unreported = -1

// Quota shares --max-pages out among the slots. Nothing is granted until every
// slot has reported, and never more than is left, so the limit holds exactly.
type Quota struct {
	Rounds  uint64
	Granted []int64 // by slot; nil with no limit
}

// Round is the present round, or 0 with no limit.
func (q *Quota) Round() uint64 {
	if q.Granted == nil {
		return 0
	}
	return q.Rounds
}

func (s *State) restartQuota() {
	s.Quota = Quota{Rounds: s.Quota.Rounds + 1}
	if s.Settings.MaxPages > 0 {
		s.Quota.Granted = slices.Repeat([]int64{unreported}, weburl.Slots)
	}
}

// PagesLeft is how many pages are not yet granted. It is not known until all slots have reported.
func (s *State) PagesLeft() (left int64, known bool) {
	left = s.Settings.MaxPages
	for _, granted := range s.Quota.Granted {
		if granted == unreported {
			return 0, false
		}
		left -= granted
	}
	return max(0, left), true
}

func (s *State) grant(from gcs.NodeID, w *QuotaRequests) {
	if w.Round != s.Quota.Round() || w.Round == 0 {
		return
	}
	s.Generation++
	granted := slices.Clone(s.Quota.Granted)
	s.Quota.Granted = granted
	var hungry []weburl.Slot
	for _, request := range w.Slots {
		slot := request.Slot % weburl.Slots
		switch e := &s.Table[slot]; {
		case e.Owner != from || e.Epoch != request.Epoch:
		case request.More && granted[slot] != unreported:
			hungry = append(hungry, slot)
		default:
			granted[slot] = request.Used
		}
	}
	left, _ := s.PagesLeft()
	for _, slot := range hungry {
		// Portions grow with use, and shrink toward the end so that no slow host sits on the last pages.
		portion := min(left, max(1, min(max(16, granted[slot]/4), left/int64(4*max(len(hungry), 4)))))
		granted[slot] += portion
		left -= portion
	}
}
