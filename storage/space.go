package storage

import (
	"cmp"
	"slices"
	"time"

	"crawler/storage/journal"
)

// death is why bytes of the journal are dead. The higher, the sooner they must leave the disk.
// The numbers are part of the storage format.
type death uint8

const (
	spent    death = iota // they hold no body, and only take room
	replaced              // a body that --keep-versions has no room for, or that no page took
	dropped               // records of a copy that was cut, or that this node no longer keeps
	deleted               // by a user
)

// Rewrites join a segment to the one before if that has less than alwaysJoined left, or
// no more than this one and less than mostJoined. So a byte is moved only a few times for that.
const alwaysJoined, mostJoined = 256 << 10, 8 << 20

// waste is what is dead in one segment.
type waste struct {
	Bytes  int64
	Why    death
	Bodies SlotSet `json:",omitzero"` // the slots that may have a body among it
}

func (w *waste) add(other waste) {
	w.Bytes, w.Why = w.Bytes+other.Bytes, max(w.Why, other.Why)
	w.Bodies.Merge(other.Bodies)
}

// wasteMap is keyed by segment, or by record where that was in no segment yet.
type wasteMap map[journal.Number]waste

func (m wasteMap) add(at journal.Number, w waste) {
	w.add(m[at])
	m[at] = w
}

// space is the store's account of dead bytes. It is used under the store's lock.
type space struct {
	waste     wasteMap
	doomed    wasteMap // the segments that are being rewritten
	deletedIn SlotSet  // had a page deleted, whose older bodies may be among the waste of any segment
	unsaved   bool     // has changed since the last fold

	freed    int64 // by snapshots since the last fold, and so not yet among the waste
	foldSoon bool

	removals int64     // counts the records that were dropped or deleted
	sweepAt  time.Time // when next to rewrite a segment only for its replaced bodies
}

// discard counts bytes of a record as dead.
func (s *Store) discard(c *slotCopy, at journal.Number, size int, why death) {
	w := waste{Bytes: int64(size), Why: why}
	if why > spent {
		w.Bodies.Add(c.slot)
	}
	if why >= dropped {
		s.space.removals++
	}
	if why == deleted {
		s.space.deletedIn.Add(c.slot)
	}
	s.space.waste.add(s.journal.SegmentOf(at), w)
	s.space.unsaved = true
}

// all returns the waste with what is being rewritten.
func (p *space) all() wasteMap {
	all := wasteMap{}
	for _, m := range []wasteMap{p.waste, p.doomed} {
		for at, w := range m {
			if w.Bodies.Meets(p.deletedIn) {
				w.Why = deleted
			}
			all.add(at, w)
		}
	}
	return all
}

// tidy files the waste under the segments as they are now. No rewrite may be under way.
func (p *space) tidy(segmentOf func(journal.Number) journal.Number, oldest journal.Number) {
	all := p.all()
	p.waste, p.deletedIn = wasteMap{}, SlotSet{}
	for at, w := range all {
		if at >= oldest {
			p.waste.add(segmentOf(at), w)
		}
	}
}

// rewrite is adjoining segments that are to become one.
type rewrite struct {
	segments []journal.Number
	why      death
	dead     int64
	live     int64
	active   bool
}

// plan lists the rewrites that are due, the most pressing first. Merely to save less than least, there are none.
func (p *space) plan(segments []journal.Segment, least int64, now time.Time) (plan []rewrite) {
	var total, saving int64
	var lingering *journal.Segment
	for i, segment := range segments {
		total += segment.Size
		if lingering == nil && p.waste[segment.First].Why == replaced && !now.Before(p.sweepAt) {
			lingering = &segments[i]
		}
	}
	joinable := false
	for _, segment := range slices.Backward(segments) {
		w := p.waste[segment.First]
		dead := min(w.Bytes+segment.Padding, segment.Size)
		live := segment.Size - dead
		if w.Why == replaced && (lingering == nil || lingering.First != segment.First) {
			w.Why = spent
		}
		due := w.Why > spent || dead*10 >= segment.Size && (!segment.Active || dead >= max(8*least, total/16))
		switch {
		case joinable && (live < alwaysJoined || live < mostJoined && live <= plan[len(plan)-1].live):
		case due:
			plan, joinable = append(plan, rewrite{active: segment.Active}), true
		default:
			joinable = false
			continue
		}
		r := &plan[len(plan)-1]
		r.segments, r.why = slices.Insert(r.segments, 0, segment.First), max(r.why, w.Why)
		r.dead, r.live, saving = r.dead+dead, r.live+live, saving+dead
		joinable = r.live < 2*mostJoined
	}
	if saving < least {
		plan = slices.DeleteFunc(plan, func(r rewrite) bool { return r.why == spent })
	}
	// Among equals, what needs the least room goes first, as the disk may be nearly full.
	slices.SortStableFunc(plan, func(a, b rewrite) int { return cmp.Or(cmp.Compare(b.why, a.why), cmp.Compare(a.live, b.live)) })
	return plan
}

// Usage is the room that a store takes on its disk.
type Usage struct {
	Bytes   int64
	Leaving int64 // of those, what goes in a moment, with deleted pages and dropped copies
}

// Usage measures the store's files.
func (s *Store) Usage() Usage {
	u := Usage{Bytes: s.manifest.size()}
	s.mu.Lock()
	defer s.mu.Unlock()
	u.Bytes += s.index.DiskSize()
	waste := s.space.all()
	for _, segment := range s.journal.Segments() {
		u.Bytes += segment.Size
		if w := waste[segment.First]; w.Why >= dropped {
			u.Leaving += min(w.Bytes+segment.Padding, segment.Size)
		}
	}
	return u
}
