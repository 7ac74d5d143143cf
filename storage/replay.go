package storage

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"crawler/scheduler/weburl"
	"crawler/storage/journal"
)

type truncation struct {
	at journal.Number
	to Seq
}

// replayer applies the records since the last flush. It looks for truncations and snapshots first, so that
// it applies no void record, takes no trimmed one for lost, and may flush at any point.
type replayer struct {
	copies      *copies
	logger      *slog.Logger
	from        journal.Number
	truncations map[weburl.Slot][]truncation
	snapshots   map[weburl.Slot][]replayed
}

// replayed is a record of the journal. Its change is nil if it is damaged.
type replayed struct {
	location
	slot   weburl.Slot
	epoch  Epoch
	change *Change
}

// replay brings the copies from the last flush up to the end of the journal. Nothing else uses the store yet, so it takes no locks.
func replay(f *flusher, o Options) error {
	p := replayer{copies: f.copies, logger: o.Logger, from: f.saved.Next, truncations: map[weburl.Slot][]truncation{}, snapshots: map[weburl.Slot][]replayed{}}
	if f.saved.Rebuild {
		p.from = 0
	}
	var segments []journal.Number
	for _, segment := range f.files.journal.Segments() {
		if segment.First >= f.files.journal.SegmentOf(p.from) {
			segments = append(segments, segment.First)
		}
	}
	if err := p.survey(segments); err != nil {
		return err
	}
	for i, segment := range segments {
		records, err := p.collect(segment, func(uint16) bool { return true })
		if err != nil {
			return err
		}
		for j := range records {
			p.take(&records[j])
		}
		if i+1 < len(segments) && f.files.index.Unflushed() > o.FlushAt && !o.ReadOnly {
			f.begin(segments[i+1])
			if err := f.flush(context.Background()); err != nil {
				return err
			}
		}
	}
	for i := range f.copies.slots {
		c := &f.copies.slots[i]
		f.marks.slots[i].Marks = Marks{Head: c.Head, Synced: c.Head}
		if p.from == 0 && c.Base > 0 { // a segment may be gone whose records the snapshot counts on
			c.index.scanLocations(tableKept, 0, func(l location) bool { c.Damaged = c.Damaged || l.isLost(); return !c.Damaged })
		}
	}
	return f.marks.faults.broken()
}

// collect decodes the records of a segment whose tags it picks. Applying them uses the journal, which a visitor must not.
func (p *replayer) collect(segment journal.Number, picks func(tag uint16) bool) (all []replayed, unknown error) {
	err := p.copies.journal.Walk(segment, p.from, func(n journal.Number, tag uint16, raw []byte) {
		if !picks(tag) || unknown != nil {
			return
		}
		f := replayed{location: location{at: n, size: len(raw)}, slot: weburl.Slot(tag % weburl.Slots)}
		if r, err := parseRecord(raw); err == nil {
			f.slot, f.epoch, f.seq, f.bulk = r.slot, r.epoch, r.seq, len(r.bulk)
			f.change, unknown = r.decode()
		}
		all = append(all, f)
	})
	return all, errors.Join(err, unknown)
}

func (p *replayer) survey(segments []journal.Number) error {
	for _, segment := range segments {
		records, err := p.collect(segment, func(tag uint16) bool { return tag&(truncationTag|snapshotTag) != 0 })
		if err != nil {
			return err
		}
		for _, f := range records {
			if f.isTruncation() {
				p.truncations[f.slot] = append(p.truncations[f.slot], truncation{f.at, f.seq})
			} else if f.change != nil && f.change.snapshot != nil && f.epoch != 0 {
				p.snapshots[f.slot] = append(p.snapshots[f.slot], f)
			}
		}
	}
	return nil
}

func (f *replayed) isTruncation() bool {
	return f.change != nil && f.epoch == 0 && f.change.snapshot == nil
}

func (p *replayer) isVoid(f *replayed) bool {
	return slices.ContainsFunc(p.truncations[f.slot], func(k truncation) bool { return k.at > f.at && (k.to < f.seq || k.to == 0) })
}

func (p *replayer) take(f *replayed) {
	c := &p.copies.slots[f.slot]
	switch {
	case f.isTruncation():
		if f.seq == 0 {
			c.empty()
		}
	case p.isVoid(f):
		c.discard(f.at, f.size, dropped)
	case f.change != nil && f.epoch == 0:
		c.await(f.change.snapshot)
	case f.change == nil || f.seq <= c.Head:
		p.logger.Warn("a stored record is damaged", "slot", f.slot)
		c.discard(f.at, f.size, replaced)
		c.Damaged = true
	default:
		if !c.mayTake(f.seq) {
			p.explainGap(c, f.seq)
		}
		c.apply(f.epoch, f.location, f.change)
	}
}

// explainGap finds the snapshot that has made the records before seq needless. With none, they are lost.
func (p *replayer) explainGap(c *slotCopy, seq Seq) {
	for _, f := range slices.Backward(p.snapshots[c.slot]) {
		if !p.isVoid(&f) && seq <= f.change.snapshot.Base+1 {
			c.await(f.change.snapshot)
			return
		}
	}
	c.Damaged = true
}
