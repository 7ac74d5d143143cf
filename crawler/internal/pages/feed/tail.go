package feed

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/bits-and-blooms/bitset"

	"crawler/crawler/internal/host/sleep"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const (
	// roundGap lets changes gather, as each commit has its cost.
	roundGap = time.Second
	retryGap = 10 * time.Second
)

// Options say what to feed, and from where.
type Options struct {
	Store *storage.Store
	Index Index
	// Owned gives the epoch in which this node owns a slot, or 0. It is nil on a stopped folder. Owned slots are followed
	// first, and up to their commit point. The others are followed as far as they are synced, which is what counts as
	// committed if this node takes over.
	Owned func(weburl.Slot) storage.Epoch
	// OwnedOnly makes Run begin no other slots than those. The index then has to catch up after a takeover.
	OwnedOnly bool
	// LinksOnly also feeds what is kept only for its links.
	LinksOnly bool
	// Busy reports whether a crawl is under way. The feed then takes at most half a core. It may be nil.
	Busy   func() bool
	Logger *slog.Logger
}

// Tail keeps an index up with a store. It is safe for concurrent use.
type Tail struct {
	options Options
	turn    chan struct{} // held for a round, and to use what follows

	unsaved   map[weburl.Slot]Cursor
	held      map[weburl.Slot]*bitset.BitSet // the records past a slot's cursor whose pages the index has already
	notBefore time.Time

	mu      sync.Mutex
	cursors [weburl.Slots]Cursor    // of what a reader of the index sees
	asOf    [weburl.Slots]time.Time // the index has all that the slot had then
}

// New returns a tail that goes on from the index's cursors. It does nothing until it is run or asked.
func New(o Options) *Tail {
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	t := &Tail{options: o, turn: make(chan struct{}, 1), unsaved: map[weburl.Slot]Cursor{}, held: map[weburl.Slot]*bitset.BitSet{}}
	for slot, cursor := range o.Index.Cursors() {
		t.cursors[slot%weburl.Slots] = cursor
	}
	return t
}

// Run keeps the index up to date until ctx ends.
func (t *Tail) Run(ctx context.Context) {
	for {
		progressed, gap := t.options.Store.Progressed(), roundGap
		err := t.CatchUp(ctx, t.followed())
		if err != nil && ctx.Err() == nil {
			t.options.Logger.Warn("an index cannot be brought up to date", "cause", err)
			gap = retryGap
		}
		if !sleep.For(ctx, gap) {
			return
		}
		if err == nil {
			select {
			case <-progressed:
			case <-ctx.Done():
			}
		}
	}
}

func (t *Tail) followed() (slots weburl.SlotSet) {
	for slot := range weburl.AllSlots().All() {
		if !t.options.OwnedOnly || t.owns(slot) || t.cursor(slot) != (Cursor{}) {
			slots.Add(slot)
		}
	}
	return slots
}

// Has reports whether the index has a slot's pages up to a record, or as far as it may have them.
func (t *Tail) Has(slot weburl.Slot, upTo storage.Seq) bool {
	cursor := t.cursor(slot)
	return cursor != lost && cursor.Pages >= min(upTo, t.end(slot))
}

// CatchUp returns once the index has all that these slots had when it was called. It needs no Run.
func (t *Tail) CatchUp(ctx context.Context, slots weburl.SlotSet) error {
	goals, began := map[weburl.Slot]storage.Seq{}, time.Now()
	for slot := range slots.All() {
		if end := t.end(slot); t.lags(slot, end) {
			goals[slot] = end
		} else {
			t.reached(slot, began)
		}
	}
	for len(goals) > 0 {
		if err := t.takeRound(ctx, goals); err != nil {
			return err
		}
		for slot, goal := range goals {
			if t.Has(slot, goal) || !t.lags(slot, goal) {
				delete(goals, slot)
				t.reached(slot, began)
			}
		}
	}
	return nil
}

// Forget gives the index all deletions, but no page. It is for a node that stops, and must leave no deleted page behind.
func (t *Tail) Forget(ctx context.Context) error { return t.takeRound(ctx, nil) }

// Behind is about how many pages of these slots the index has yet to take.
func (t *Tail) Behind(slots weburl.SlotSet) (pages int) {
	for slot := range slots.All() {
		if at, end := t.cursor(slot).Pages, t.end(slot); at < end {
			pages += int(float64(t.options.Store.Summary(slot).Pages) * float64(end-at) / float64(end))
		}
	}
	return pages
}

// Current is the slots of which the index has all that this node's copy had at the given time.
// A catch-up at that very time does not count, as a clock that ticks coarsely cannot tell which came first.
func (t *Tail) Current(at time.Time) (slots weburl.SlotSet) {
	for slot := range weburl.AllSlots().All() {
		t.mu.Lock()
		reached := t.asOf[slot].After(at)
		t.mu.Unlock()
		if (reached || !t.lags(slot, t.end(slot))) && t.options.Store.Summary(slot).Awaited == nil {
			slots.Add(slot)
		}
	}
	return slots
}

func (t *Tail) reached(slot weburl.Slot, asOf time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if asOf.After(t.asOf[slot]) {
		t.asOf[slot] = asOf
	}
}

func (t *Tail) cursor(slot weburl.Slot) Cursor {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.cursors[slot]
}

func (t *Tail) owns(slot weburl.Slot) bool { return t.ownedIn(slot) != 0 }

func (t *Tail) ownedIn(slot weburl.Slot) storage.Epoch {
	if t.options.Owned == nil {
		return 0
	}
	return t.options.Owned(slot)
}

// end is the last record of a slot whose page the index may have.
func (t *Tail) end(slot weburl.Slot) storage.Seq {
	marks, epoch := t.options.Store.Marks(slot), t.ownedIn(slot)
	if epoch == 0 || marks.Committed == marks.Synced {
		return marks.Synced
	}
	// A new owner learns its commit point only when its backups have answered. What it took over counts before that.
	return max(marks.Committed, t.options.Store.Summary(slot).Resume(epoch-1, marks.Synced))
}

// lags reports whether the index lacks something of a slot. A copy that is being sent a snapshot has to wait.
func (t *Tail) lags(slot weburl.Slot, goal storage.Seq) bool {
	log, cursor := t.options.Store.Summary(slot), t.cursor(slot)
	return log.Awaited == nil && (cursor.Pages < goal || cursor.Seen.Seq < log.LastErase && cursor != Cursor{} || !cursor.Seen.in(log.History))
}

// takeRound waits its turn, and takes all deletions and some of the pages of the slots that have goals.
func (t *Tail) takeRound(ctx context.Context, goals map[weburl.Slot]storage.Seq) error {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if len(goals) > 0 && !sleep.For(ctx, time.Until(t.notBefore)) {
		return context.Cause(ctx)
	}
	r := round{Tail: t, ctx: ctx, began: time.Now()}
	err := r.run(goals)
	if busy := t.options.Busy; r.isFull() && busy != nil && busy() {
		t.notBefore = time.Now().Add(min(time.Since(r.began), 2*roundTime))
	}
	return err
}
