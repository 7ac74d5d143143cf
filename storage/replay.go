package storage

import (
	"context"
	"maps"
	"slices"

	"crawler/scheduler/weburl"
	"crawler/storage/journal"
)

// cutTag marks cuts in the journal's directory, where other records carry their slot.
const cutTag = 1 << 15

type cut struct {
	at journal.Number
	to Seq
}

// replay applies the records since the last fold. It looks for cuts first, so
// that a void record is never applied and a fold may fall anywhere.
func (s *Store) replay() error {
	for slot, d := range s.saved.Copies {
		s.copies[slot%weburl.Slots] = slotCopy{derived: d.clone(), atFold: d}
	}
	s.lastPart, s.waste = s.saved.LastPart, map[journal.Number]int64{}
	maps.Copy(s.waste, s.saved.Waste)
	from := s.saved.Next
	if s.saved.Rebuild {
		from = 0
	}
	segments := s.journal.Segments()
	segments = segments[max(0, slices.Index(segments, s.journal.SegmentOf(from))):]

	cuts := map[weburl.Slot][]cut{}
	for _, segment := range segments {
		err := s.journal.Walk(segment, from, func(n journal.Number, tag uint16, raw []byte) {
			if tag&cutTag == 0 {
				return
			}
			if r, err := parseRecord(raw); err == nil {
				cuts[r.slot] = append(cuts[r.slot], cut{n, r.seq})
			}
		})
		if err != nil {
			return err
		}
	}
	for i, segment := range segments {
		if err := s.replaySegment(segment, from, cuts); err != nil {
			return err
		}
		if i+1 < len(segments) && s.index.Unfolded() > s.options.FoldAt && !s.options.ReadOnly {
			s.beginFold(segments[i+1])
			if err := s.fold(context.Background()); err != nil {
				return err
			}
		}
	}
	for i := range s.copies {
		s.copies[i].synced = s.copies[i].Head
	}
	return s.index.Err()
}

func (s *Store) replaySegment(segment, from journal.Number, cuts map[weburl.Slot][]cut) error {
	// A visitor must not use the journal, and applying does, so it only collects.
	type found struct {
		record
		at     journal.Number
		size   int
		change *Change
	}
	var all []found
	err := s.journal.Walk(segment, from, func(n journal.Number, tag uint16, raw []byte) {
		f := found{record: record{slot: weburl.Slot(tag % weburl.Slots)}, at: n, size: len(raw)}
		if r, err := parseRecord(raw); err == nil {
			f.slot, f.epoch, f.seq = r.slot, r.epoch, r.seq
			f.change, _ = r.decode()
		}
		all = append(all, f)
	})
	for _, f := range all {
		c := &s.copies[f.slot]
		switch {
		case f.change != nil && f.epoch == 0:
			if f.seq == 0 {
				s.empty(c)
			}
		case slices.ContainsFunc(cuts[f.slot], func(k cut) bool { return k.at > f.at && (k.to < f.seq || k.to == 0) }):
			s.waste[segment] += int64(f.size)
		case f.change == nil || f.seq <= c.Head:
			s.options.Logger.Warn("a stored record is damaged", "slot", f.slot)
			c.Damaged = true
		default:
			c.Damaged = c.Damaged || f.seq != c.Head+1
			s.apply(c, f.epoch, f.seq, f.at, f.size, f.change)
		}
	}
	return err
}
