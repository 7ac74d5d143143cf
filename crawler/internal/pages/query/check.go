package query

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"crawler/crawler/internal/cluster/ledger"
	"crawler/scheduler"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const healWait = 10 * time.Second

var errNoCopy = errors.New("there is no other copy")

type spanRef struct {
	Slot weburl.Slot
	Span storage.Span
}

type recordRef struct {
	Slot weburl.Slot
	Seq  storage.Seq
}

// Heal is the node's storage.Healer: it asks the slot's other in-sync copies for a record.
func (n *Node) Heal(ctx context.Context, slot weburl.Slot, seq storage.Seq) (record []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, healWait)
	defer cancel()
	state := n.Ledger.State()
	err = errNoCopy
	for _, id := range append(slices.Clip(state.Table[slot].Backups), state.Table[slot].Owner) {
		if id != n.Group.Self().ID && state.View.Has(id) {
			err = n.Peers.Call(ctx, id, recordPath, recordRef{slot, seq}, &record)
			if err == nil {
				break
			}
		}
	}
	return record, err
}

// check verifies all copies of a slot that this node owns, and queues the pages that none has whole.
func (n *Node) check(ctx context.Context, slot weburl.Slot, upTo storage.Seq) (Checked, error) {
	state := n.Ledger.State()
	span, unpin := n.Store.Pin(slot, upTo)
	defer unpin()
	own, err := n.Store.CheckSpan(ctx, slot, span)
	checked := Checked{Slot: slot, Copies: map[string]storage.Audit{n.Group.Self().Name: own}}
	for _, id := range state.Table[slot].Backups {
		var audit storage.Audit
		if err == nil && id != n.Group.Self().ID {
			err = n.Peers.Call(ctx, id, auditPath, spanRef{slot, span}, &audit)
			if err != nil {
				err = fmt.Errorf("cannot check the copy on %s: %w", state.Name(id), err)
			}
			checked.Copies[state.Name(id)] = audit
		}
	}
	if err != nil || own.Damaged == 0 {
		return checked, err
	}
	for _, responses := range []iter.Seq[storage.PageInfo]{n.Store.Pages(slot, storage.Range{}), n.Store.Auxiliaries(slot, storage.Range{})} {
		for p := range responses {
			if err := n.Store.VerifyPage(ctx, slot, p.Seq); errors.Is(err, storage.ErrDamaged) || errors.Is(err, storage.ErrErased) {
				discard := func(edit scheduler.Editor) { edit.Discard(storage.Version{URL: p.URL, Seq: p.Seq}) }
				if _, recorded := n.Frontier.Edit(slot, scheduler.AnyEpoch, time.Now(), discard); recorded {
					checked.Refetched++
				}
			}
		}
	}
	if checked.Refetched > 0 {
		err = n.Group.Multicast(ctx, ledger.Command{Wake: true}.Encode())
	}
	return checked, err
}

func (s *scan) audit() error {
	if s.After[s.slot] != "" {
		return nil
	}
	checked, err := s.check(s.ctx, s.slot, s.upTo)
	if err != nil {
		return err
	}
	return s.sendJSON("checked", checked)
}
