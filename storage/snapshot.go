package storage

import (
	"context"
	"errors"
	"slices"

	"crawler/scheduler/weburl"
	"crawler/storage/codec"
)

// A snapshot is a stretch of a slot's own log. After a record called the base, the owner
// writes every entry and row once more, a few at a time, while other records go on in between.
// Each record sets values and never adds to them, so the records after the base then give
// the whole state, and those up to it are needed only for the responses that they hold.

const (
	// A URL and an epoch add about this much to a snapshot.
	bytesPerURL, bytesPerEpoch = 160, 6
	// leastGain is about twice the snapshot of an empty slot.
	leastGain = 256
	// snapshotWindow is how many records of a snapshot may wait for the copies.
	snapshotWindow = 64
)

// snapshot is the record that ends one, with the state that is in no table.
type snapshot struct {
	Base   Seq
	Epochs []EpochStart

	progress              Progress
	progressAt, lastErase Seq
	unclaimed             []Seq
	logged, size          int64
}

func (n *snapshot) encode(w *codec.Writer) {
	History{n.Base, n.Epochs}.Encode(w)
	w.Int(len(n.unclaimed))
	for _, body := range n.unclaimed {
		w.Uint(uint64(body))
	}
	n.progress.encode(w)
	for _, v := range [...]uint64{uint64(n.progressAt), uint64(n.lastErase), uint64(n.logged), uint64(n.size)} {
		w.Uint(v)
	}
}

func readSnapshot(r *codec.Reader) *snapshot {
	history := ReadHistory(r)
	n := &snapshot{Base: history.Head, Epochs: history.Epochs}
	for range r.Count() {
		n.unclaimed = append(n.unclaimed, Seq(r.Uint()))
	}
	n.progress = readProgress(r)
	n.progressAt, n.lastErase, n.logged, n.size = Seq(r.Uint()), Seq(r.Uint()), int64(r.Uint()), int64(r.Uint())
	return n
}

// await readies the copy for a log that has gaps up to the base of a snapshot.
func (c *slotCopy) await(n *snapshot) { c.Awaited, c.hadGaps = &History{n.Base, n.Epochs}, true }

func (c *slotCopy) applySnapshot(n *snapshot) {
	c.abandonAllBut(n.unclaimed)
	c.all.space.noteSnapshot(max(0, c.Logged-n.logged), c.hadGaps)
	c.Progress, c.ProgressAt, c.LastErase = n.progress, n.progressAt, n.lastErase
	c.Base, c.Logged, c.SnapshotSize, c.Awaited = n.Base, n.logged, n.size, nil
}

// gain is about what a snapshot would free, or 0 if that is too little beside what the slot needs.
func (c *slotCopy) gain() int64 {
	size := max(c.SnapshotSize, bytesPerURL*(c.Pages+c.Queued+c.Failed+c.Skipped)) + bytesPerEpoch*int64(len(c.Epochs))
	if gain := c.Logged - size; gain > leastGain+(c.Bytes+2*size)/8 {
		return gain
	}
	return 0
}

// DueSnapshots picks among the slots that this node owns those that need a snapshot.
func (s *Store) DueSnapshots(owned weburl.SlotSet) (due weburl.SlotSet) {
	var worthwhile weburl.SlotSet
	var total int64
	for slot := range owned.All() {
		c := s.copies.lock(slot)
		if c.unsound {
			due.Add(slot)
		} else if gain := c.gain(); gain > 0 {
			worthwhile.Add(slot)
			total += gain
		}
		c.mu.Unlock()
	}
	if total >= int64(s.options.SnapshotAt) {
		due.Merge(worthwhile)
	}
	return due
}

// Snapshot takes a snapshot of each slot that stays open for long enough. Only one call may be under way.
func (s *Store) Snapshot(ctx context.Context, writers ...Writer) error {
	// All are written before any is ended, so that they share the wait for a commit.
	var ends []func() error
	for _, w := range writers {
		t := &snapshotTaker{w: w}
		if err := t.restate(ctx); err == nil {
			ends = append(ends, func() error { return w.await(ctx, t.end) })
		} else if !errors.Is(err, ErrClosed) {
			return err
		}
	}
	for _, end := range ends {
		if err := end(); err != nil && !errors.Is(err, ErrClosed) {
			return err
		}
	}
	return nil
}

// snapshotTaker writes one snapshot.
type snapshotTaker struct {
	w            Writer
	base, last   Seq
	loggedAtBase int64
	size         int64
	nextRow      string
	nextEntry    key // nil when all are written
	rowsDone     bool
}

func (t *snapshotTaker) restate(ctx context.Context) error {
	t.nextEntry = key{tableQueue}
	for written := 1; t.nextEntry != nil; written++ {
		if err := t.w.store.AwaitRoom(ctx); err != nil {
			return err
		}
		if !t.w.withCopy(t.writeNext) {
			return ErrClosed
		}
		if written%snapshotWindow == 0 {
			if err := t.w.awaitCommit(ctx, t.last); err != nil {
				return err
			}
		}
	}
	return t.w.store.Broken()
}

func (t *snapshotTaker) writeNext(c *slotCopy) {
	if t.last == 0 {
		t.base, t.loggedAtBase = c.Head, c.Logged
	}
	change := &Change{}
	if !t.rowsDone {
		change.rows = c.index.nextRows(t.nextRow)
		t.nextRow, t.rowsDone = change.rows.to, change.rows.to == ""
	}
	if t.rowsDone {
		change.Entries, t.nextEntry = c.index.nextEntries(t.nextEntry)
		change.restated = true
	}
	l := c.append(t.w.epoch, change)
	t.last, t.size = l.seq, t.size+int64(l.size)
}

// end writes the last record, once no copy that is in sync can need the records up to the base.
func (t *snapshotTaker) end(c *slotCopy) bool {
	if t.w.store.Marks(c.slot).Committed < t.base || c.checking > 0 {
		return false
	}
	c.unsound = false
	c.append(t.w.epoch, &Change{snapshot: &snapshot{Base: t.base, Epochs: c.Epochs, progress: c.Progress, progressAt: c.ProgressAt,
		lastErase: c.LastErase, unclaimed: slices.Clone(c.Unclaimed), logged: c.Logged - t.loggedAtBase, size: t.size}})
	return true
}

// trimSome takes some records that a snapshot has made needless out of the index. It goes only as
// far as the last flush knew, since a truncation applies the records after that flush again.
func (c *slotCopy) trimSome() (more bool) {
	if c.Trimmed >= c.atFlush.Base {
		return false
	}
	var dead []location
	c.index.scanLocations(tableRecords, c.Trimmed, func(l location) bool {
		if l.seq > c.atFlush.Base {
			return false
		}
		dead = append(dead, l)
		return len(dead) < browseBatch
	})
	for _, l := range dead {
		c.index.deleteLocation(l)
		c.discard(l.at, l.size, spent)
	}
	c.Trimmed = c.atFlush.Base
	if len(dead) == browseBatch {
		c.Trimmed = dead[len(dead)-1].seq
	}
	return c.Trimmed < c.atFlush.Base
}
