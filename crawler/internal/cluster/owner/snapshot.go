package owner

import (
	"context"
	"time"

	"crawler/crawler/internal/host/sleep"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const snapshotGap = time.Second

// snapshot takes snapshots of the owned slots whose logs have grown long, or are damaged.
func (o *Owner) snapshot(ctx context.Context) {
	for sleep.For(ctx, snapshotGap) {
		var owned weburl.SlotSet
		table := &o.Ledger.State().Table
		for slot := range weburl.AllSlots().All() {
			if table[slot].Owner == o.Self.ID {
				owned.Add(slot)
			}
		}
		var writers []storage.Writer
		for slot := range o.Store.DueSnapshots(owned).All() {
			writers = append(writers, o.Frontier.Writer(slot, table[slot].Epoch))
		}
		_ = o.Store.Snapshot(ctx, writers...) // it fails only when the node ends
	}
}
