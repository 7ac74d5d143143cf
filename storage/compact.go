package storage

import (
	"context"
	"errors"

	"crawler/storage/journal"
)

// maxUnsettled is how many rounds of compaction may be put off because more
// keeps dying. While slots move away one by one, waiting saves rewriting a
// segment several times over.
const maxUnsettled = 30

// discard counts a record among the dead bytes of its segment.
func (s *Store) discard(l location) { s.waste[s.journal.SegmentOf(l.at)] += int64(l.size) }

func (s *Store) compactWhenSettled(ctx context.Context) error {
	s.mu.Lock()
	var total int64
	for _, size := range s.waste {
		total += size
	}
	settled := total == s.lastWaste || s.unsettled >= maxUnsettled
	s.lastWaste = total
	if s.unsettled++; settled {
		s.unsettled = 0
	}
	s.mu.Unlock()
	if !settled || total == 0 {
		return s.repack(ctx)
	}
	return errors.Join(s.Compact(ctx), s.repack(ctx))
}

func (s *Store) repack(ctx context.Context) error {
	if err := s.rewriting.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.rewriting.Release(1)
	return s.journal.Repack(ctx)
}

// Compact rewrites each segment of which a tenth is dead.
func (s *Store) Compact(ctx context.Context) error {
	if err := s.rewriting.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.rewriting.Release(1)
	var due []journal.Number
	s.mu.Lock()
	for segment, dead := range s.waste {
		if dead*10 >= s.journal.SegmentSize(segment) {
			due = append(due, segment)
		}
	}
	s.mu.Unlock()
	if len(due) == 0 {
		return nil
	}
	// After the fold no cut can bring back what was erased before it.
	if err := s.journal.EndSegment(); err != nil {
		return err
	}
	for range 2 { // the first may only finish a fold that failed, of an earlier state
		if err := s.fold(ctx); err != nil {
			return err
		}
	}
	for _, segment := range due {
		if err := s.rewrite(ctx, segment); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) rewrite(ctx context.Context, segment journal.Number) error {
	s.mu.Lock()
	dead := s.waste[segment]
	s.mu.Unlock()
	if s.journal.SegmentSize(segment) > 0 {
		if err := s.journal.Rewrite(ctx, segment, s.whatLives); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waste[segment] -= dead; s.waste[segment] <= 0 {
		delete(s.waste, segment)
	}
	return nil
}

// whatLives returns as much of a record as is still needed.
func (s *Store) whatLives(n journal.Number, _ uint16, raw []byte) []byte {
	r, err := parseRecord(raw)
	if err != nil || r.epoch == 0 { // a cut still voids records in segments that are not rewritten
		return raw
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.copies[r.slot]
	if l, ok := s.locate(c, r.seq); s.index.Err() == nil && (!ok || l.at != n) {
		return nil
	}
	if len(r.bulk) == 0 || c.LastErase == 0 {
		return raw
	}
	change, err := r.decode()
	if err != nil || s.index.Get(c.Part, s.key.version(change.Page.Kind, Version{change.Page.URL, r.seq})) != nil || s.index.Err() != nil {
		return raw
	}
	if c.LastErase > max(c.committed, c.atFold.Head) { // the erasure may yet be cut
		s.discard(location{r.seq, n, len(raw)})
		return raw
	}
	return r.appendWithoutBulk(nil)
}
