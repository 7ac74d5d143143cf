package storage

import (
	"maps"
	"slices"
	"sync"
	"time"

	"crawler/scheduler/weburl"
	"crawler/storage/journal"
)

// death is why bytes of the journal are dead. The higher its number, the sooner they must leave the disk.
// The numbers are part of the storage format.
type death uint8

const (
	spent    death = iota // they hold no body, and only take room
	replaced              // a body that --keep-versions has no room for, or that no page took
	dropped               // records of a copy that was truncated, or that this node no longer keeps
	deleted               // by a user
)

// waste is what is dead in one segment.
type waste struct {
	Bytes  int64
	Why    death
	Bodies weburl.SlotSet `json:",omitzero"` // the slots that may have a body among it
}

func (w *waste) add(other waste) {
	w.Bytes, w.Why = w.Bytes+other.Bytes, max(w.Why, other.Why)
	w.Bodies.Merge(other.Bodies)
}

// wasteMap is keyed by segment. A record that is not written to a segment yet is its own key.
type wasteMap map[journal.Number]waste

func (m wasteMap) add(at journal.Number, w waste) {
	w.add(m[at])
	m[at] = w
}

// space is the account of the dead bytes in the journal.
//
// The invariant: every dead byte is in waste or in doomed, until its segment has been rewritten.
type space struct {
	journal *journal.Journal

	mu        sync.Mutex
	waste     wasteMap
	doomed    wasteMap       // the segments that are being rewritten
	deletedIn weburl.SlotSet // had a page deleted, whose older bodies may be among the waste of any segment
	purgeAt   time.Time      // when next to rewrite a segment only for its replaced bodies
	news      spaceNews
}

// spaceNews is what the flusher and the compactor look at to see whether they have work.
type spaceNews struct {
	unsaved   bool  // the account has changed since the last flush
	removals  int64 // counts the records that were dropped or deleted
	freed     int64 // by snapshots since the last flush, and so not yet among the waste
	flushSoon bool  // a copy cannot be truncated until then
	deleted   bool  // a page, since the last round was planned
}

func newSpace(j *journal.Journal, dead wasteMap) *space {
	p := &space{journal: j, waste: wasteMap{}, doomed: wasteMap{}}
	maps.Copy(p.waste, dead)
	for _, segment := range j.Segments() {
		if segment.Torn {
			p.waste.add(segment.First, waste{Why: replaced, Bodies: weburl.AllSlots()})
		}
	}
	return p
}

// discard counts bytes of a slot's record as dead.
func (p *space) discard(slot weburl.Slot, at journal.Number, size int, why death) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := waste{Bytes: int64(size), Why: why}
	if why > spent {
		w.Bodies.Add(slot)
	}
	if why >= dropped {
		p.news.removals++
	}
	if why == deleted {
		p.deletedIn.Add(slot)
		p.news.deleted = true
	}
	p.waste.add(p.journal.SegmentOf(at), w)
	p.news.unsaved = true
}

// noteSnapshot notes the bytes that a snapshot frees once it is flushed.
func (p *space) noteSnapshot(freed int64, flushSoon bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.news.freed += freed
	p.news.flushSoon = p.news.flushSoon || flushSoon
}

func (p *space) latest() spaceNews {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.news
}

// forFlush returns the waste for a flush to save.
func (p *space) forFlush() wasteMap {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.news.unsaved, p.news.flushSoon, p.news.freed = false, false, 0
	return p.all()
}

// lastingSegments lists the segments before a record that no rewrite is about to remove.
func (p *space) lastingSegments(before journal.Number) (lasting []journal.Number) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, segment := range p.journal.Segments() {
		if _, mayGo := p.doomed[segment.First]; !mayGo && segment.First < before {
			lasting = append(lasting, segment.First)
		}
	}
	return lasting
}

// measure returns the size of the journal, and the most pressing reason to rewrite some of it.
func (p *space) measure() (u Usage, worst death) {
	p.mu.Lock()
	defer p.mu.Unlock()
	waste := p.all()
	for _, w := range waste {
		worst = max(worst, w.Why)
	}
	for _, segment := range p.journal.Segments() {
		u.Bytes += segment.Size
		if w := waste[segment.First]; w.Why >= dropped {
			u.Leaving += min(w.Bytes+segment.Padding, segment.Size)
		}
	}
	return u, worst
}

// all returns the waste with what is being rewritten. The caller holds p.mu.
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

// doom plans a round of rewrites that are at least so pressing, and sets the waste of their segments aside. No rewrite may be under way.
func (p *space) doom(least death, leastSaving int64) (plan []rewrite, more bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	segments := p.journal.Segments()
	if len(segments) == 0 {
		return nil, false
	}
	all := p.all()
	p.waste, p.deletedIn, p.news.deleted = wasteMap{}, weburl.SlotSet{}, false
	for at, w := range all { // file it under the segments as they are now
		if at >= segments[0].First {
			p.waste.add(p.journal.SegmentOf(at), w)
		}
	}
	plan = planRewrites(segments, p.waste, leastSaving, !time.Now().Before(p.purgeAt))
	plan = slices.DeleteFunc(plan, func(r rewrite) bool { return r.why < least })
	plan, more = plan[:min(len(plan), rewritesPerRound)], len(plan) > rewritesPerRound
	for _, r := range plan {
		for _, segment := range r.segments {
			p.doomed[segment], p.news.unsaved = p.waste[segment], true
			delete(p.waste, segment)
		}
	}
	return plan, more
}

// rewritten forgets the waste that a rewrite has removed.
func (p *space) rewritten(r rewrite, took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, segment := range r.segments {
		delete(p.doomed, segment)
	}
	p.news.unsaved = true
	if r.why == replaced {
		p.purgeAt = time.Now().Add(max(purgeGap, purgeSlack*took))
	}
}

// spareTheRest leaves the segments that were not rewritten to a later round.
func (p *space) spareTheRest() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for segment, w := range p.doomed {
		p.waste.add(segment, w)
	}
	clear(p.doomed)
}
