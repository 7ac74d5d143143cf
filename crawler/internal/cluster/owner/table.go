package owner

import (
	"context"
	"slices"
	"sync"
	"time"

	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/host/sleep"
	"crawler/scheduler"
	"crawler/scheduler/placement"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const (
	// drainLimit is how long a download may hold up a handover or a stop.
	drainLimit = 6 * time.Second
	// proposalGap lets edits gather, as each command costs every member a sync.
	proposalGap = 20 * time.Millisecond
)

// ownership is this node's hold on a slot.
type ownership struct {
	epoch   storage.Epoch // 0 if it has none
	open    bool
	damaged bool
	// mendAt is the rules under which a damaged copy with no backup may go on: those under which all pages give out their links again.
	mendAt   uint64
	draining time.Time // since when, or zero
	proposed uint64    // the entry's version against which an edit was last sent
}

// followTable opens and seals slots as the table says, and proposes the edits that are this owner's to make.
func (o *Owner) followTable(ctx context.Context) {
	var ordering sync.WaitGroup
	defer ordering.Wait()
	proposed := make(chan struct{}, 1)
	proposed <- struct{}{}
	becomeQuiet := sync.OnceFunc(func() { close(o.quiet) })
	relink := false
	for ctx.Err() == nil {
		state, outdated := o.Ledger.Watch()
		if state != o.applied.Load() {
			relink = o.follow(state) || relink
		}
		o.openSlots(state)
		o.applied.Store(state)

		stopping := o.stopping.Load() || state.Members[o.Self.ID].Stopping
		edits, draining := o.edits(state, stopping)
		if stopping && draining == 0 {
			becomeQuiet()
		}
		var mayPropose, committed <-chan struct{}
		var recheck <-chan time.Time
		if len(edits) > 0 || relink {
			mayPropose = proposed
		}
		if draining > 0 {
			committed, recheck = o.committed.C, time.After(drainLimit/20)
		}
		select {
		case <-mayPropose:
			for _, edit := range edits {
				o.slots[edit.Slot].proposed = edit.Version
			}
			command := ledger.Command{Edits: edits, Relink: relink}
			relink = false
			ordering.Go(func() {
				_ = o.Propose(ctx, command) // it fails only when the node ends
				sleep.For(ctx, proposalGap)
				proposed <- struct{}{}
			})
		case <-outdated:
		case <-o.wake.C:
		case <-o.Replicator.Ready.C:
		case <-o.Frontier.Drained.C:
		case <-committed:
		case <-recheck:
		case <-ctx.Done():
		}
	}
}

// follow puts a table in force. It reports whether a slot has to go on with records missing.
func (o *Owner) follow(state *ledger.State) (lostRecords bool) {
	var owned weburl.SlotSet
	for slot := range weburl.AllSlots().All() {
		e, held := &state.Table[slot], &o.slots[slot]
		if held.epoch != 0 && (e.Owner != o.Self.ID || e.Epoch != held.epoch) {
			o.Frontier.CloseSlot(slot)
			o.Pool.Abort(slot)
			*held = ownership{}
		}
		if e.Owner != o.Self.ID {
			continue
		}
		if held.epoch == 0 {
			held.epoch, held.damaged = e.Epoch, !o.Store.Summary(slot).IsWhole()
		}
		switch {
		case !held.damaged || len(e.Backups) > 0:
		case held.mendAt == 0:
			o.Logger.Error("records of a slot are damaged and it has no other copy: what they held will be crawled again", "slot", slot)
			held.mendAt, lostRecords = state.Rules+1, true
		case state.Rules >= held.mendAt:
			o.Store.Log(slot).AcceptDamage()
			held.damaged = false
		}
		if !held.damaged {
			owned.Add(slot)
		}
	}
	o.Replicator.Update(&state.Table, state.Nodes(), state.Revision, owned)
	o.Pool.Wake()
	return lostRecords
}

func (o *Owner) openSlots(state *ledger.State) {
	// The last owner may have worked under the latest rules, and older ones would skip what it queued.
	ruled := o.ruled.Load()
	if ruled == nil || ruled.Rules < state.Rules || len(ruled.Seeds) < len(state.Seeds) || o.stopping.Load() || state.Members[o.Self.ID].Stopping {
		return
	}
	var opened weburl.SlotSet
	for slot := range weburl.AllSlots().All() {
		if held := &o.slots[slot]; held.epoch != 0 && !held.open && !held.damaged {
			o.Frontier.OpenSlot(slot, held.epoch, time.Now())
			o.Frontier.Writer(slot, held.epoch).FreeOrphans()
			if held.mendAt != 0 { // no page links to the seeds that it may have lost
				o.Frontier.Edit(slot, held.epoch, time.Now(), func(e scheduler.Editor) { e.Progress(func(p *storage.Progress) { p.Seeded = 0 }) })
			}
			held.open = true
			opened.Add(slot)
		}
	}
	if !opened.Empty() {
		o.Exchange.Opened(opened)
		o.Maintenance.Look(opened)
	}
}

// edits works out what to propose, and counts the slots that are on their way out.
func (o *Owner) edits(state *ledger.State, stopping bool) (edits []placement.Edit, draining int) {
	nodes := state.Nodes()
	for slot := range weburl.AllSlots().All() {
		e, held := &state.Table[slot], &o.slots[slot]
		if held.epoch == 0 {
			continue
		}
		edit, heir := o.Replicator.Edit(slot, e.Version), e.Heir(nodes)
		switch {
		case held.damaged && len(e.Backups) == 0: // it waits for mendAt
		case held.damaged:
			edit.HandTo, edit.Drop = e.Backups[0], []placement.NodeID{o.Self.ID}
		case edit.HandTo != 0:
			draining++
			if !o.drain(slot) {
				continue
			}
		case heir == 0 && !stopping && held.draining.IsZero(), slices.Contains(edit.Drop, heir):
		case !o.seal(slot):
			draining++
		case heir != 0:
			edit.HandTo = heir
			draining++
		case !stopping: // its heir has gone, and only a new epoch undoes a seal
			edit.HandTo = o.Self.ID
		}
		if held.proposed != e.Version && (edit.HandTo != 0 || len(edit.Add)+len(edit.Drop) > 0) {
			edits = append(edits, edit)
		}
	}
	return edits, draining
}

// drain winds a slot down, and reports whether it is sealed.
func (o *Owner) drain(slot weburl.Slot) bool {
	held, now := &o.slots[slot], time.Now()
	if !held.open {
		return true
	}
	if held.draining.IsZero() {
		held.draining = now
	}
	sealed := o.Frontier.Seal(slot, now)
	if !sealed && now.Sub(held.draining) >= drainLimit {
		o.Pool.Abort(slot)
	}
	return sealed
}

// seal drains a slot, and reports whether all its copies have all of it.
func (o *Owner) seal(slot weburl.Slot) bool {
	if !o.drain(slot) {
		return false
	}
	marks := o.Store.Marks(slot)
	return marks.Committed == marks.Head
}
