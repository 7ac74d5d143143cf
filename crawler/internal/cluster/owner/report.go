package owner

import (
	"crawler/crawler/internal/cluster/maintenance"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Question says what a report is to hold beyond the totals.
type Question struct{ Outcomes, Loads bool }

// Report is the state of the slots that a node owns.
type Report struct {
	Generation uint64
	Owned      int
	storage.Counts
	Unrendered int64 // pages that wait for the browser
	OwnedBytes int64
	HeldBytes  int64 // on its disk, for all its copies and their indexes
	// LeavingBytes is what of those is deleted or dropped, and about to be erased.
	LeavingBytes int64
	// Idle says that no slot has anything to fetch, send, commit or otherwise do.
	Idle bool
	// Written changes with every record, so two equal reports show that nothing happened between them.
	Written uint64
	// Swept says that every slot has committed its part of the present sweep.
	Swept    bool
	Outcomes storage.Outcomes     `json:",omitempty"`
	Loads    map[weburl.Slot]Load `json:",omitempty"`
}

// Load is what a slot holds and still has to fetch.
type Load struct{ Bytes, Queued int64 }

// Report describes the owned slots.
func (o *Owner) Report(q Question) Report {
	state := o.applied.Load()
	if state == nil {
		return Report{}
	}
	r := Report{Generation: state.Generation, Idle: o.Ruled(state.Revision), Swept: true, Outcomes: storage.Outcomes{}, Loads: map[weburl.Slot]Load{}}
	for slot := range weburl.AllSlots().All() {
		e := &state.Table[slot]
		if e.Owner != o.Self.ID {
			continue
		}
		// The frontier is asked first: work that it finishes meanwhile shows in the summary.
		fetching, open := false, false
		if r.Idle {
			fetching, open = o.Frontier.Fetching(slot, e.Epoch)
		}
		summary := o.Store.Summary(slot)
		committed := o.Store.Marks(slot).Committed
		r.Owned++
		r.Add(summary.Counts)
		r.Unrendered += summary.Unrendered
		r.OwnedBytes += summary.Bytes
		r.Written += uint64(summary.Head)
		r.Idle = r.Idle && open && (!fetching && summary.Unrendered == 0 || state.Full) && summary.LinkBatches == 0 && committed >= summary.Head && !maintenance.Pending(&summary, state)
		r.Swept = r.Swept && summary.Swept >= state.Sweep.Number && committed >= summary.ProgressAt
		if q.Outcomes {
			o.Store.AddOutcomes(slot, r.Outcomes)
		}
		if q.Loads {
			r.Loads[slot] = Load{summary.Bytes, summary.Queued}
		}
	}
	r.Idle = r.Idle && o.Frontier.Open() == 0
	usage := o.Store.Usage()
	r.HeldBytes, r.LeavingBytes = usage.Bytes+o.DerivedSize(), usage.Leaving
	return r
}
