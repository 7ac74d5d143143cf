package storage

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"crawler/scheduler/weburl"
	"crawler/storage/journal"
)

const (
	compactGap = time.Second
	// startGap is the wait after a start. A compaction flushes, and the copies should first be truncated to what was committed.
	startGap = 10 * time.Second
	// maxPostponed is how many rounds may be put off because records keep being dropped or deleted.
	// While slots move away one by one, waiting saves rewriting a segment several times over.
	maxPostponed = 15
	// rewritesPerRound bounds how long a new deletion, or a stop, waits for rewrites that were planned before it.
	rewritesPerRound = 4
	// Segments are rewritten merely for their replaced bodies at most every purgeGap, and for one part in purgeSlack of the time.
	purgeGap, purgeSlack = 20 * time.Second, 20
)

// compactor gives back the room of dead records, by rewriting the journal's segments.
//
// The invariant: a record leaves the disk only when a saved flush has it dead. No truncation and no crash goes back behind that.
type compactor struct {
	files       *files
	copies      *copies
	marks       *marks
	space       *space
	flusher     *flusher
	faults      *faults
	leastSaving int64

	rewriting *semaphore.Weighted // a lock that may be held for minutes, so a wait for it must be able to end
}

func (k *compactor) keepCompacting(ctx context.Context, replayed bool) {
	if replayed {
		rest(ctx, startGap, nil)
	}
	var before int64
	for postponed := 0; rest(ctx, compactGap, nil); {
		removals := k.space.latest().removals
		if removals != before && postponed < maxPostponed {
			before = removals
			postponed++
			continue
		}
		postponed = 0
		k.faults.report(ctx, taskCompact, k.compact(ctx, spent))
	}
}

// compact does the rewrites that are at least so pressing. With spent, it first trims the logs that have new snapshots.
func (k *compactor) compact(ctx context.Context, least death) (err error) {
	for more := true; more && err == nil; {
		more, err = k.compactSome(ctx, least)
	}
	return err
}

func (k *compactor) compactSome(ctx context.Context, least death) (more bool, err error) {
	if err := k.rewriting.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer k.rewriting.Release(1)
	if err := k.findWaste(ctx, least); err != nil {
		return false, err
	}
	plan, more := k.space.doom(least, k.leastSaving)
	if len(plan) == 0 {
		return false, nil
	}
	defer k.space.spareTheRest()
	if slices.ContainsFunc(plan, func(r rewrite) bool { return r.active }) {
		if err := k.files.journal.EndSegment(); err != nil {
			return false, err
		}
	}
	if err := k.flusher.flushAll(ctx); err != nil {
		return false, err
	}
	for _, r := range plan {
		began := time.Now()
		if failure := k.files.journal.Rewrite(ctx, r.segments, k.whatLives); failure != nil {
			err = errors.Join(err, failure)
		} else {
			k.space.rewritten(r, time.Since(began))
		}
	}
	return more, err
}

// findWaste sees to it that all that is dead is counted, and lies in a segment.
func (k *compactor) findWaste(ctx context.Context, least death) error {
	news := k.space.latest()
	if least == spent {
		if news.flushSoon || news.freed >= max(2*k.leastSaving, k.usage().Bytes/32) {
			if err := k.flusher.flushAll(ctx); err != nil {
				return err
			}
		}
		k.trim(ctx)
	}
	if news.deleted {
		return k.marks.sync()
	}
	return ctx.Err()
}

// trim takes the records that snapshots have made needless out of the index, and counts them as dead.
func (k *compactor) trim(ctx context.Context) {
	for slot := range weburl.AllSlots().All() {
		for more := true; more; {
			k.copies.with(slot, func(c *slotCopy) { more = c.trimSome() })
			if more && k.flusher.awaitRoom(ctx) != nil {
				return
			}
		}
	}
}

// whatLives returns as much of a record as the last saved flush needs.
func (k *compactor) whatLives(n journal.Number, tag uint16, raw []byte) ([]byte, error) {
	r, damage := parseRecord(raw)
	err := k.flusher.withSaved(n, func(saved *manifest) {
		if damage == nil {
			k.copies.with(r.slot, func(c *slotCopy) { raw = c.index.whatLives(saved.Copies[r.slot], n, &r) })
		} else if tag&truncationTag == 0 {
			k.copies.with(weburl.Slot(tag%weburl.Slots), func(c *slotCopy) { raw = c.whatLivesOfDamaged(n, raw) })
		}
	})
	return raw, cmp.Or(err, k.faults.broken())
}

// whatLives judges a sound record by its slot's saved state.
func (t *tables) whatLives(saved derived, n journal.Number, r *record) []byte {
	get := func(k []byte) []byte { return t.GetFlushed(saved.Part, k) }
	switch l, found := t.locateWith(r.seq, get); {
	case r.epoch == 0 && (len(r.change) == 0 || saved.Awaited != nil): // a truncation still voids records in segments that are not rewritten
	case r.epoch == 0 || !found || l.at != n || !l.kept && r.seq <= saved.Base:
		return nil
	case len(r.bulk) > 0 && !l.kept && (!l.unsorted || !t.lists(r, get)):
		return r.appendWithoutBulk(nil)
	}
	return r.raw
}

// whatLivesOfDamaged is whatLives for a record whose sequence number cannot be read. If the record is in the log but holds
// no kept response, only its frame stays. Readers then still see the damage, and no erased body stays on disk.
func (c *slotCopy) whatLivesOfDamaged(n journal.Number, raw []byte) (lives []byte) {
	frame := raw[:min(len(raw), frameSize)]
	if c.Damaged {
		lives = frame
	}
	c.index.eachLocation(0, func(l location) {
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

// Erase rewrites the segments that hold a deleted page, however long that takes.
func (s *Store) Erase() error {
	if _, worst := s.compactor.space.measure(); worst < deleted {
		return nil
	}
	return s.compactor.compact(context.Background(), deleted)
}

// Usage is the room that a store takes on its disk.
type Usage struct {
	Bytes   int64
	Leaving int64 // of those, what goes in a moment, with deleted pages and dropped copies
}

// Usage measures the store's files.
func (s *Store) Usage() Usage { return s.compactor.usage() }

func (k *compactor) usage() Usage {
	u, _ := k.space.measure()
	_, index := k.files.index.Runs()
	u.Bytes += index + k.files.manifest.size()
	return u
}
