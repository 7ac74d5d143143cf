package feed

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/bits-and-blooms/bitset"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

// A round ends at one of these limits, which bound what an index holds in memory, and how long a deletion waits.
const (
	roundTime    = time.Second
	roundBytes   = 32 << 20
	roundChanges = 4096
)

// round is one batch of changes to the index.
type round struct {
	*Tail
	ctx            context.Context
	began          time.Time
	bytes, changes int
	uncommitted    int
}

func (r *round) isFull() bool {
	return r.bytes >= roundBytes || r.changes >= roundChanges || r.changes > 0 && time.Since(r.began) >= roundTime
}

func (r *round) run(goals map[weburl.Slot]storage.Seq) (err error) {
	for slot := range weburl.AllSlots().All() {
		if err == nil && r.lags(slot, 0) {
			err = r.follow(slot, 0)
		}
	}
	slots := slices.Sorted(maps.Keys(goals))
	for _, owned := range []bool{true, false} {
		for _, slot := range slots {
			if err == nil && !r.isFull() && r.owns(slot) == owned {
				err = r.follow(slot, min(goals[slot], r.end(slot)))
			}
		}
	}
	return cmp.Or(err, r.commit())
}

// commit shows the changes to the index's readers. Cursors that have only passed records with no page wait for the next change.
func (r *round) commit() error {
	if r.uncommitted > 0 {
		if err := r.options.Index.Commit(r.unsaved); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for slot, cursor := range r.unsaved {
		r.cursors[slot] = cursor
	}
	if r.uncommitted > 0 {
		r.unsaved, r.uncommitted = map[weburl.Slot]Cursor{}, 0
	}
	return nil
}

// follow gives the index a slot's pages up to goal, as far as the round has room, and all of its deletions.
func (r *round) follow(slot weburl.Slot, goal storage.Seq) (err error) {
	store := r.options.Store
	truncations := store.Truncations(slot)
	log := r.openLog(slot)
	if log.Awaited != nil {
		return nil
	}
	cursor, moved := r.unsaved[slot]
	if !moved {
		cursor = r.cursor(slot)
	}
	r.unsaved[slot] = lost // until it is known what the index has
	if cursor == (Cursor{}) {
		cursor.Seen = PositionOf(log.History, log.LastErase)
	} else if !cursor.Seen.in(log.History) {
		cursor = Cursor{Seen: PositionOf(log.History, log.Head)}
		r.held[slot], err = r.reconcile(log, 0)
		if err != nil {
			return err
		}
	}
	goal = min(goal, log.Head)
	failure := r.putPages(log, &cursor, goal)

	log = r.openLog(slot)
	if err := r.removeDeleted(log, cursor); err != nil || store.Truncations(slot) != truncations {
		return err
	}
	cursor.Seen = PositionOf(log.History, max(cursor.Seen.Seq, goal, log.LastErase))
	r.unsaved[slot] = cursor
	return cmp.Or(failure, store.Broken())
}

func (r *round) openLog(slot weburl.Slot) Log {
	log := OpenLog(r.options.Store, slot)
	log.LinksOnly = r.options.LinksOnly
	return log
}

// putPages moves the cursor towards goal.
func (r *round) putPages(log Log, cursor *Cursor, goal storage.Seq) error {
	if cursor.Pages >= goal {
		return nil
	}
	held := r.held[log.slot]
	isHeld := func(seq storage.Seq) bool { return held != nil && held.Test(uint(seq)) }
	for page, err := range log.pagesBut(r.ctx, cursor.Pages, goal, isHeld) {
		if page == nil || r.isFull() {
			return err
		}
		if log.latest(page.URL, goal) == page.Seq && (held == nil || !isHeld(log.latest(page.URL, log.Head))) {
			if err := r.put(page, err); err != nil {
				return err
			}
		}
		cursor.Pages = page.Seq
	}
	cursor.Pages = goal
	if held != nil && uint(goal)+1 >= held.Len() {
		delete(r.held, log.slot)
	}
	return nil
}

// put gives the index a page, or takes its older version away if it cannot be read.
func (r *round) put(page *Page, unread error) error {
	r.changes, r.uncommitted, r.bytes = r.changes+1, r.uncommitted+1, r.bytes+page.Size
	if unread == nil {
		unread = r.options.Index.Put(page)
	}
	if !isUnreadable(unread) || r.ctx.Err() != nil {
		return cmp.Or(unread, r.ctx.Err())
	}
	if errors.Is(unread, storage.ErrDamaged) {
		r.options.Logger.Warn("a damaged page is left out of an index until `crawler check` has fetched it again", "url", page.URL)
	}
	return r.options.Index.Remove(page.URL)
}

// removeDeleted takes the deletions that came after the cursor.
func (r *round) removeDeleted(log Log, cursor Cursor) error {
	if log.LastErase <= cursor.Seen.Seq {
		return nil
	}
	// This is short, and to give it up would lose the cursor.
	urls, err := r.options.Store.Deletions(context.WithoutCancel(r.ctx), log.slot, cursor.Seen.Seq, log.LastErase)
	if isUnreadable(err) {
		_, err = r.reconcile(log, cursor.Pages)
	}
	return cmp.Or(err, r.remove(log, urls, cursor.Pages))
}

// remove takes pages out of the index. One that still has a version up to the given record is put again.
func (r *round) remove(log Log, urls []weburl.URL, upTo storage.Seq) error {
	for _, u := range urls {
		if err := r.options.Index.Remove(u); err != nil {
			return err
		}
		r.uncommitted++
		if held := r.held[log.slot]; held != nil {
			held.Clear(uint(log.latest(u, log.Head)))
		}
		page, err := log.Latest(r.ctx, u, upTo)
		if page != nil {
			err = r.put(page, err)
		}
		if err != nil {
			return err
		}
		if r.uncommitted >= roundChanges {
			if err := cmp.Or(r.commit(), r.ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}

// reconcile is for when the log cannot tell what became of the index's pages: the copy was cut or dropped, or
// a snapshot has passed a deletion. It removes those that the store lacks, and returns the records of the others.
func (r *round) reconcile(log Log, upTo storage.Seq) (sound *bitset.BitSet, err error) {
	if err := r.commit(); err != nil {
		return nil, err
	}
	sound = bitset.New(0)
	var gone []weburl.URL
	for u, at := range r.options.Index.Held(log.slot) {
		if at.in(log.History) && log.latest(u, log.Head) >= at.Seq {
			sound.Set(uint(at.Seq))
		} else {
			gone = append(gone, u)
		}
		if r.ctx.Err() != nil {
			return nil, r.ctx.Err()
		}
	}
	return sound, r.remove(log, gone, upTo)
}
