package dashboard

import (
	"bytes"
	"context"
	"slices"

	"crawler/crawler/api"
	"crawler/scheduler/weburl"
)

// maxOrdered is the largest limit under which a list is put in order, which may hold that many rows in memory.
const maxOrdered = 1000

// inOrder passes on the first rows of a scan slot by slot, so that they are the same whichever node is quickest.
type inOrder struct {
	emit  api.Emit
	room  int           // for results; no row that comes after that many is needed
	next  []weburl.Slot // the slots that have not been passed on to their end
	held  []api.Row     // of later slots than the first of those, in order
	ended weburl.SlotSet
}

// scanInOrder is Scan for an emit that takes at most limit results.
func scanInOrder(ctx context.Context, source api.Source, r api.ScanRequest, limit int, emit api.Emit) error {
	slots := r.Slots()
	o := &inOrder{emit: emit, room: limit, next: slices.Collect(slots.All())}
	if err := source.Scan(ctx, r, o.take); err != nil {
		return err
	}
	o.ended = slots // a partial scan passes over some
	return o.pass()
}

func (o *inOrder) take(row api.Row) error {
	switch {
	case row.End:
		o.ended.Add(row.Slot)
	case row.IsResult() || row.Damaged:
		row.Data = bytes.Clone(row.Data)
		at, _ := slices.BinarySearchFunc(o.held, row.Slot+1, func(held api.Row, slot weburl.Slot) int { return int(held.Slot) - int(slot) })
		o.held = slices.Insert(o.held, at, row)
		o.trim()
	}
	return o.pass()
}

// trim drops what comes after the last result that there is room for.
func (o *inOrder) trim() {
	results := 0
	for i, row := range o.held {
		if results == o.room {
			o.held = o.held[:i]
			return
		}
		if row.IsResult() {
			results++
		}
	}
}

// pass emits the rows whose turn has come.
func (o *inOrder) pass() error {
	for len(o.next) > 0 {
		row := api.Row{Slot: o.next[0], End: true}
		switch {
		case len(o.held) > 0 && o.held[0].Slot == row.Slot:
			row, o.held = o.held[0], o.held[1:]
		case o.ended.Has(row.Slot):
			o.next = o.next[1:]
		default:
			return nil
		}
		if row.IsResult() {
			o.room--
		}
		if err := o.emit(row); err != nil {
			return err
		}
	}
	return nil
}
