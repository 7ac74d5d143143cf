package storage

import (
	"context"
	"errors"
	"maps"
	"slices"

	"crawler/scheduler/weburl"
	"crawler/storage/journal"
)

type cut struct {
	at journal.Number
	to Seq
}

// replayer applies the records since the last fold. It looks for cuts and snapshots first, so
// that a void record is never applied, a truncated one is not missed, and a fold may fall anywhere.
type replayer struct {
	*Store
	from      journal.Number
	cuts      map[weburl.Slot][]cut
	snapshots map[weburl.Slot][]replayed
}

// replayed is a record of the journal. Its change is nil if it is damaged.
type replayed struct {
	location
	slot   weburl.Slot
	epoch  Epoch
	change *Change
}

func (s *Store) replay() error {
	for i := range s.copies {
		d := s.saved.Copies[weburl.Slot(i)]
		s.copies[i] = slotCopy{slot: weburl.Slot(i), derived: d.clone(), atFold: d, hadGaps: d.Awaited != nil}
	}
	s.lastPart, s.space = s.saved.LastPart, space{waste: wasteMap{}, doomed: wasteMap{}}
	maps.Copy(s.space.waste, s.saved.Dead)
	p := replayer{Store: s, from: s.saved.Next, cuts: map[weburl.Slot][]cut{}, snapshots: map[weburl.Slot][]replayed{}}
	if s.saved.Rebuild {
		p.from = 0
	}
	var segments []journal.Number
	for _, segment := range s.journal.Segments() {
		if segment.Torn {
			s.space.waste.add(segment.First, waste{Why: replaced, Bodies: AllSlots()})
		}
		if segment.First >= s.journal.SegmentOf(p.from) {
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
		if i+1 < len(segments) && s.index.Unflushed() > s.options.FlushAt && !s.options.ReadOnly {
			s.beginFold(segments[i+1])
			if err := s.fold(context.Background()); err != nil {
				return err
			}
		}
	}
	for i := range s.copies {
		c := &s.copies[i]
		c.synced = c.Head
		if p.from == 0 && c.Base > 0 { // a segment may be gone whose records the snapshot counts on
			s.scanLocations(c, tableKept, 0, func(l location) bool { c.Damaged = c.Damaged || l.isLost(); return !c.Damaged })
		}
	}
	return s.Broken()
}

// collect decodes the records of a segment whose tags it picks. Applying them uses the journal, which a visitor must not.
func (p *replayer) collect(segment journal.Number, picks func(tag uint16) bool) (all []replayed, unknown error) {
	err := p.journal.Walk(segment, p.from, func(n journal.Number, tag uint16, raw []byte) {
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
		records, err := p.collect(segment, func(tag uint16) bool { return tag&(cutTag|snapshotTag) != 0 })
		if err != nil {
			return err
		}
		for _, f := range records {
			if f.isCut() {
				p.cuts[f.slot] = append(p.cuts[f.slot], cut{f.at, f.seq})
			} else if f.change != nil && f.change.snapshot != nil && f.epoch != 0 {
				p.snapshots[f.slot] = append(p.snapshots[f.slot], f)
			}
		}
	}
	return nil
}

func (f *replayed) isCut() bool { return f.change != nil && f.epoch == 0 && f.change.snapshot == nil }

func (p *replayer) isVoid(f *replayed) bool {
	return slices.ContainsFunc(p.cuts[f.slot], func(k cut) bool { return k.at > f.at && (k.to < f.seq || k.to == 0) })
}

func (p *replayer) take(f *replayed) {
	c := &p.copies[f.slot]
	switch {
	case f.isCut():
		if f.seq == 0 {
			p.empty(c)
		}
	case p.isVoid(f):
		p.discard(c, f.at, f.size, dropped)
	case f.change != nil && f.epoch == 0:
		c.await(f.change.snapshot)
	case f.change == nil || f.seq <= c.Head:
		p.options.Logger.Warn("a stored record is damaged", "slot", f.slot)
		p.discard(c, f.at, f.size, replaced)
		c.Damaged = true
	default:
		if !c.mayTake(f.seq) {
			p.explainGap(c, f.seq)
		}
		p.apply(c, f.epoch, f.location, f.change)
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
