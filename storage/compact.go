package storage

import (
	"context"
	"errors"
	"slices"
	"time"

	"crawler/scheduler/weburl"
	"crawler/storage/journal"
)

const (
	compactGap = time.Second
	// settleGap is the wait after a start. A compaction folds, and the copies should first be cut back to what was committed.
	settleGap = 10 * time.Second
	// maxUnsettled is how many rounds may be put off because records keep being dropped or deleted.
	// While slots move away one by one, waiting saves rewriting a segment several times over.
	maxUnsettled = 15
	// rewritesPerRound bounds how long a new deletion, or a stop, waits for rewrites that were planned before it.
	rewritesPerRound = 4
	// Segments are rewritten merely for their replaced bodies at most every sweepGap, and for one part in sweepSlack of the time.
	sweepGap, sweepSlack = 20 * time.Second, 20
)

func (s *Store) keepCompacting(ctx context.Context, replayed bool) {
	if replayed {
		rest(ctx, settleGap, nil)
	}
	var before int64
	for unsettled := 0; rest(ctx, compactGap, nil); {
		s.mu.Lock()
		removals := s.space.removals
		s.mu.Unlock()
		if removals != before && unsettled < maxUnsettled {
			before = removals
			unsettled++
			continue
		}
		unsettled = 0
		s.report(ctx, taskCompact, s.Compact(ctx))
	}
}

// Compact truncates the logs that have new snapshots, and rewrites the segments that are due.
func (s *Store) Compact(ctx context.Context) error { return s.compact(ctx, spent) }

// Erase rewrites the segments that hold a deleted page, however long that takes.
func (s *Store) Erase() error {
	s.mu.Lock()
	due := false
	for _, w := range s.space.all() {
		due = due || w.Why == deleted
	}
	s.mu.Unlock()
	if !due {
		return nil
	}
	return s.compact(context.Background(), deleted)
}

// compact does the rewrites that are at least so pressing.
func (s *Store) compact(ctx context.Context, least death) (err error) {
	for more := true; more && err == nil; {
		more, err = s.compactSome(ctx, least)
	}
	return err
}

func (s *Store) compactSome(ctx context.Context, least death) (more bool, err error) {
	if err := s.rewriting.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer s.rewriting.Release(1)
	if err := s.findWaste(ctx, least); err != nil {
		return false, err
	}
	plan, more := s.doom(least)
	if len(plan) == 0 {
		return false, nil
	}
	defer s.spareTheRest()
	if slices.ContainsFunc(plan, func(r rewrite) bool { return r.active }) {
		if err := s.journal.EndSegment(); err != nil {
			return false, err
		}
	}
	// A record leaves the disk only when a saved fold has it dead, since no cut or crash goes back behind that.
	if err := s.foldAll(ctx); err != nil {
		return false, err
	}
	for _, r := range plan {
		err = errors.Join(err, s.rewrite(ctx, r))
	}
	return more, err
}

// findWaste sees to it that all that is dead is counted, and lies in a segment.
func (s *Store) findWaste(ctx context.Context, least death) error {
	worthFolding := max(int64(s.options.SnapshotAt), s.Usage().Bytes/32)
	s.mu.Lock()
	fold, sync := s.space.foldSoon || s.space.freed >= worthFolding, !s.space.deletedIn.Empty()
	s.mu.Unlock()
	if least == spent {
		if fold {
			if err := s.foldAll(ctx); err != nil {
				return err
			}
		}
		s.truncate(ctx)
	}
	if sync {
		return s.Sync()
	}
	return ctx.Err()
}

// doom plans a round of rewrites, and sets the waste of their segments aside.
func (s *Store) doom(least death) (plan []rewrite, more bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	segments, p := s.journal.Segments(), &s.space
	if len(segments) == 0 {
		return nil, false
	}
	p.tidy(s.journal.SegmentOf, segments[0].First)
	plan = slices.DeleteFunc(p.plan(segments, int64(s.options.SnapshotAt/2), time.Now()), func(r rewrite) bool { return r.why < least })
	plan, more = plan[:min(len(plan), rewritesPerRound)], len(plan) > rewritesPerRound
	for _, r := range plan {
		for _, segment := range r.segments {
			p.doomed[segment], p.unsaved = p.waste[segment], true
			delete(p.waste, segment)
		}
	}
	return plan, more
}

// spareTheRest leaves the segments that were not rewritten to a later round.
func (s *Store) spareTheRest() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for segment, w := range s.space.doomed {
		s.space.waste.add(segment, w)
	}
	clear(s.space.doomed)
}

func (s *Store) rewrite(ctx context.Context, r rewrite) error {
	began := time.Now()
	if err := s.journal.Rewrite(ctx, r.segments, s.whatLives); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, segment := range r.segments {
		delete(s.space.doomed, segment)
	}
	s.space.unsaved = true
	if r.why == replaced {
		s.space.sweepAt = time.Now().Add(max(sweepGap, sweepSlack*time.Since(began)))
	}
	return nil
}

var errFoldUnsaved = errors.New("the index could not be saved")

// whatLives returns as much of a record as the last saved fold needs.
func (s *Store) whatLives(n journal.Number, tag uint16, raw []byte) ([]byte, error) {
	r, damage := parseRecord(raw)
	s.folding.Lock()
	defer s.folding.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.folded != nil && s.folded.installed || s.saved.Rebuild || n >= s.saved.Next {
		return nil, errFoldUnsaved
	}
	if damage != nil {
		if tag&cutTag == 0 {
			raw = s.whatLivesOfDamaged(&s.copies[tag%weburl.Slots], n, raw)
		}
		return raw, s.broken()
	}
	c := s.saved.Copies[r.slot]
	get := func(k []byte) []byte { return s.index.GetFlushed(c.Part, k) }
	switch l, found := s.locateWith(r.seq, get); {
	case r.epoch == 0 && (len(r.change) == 0 || c.Awaited != nil): // a cut still voids records in segments that are not rewritten
	case r.epoch == 0 || !found || l.at != n || !l.kept && r.seq <= c.Base:
		raw = nil
	case len(r.bulk) > 0 && !l.kept && (!l.unsorted || !s.lists(&r, get)):
		raw = r.appendWithoutBulk(nil)
	}
	return raw, s.broken()
}

// whatLivesOfDamaged is for a record that cannot tell its number. If the log has it but no response is kept in it,
// only its frame stays: that is still damage to every reader, and holds no erased body.
func (s *Store) whatLivesOfDamaged(c *slotCopy, n journal.Number, raw []byte) (lives []byte) {
	frame := raw[:min(len(raw), frameSize)]
	if c.Damaged {
		lives = frame
	}
	s.eachLocation(c, 0, func(l location) {
		switch {
		case l.at != n || l.isLost():
		case l.kept || l.unsorted:
			lives = raw
		default:
			lives = frame
		}
	})
	return lives
}

// lists reports whether the index lists the response of a record.
func (s *Store) lists(r *record, get func(k []byte) []byte) bool {
	change, err := r.decode()
	return err != nil || change.Page != nil && get(s.key.version(change.Page.Kind, Version{change.Page.URL, r.seq})) != nil
}
