package storage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"crawler/scheduler/weburl"
)

// At most maxTurns bodies have pieces on their way to the copies at a time, and each at most piecesPerTurn.
// That bounds their memory, and how long a small page waits behind them.
const maxTurns, piecesPerTurn = 2, 4

// ErrClosed means that this node no longer writes to the slot in that epoch.
var ErrClosed = errors.New("the slot is closed")

// Writer is the right to add records to a slot in one epoch. It writes those that the store makes itself: pieces and snapshots.
type Writer struct {
	store     *Store
	slot      weburl.Slot
	epoch     Epoch
	whileOpen func(do func()) bool
}

// Writer returns a writer. whileOpen must call do, unless the epoch is sealed or over, and report whether it did.
// It must keep the slot's owner from making another record meanwhile.
func (s *Store) Writer(slot weburl.Slot, epoch Epoch, whileOpen func(do func()) bool) Writer {
	return Writer{s, slot, epoch, whileOpen}
}

// withCopy calls do with the slot's copy locked, if the slot is still open, and reports whether it was.
func (w Writer) withCopy(do func(*slotCopy)) bool {
	return w.whileOpen(func() { w.store.copies.with(w.slot, do) })
}

// await waits until done, which is called as by withCopy, returns true.
func (w Writer) await(ctx context.Context, done func(*slotCopy) bool) error {
	for ctx.Err() == nil {
		var finished bool
		var progressed <-chan struct{}
		if !w.withCopy(func(c *slotCopy) { progressed, finished = w.store.Progressed(), done(c) }) {
			return ErrClosed
		}
		if finished {
			return nil
		}
		rest(ctx, time.Second, progressed) // no mark moves when a slot is closed
	}
	return ctx.Err()
}

func (w Writer) awaitCommit(ctx context.Context, seq Seq) error {
	return w.await(ctx, func(*slotCopy) bool { return w.store.Marks(w.slot).Committed >= seq })
}

// WriteBody stores what it reads, for a page of the same epoch to take. Other records of the slot may come in between.
func (w Writer) WriteBody(ctx context.Context, body io.Reader) (p Pieces, err error) {
	for err == nil {
		err = w.writeTurn(ctx, body, &p)
	}
	if !errors.Is(err, errBodyEnded) {
		w.ReleaseBody(p)
		return Pieces{}, err
	}
	return p, nil
}

var errBodyEnded = errors.New("the body has ended")

// writeTurn writes a few pieces, and waits until they are committed.
func (w Writer) writeTurn(ctx context.Context, body io.Reader, p *Pieces) (err error) {
	if err := w.store.turns.Acquire(ctx, 1); err != nil {
		return err
	}
	defer w.store.turns.Release(1)
	var last Seq
	data := bytes.NewBuffer(make([]byte, 0, w.store.PieceSize()+bytes.MinRead))
	for i := 0; i < piecesPerTurn && err == nil; i++ {
		data.Reset()
		n, failure := data.ReadFrom(io.LimitReader(body, int64(w.store.PieceSize())))
		if failure != nil {
			return failure
		}
		if n < int64(w.store.PieceSize()) {
			err = errBodyEnded
		}
		if n == 0 {
			break
		}
		open := w.withCopy(func(c *slotCopy) {
			p.First = cmp.Or(p.First, c.Head+1)
			last = c.append(w.epoch, &Change{piece: &piece{p.First, p.Length, data.Bytes()}}).seq
		})
		if !open {
			return ErrClosed
		}
		p.Length += n
	}
	w.store.marks.hurry.Wake()
	if failure := w.awaitCommit(ctx, last); failure != nil {
		return failure
	}
	return err
}

// ReleaseBody frees the pieces of a body, unless a page has taken them. If the slot is closed, its next epoch does that.
func (w Writer) ReleaseBody(p Pieces) {
	w.withCopy(func(c *slotCopy) {
		if slices.Contains(c.Unclaimed, p.First) {
			c.append(w.epoch, &Change{abandoned: p.First})
		}
	})
}

// FreeOrphans frees the pieces that an earlier epoch left with no page. Any record of the new epoch does that, but an idle slot gets none.
func (w Writer) FreeOrphans() {
	w.withCopy(func(c *slotCopy) {
		if len(c.Unclaimed) > 0 && c.LastEpoch() != w.epoch {
			c.append(w.epoch, &Change{})
		}
	})
}
