package ledger

import (
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"crawler/crawler/config"
	"crawler/gcs"
	"crawler/gcs/bulk"
	"crawler/scheduler"
	"crawler/scheduler/placement"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Command is a message to the group. Any of its parts may be set.
type Command struct {
	// From users.
	Set       config.Changes `json:",omitempty"`
	Seeds     *SeedList      `json:",omitempty"`
	Widens    bool           `json:",omitempty"` // the seeds reach beyond the scope so far
	Reseed    *Reseed        `json:",omitempty"`
	Blocklist *bulk.Hash     `json:",omitempty"`
	Relink    bool           `json:",omitempty"`
	Retry     Retry          `json:",omitempty"`
	Pause     *bool          `json:",omitempty"`
	Sweep     *Sweep         `json:",omitempty"`
	Leave     gcs.NodeID     `json:",omitempty"`
	// LeavePaused says that the member who is to leave is out of the view for its disk alone, and can still hand over.
	LeavePaused bool  `json:",omitempty"`
	Stop        []Run `json:",omitempty"`

	// From owners.
	Edits         []placement.Edit `json:",omitempty"`
	Widen         []weburl.URL     `json:",omitempty"`
	QuotaRequests *QuotaRequests   `json:"Wishes,omitempty"`
	Wake          bool             `json:",omitempty"` // it has queued URLs of its own accord
	Quiet         *Run             `json:",omitempty"`

	// From the coordinator.
	WriteOff gcs.NodeID `json:",omitempty"`
	Spill    *Spill     `json:"Shelve,omitempty"`
	Swept    uint64     `json:",omitempty"`
	Verdict  *Verdict   `json:",omitempty"`
	Dating   *Dating    `json:",omitempty"`
}

// Run is one run of a member's process.
type Run struct {
	ID   gcs.NodeID
	Boot uint64
}

// QuotaRequests are an owner's requests for page allowances.
type QuotaRequests struct {
	Round uint64
	Slots []scheduler.QuotaRequest
}

// Spill moves the first Count of State.Widened to a list, to keep the state small.
type Spill struct {
	List  bulk.Hash
	Index int // that the list gets in State.Redirects
	Count int
}

// Dating gives a time to the views from First to Last that have none. A view cannot bring its own, as it must be the same on all members.
type Dating struct {
	First, Last uint64
	At          time.Time
}

// Verdict is what the coordinator concluded from asking all members in one generation.
type Verdict struct {
	Generation uint64
	Done, Full bool
	Outcomes   storage.Outcomes `json:",omitempty"` // with Done
	Swaps      []placement.Swap
}

// Encode gives the command as a message.
func (o Command) Encode() []byte {
	encoded, _ := json.Marshal(o) // it holds nothing that JSON cannot
	return encoded
}

func (s *State) apply(from gcs.NodeID, o *Command) {
	s.applyToCrawl(o)
	s.applyToMembers(o)
	if len(o.Edits) > 0 {
		nodes := s.Nodes()
		for _, edit := range o.Edits {
			s.Table.Edit(from, edit, nodes)
		}
		s.Generation++
	}
	if len(o.Widen) > 0 {
		s.Widened = slices.Concat(s.Widened, o.Widen)
		s.relink()
	}
	if o.Dating != nil {
		s.date(o.Dating)
	}
	if o.Wake {
		s.newWork()
	}
	if o.QuotaRequests != nil {
		s.grant(from, o.QuotaRequests)
	}
	if spill := o.Spill; spill != nil && spill.Index == len(s.Redirects) && spill.Count <= len(s.Widened) {
		s.Redirects, s.Widened = append(slices.Clip(s.Redirects), spill.List), s.Widened[spill.Count:]
	}
	if o.Swept == s.Sweep.Number {
		s.Sweep.Finished = true
	}
	s.retry(o.Retry)
	if v := o.Verdict; v != nil && v.Generation == s.Generation {
		s.Done, s.Full = s.Done || v.Done, s.Full || v.Full
		if v.Done {
			s.Outcomes = v.Outcomes
		}
		for _, swap := range v.Swaps {
			s.Table.Swap(swap, s.Nodes())
			s.Generation++
		}
	}
}

func (s *State) applyToCrawl(o *Command) {
	if len(o.Set) > 0 {
		s.set(o.Set)
	}
	if o.Seeds != nil {
		if o.Widens || s.Emptied { // also the first list: a node that has not loaded it yet must not judge links
			s.relink()
		}
		s.Seeds, s.Emptied = append(slices.Clip(s.Seeds), *o.Seeds), false
		s.newWork()
	}
	if o.Reseed != nil {
		s.reseed(o.Reseed)
	}
	if o.Blocklist != nil && *o.Blocklist != s.Blocklist {
		s.newWork()
		if s.Blocklist != "" {
			s.relink()
		}
		s.Blocklist = *o.Blocklist
	}
	if o.Relink {
		s.relink()
	}
	if o.Pause != nil {
		s.Paused = *o.Pause
		s.Generation++
	}
	if o.Sweep != nil && s.Sweep.Finished && o.Sweep.Number == s.Sweep.Number+1 {
		s.Sweep, s.Full = *o.Sweep, s.Full && !o.Sweep.Delete
		s.Emptied = s.Emptied || s.Sweep.Empties()
		s.newWork()
	}
}

func (s *State) set(changes config.Changes) {
	old := s.Settings
	next, err := old.With(changes)
	if err != nil || reflect.DeepEqual(old, next) {
		return
	}
	s.Settings = next
	s.newWork()
	s.Full = s.Full && next.MaxDisk == old.MaxDisk
	if old.EffectsOf(next).Links {
		s.relink()
	}
	if next.MaxPages != old.MaxPages {
		s.restartQuota()
	}
	if next.Replicas != old.Replicas {
		s.reconcile()
	}
}

func (s *State) applyToMembers(o *Command) {
	if o.Leave == 0 && len(o.Stop) == 0 && o.Quiet == nil && o.WriteOff == 0 {
		return
	}
	if (s.View.Has(o.Leave) || o.LeavePaused) && s.Stayers(o.Leave) > 0 {
		s.change(o.Leave, func(m *Standing) { m.Leaving = true })
	}
	for _, run := range o.Stop {
		s.change(run.ID, func(m *Standing) { m.Stopping = m.Stopping || m.Boot == run.Boot })
	}
	if run := o.Quiet; run != nil {
		s.change(run.ID, func(m *Standing) { m.Quiet = m.Stopping && m.Boot == run.Boot })
	}
	if !s.View.Has(o.WriteOff) {
		s.change(o.WriteOff, func(m *Standing) { m.WrittenOff = true })
	}
	s.reconcile()
}
