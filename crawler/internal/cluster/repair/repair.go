// Package repair mends a slot's damaged records from its other copies, and queues again the
// pages that no copy has whole. It asks only copies that are in sync.
package repair

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/peer"
	"crawler/gcs"
	"crawler/scheduler"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const (
	auditPath  = "/peer/audit"
	recordPath = "/peer/record"
	healWait   = 10 * time.Second
)

var errNoCopy = errors.New("there is no other copy")

type spanRef struct {
	Slot weburl.Slot
	Span storage.Span
}

type recordRef struct {
	Slot weburl.Slot
	Seq  storage.Seq
}

// Repairer works on one node's copies.
type Repairer struct {
	Self     gcs.Member
	Ledger   *ledger.Ledger
	Store    *storage.Store
	Frontier *scheduler.Frontier
	Peers    *peer.Client
	Propose  func(context.Context, ledger.Command) error
}

// ServePeers adds what other members call.
func (r *Repairer) ServePeers(mux *http.ServeMux) {
	mux.Handle("POST "+auditPath, peer.Handler(func(ctx context.Context, at spanRef) (storage.Audit, error) {
		return r.Store.CheckSpan(ctx, at.Slot%weburl.Slots, at.Span)
	}))
	mux.Handle("POST "+recordPath, peer.Handler(func(_ context.Context, at recordRef) ([]byte, error) {
		return r.Store.Record(at.Slot%weburl.Slots, at.Seq)
	}))
}

// Heal is the node's storage.Healer: it asks the slot's other in-sync copies for a record.
func (r *Repairer) Heal(ctx context.Context, slot weburl.Slot, seq storage.Seq) (record []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, healWait)
	defer cancel()
	state := r.Ledger.State()
	err = errNoCopy
	for _, id := range state.Table[slot].Readers(false) {
		if id != r.Self.ID && state.View.Has(id) {
			err = r.Peers.Call(ctx, id, recordPath, recordRef{slot, seq}, &record)
			if err == nil {
				break
			}
		}
	}
	return record, err
}

// Check verifies all copies of a slot that this node owns, and queues the pages that none has whole.
func (r *Repairer) Check(ctx context.Context, slot weburl.Slot, upTo storage.Seq) (api.Checked, error) {
	state := r.Ledger.State()
	span, unpin := r.Store.Pin(slot, upTo)
	defer unpin()
	own, err := r.Store.CheckSpan(ctx, slot, span)
	checked := api.Checked{Slot: slot, Copies: map[string]api.Audit{r.Self.Name: api.Audit(own)}}
	for _, id := range state.Table[slot].Backups {
		var audit api.Audit
		if err == nil && id != r.Self.ID {
			err = r.Peers.Call(ctx, id, auditPath, spanRef{slot, span}, &audit)
			if err != nil {
				err = fmt.Errorf("cannot check the copy on %s: %w", state.Name(id), err)
			}
			checked.Copies[state.Name(id)] = audit
		}
	}
	if err != nil || own.Damaged == 0 {
		return checked, err
	}
	for _, responses := range []iter.Seq[storage.PageInfo]{r.Store.Pages(slot, storage.Range{}), r.Store.Auxiliaries(slot, storage.Range{})} {
		for p := range responses {
			if err := r.Store.VerifyPage(ctx, slot, p.Seq); errors.Is(err, storage.ErrDamaged) || errors.Is(err, storage.ErrErased) {
				discard := func(edit scheduler.Editor) { edit.Discard(storage.Version{URL: p.URL, Seq: p.Seq}) }
				if _, recorded := r.Frontier.Edit(slot, scheduler.AnyEpoch, time.Now(), discard); recorded {
					checked.Refetched++
				}
			}
		}
	}
	if checked.Refetched > 0 {
		err = r.Propose(ctx, ledger.Command{Wake: true})
	}
	return checked, err
}
