package replica

import (
	"bufio"
	"context"
	"errors"
	"net"
	"time"

	"golang.org/x/sync/errgroup"

	"crawler/crawler/internal/host/sleep"
	"crawler/scheduler/placement"
	"crawler/scheduler/weburl"
	"crawler/storage"
	"crawler/storage/codec"
)

const (
	// chunkSize is how much of a slot that is catching up goes between rounds of live records.
	chunkSize = 1 << 20
	patience  = 5 * time.Second
	redialGap = 250 * time.Millisecond
)

var errSilent = errors.New("it does not acknowledge")

// sender keeps one follower supplied, over one connection for all slots.
type sender struct {
	r       *Replicator
	peer    placement.NodeID
	due     *storage.Signal
	stop    context.CancelFunc
	streams map[weburl.Slot]*stream // under r.mu, as is heard
	heard   bool
	stirred *storage.Signal // wakes watch

	out    codec.Writer
	behind weburl.SlotSet // catching up
}

func (r *Replicator) senderTo(peer placement.NodeID) *sender {
	if r.senders[peer] == nil {
		ctx, stop := context.WithCancel(r.ctx)
		s := &sender{r: r, peer: peer, due: storage.NewSignal(), stirred: storage.NewSignal(), stop: stop, streams: map[weburl.Slot]*stream{}}
		r.senders[peer] = s
		r.tasks.Go(func() { s.run(ctx) })
	}
	return r.senders[peer]
}

func (s *sender) run(ctx context.Context) {
	for {
		err := s.converse(ctx)
		if ctx.Err() != nil {
			return
		}
		s.r.Logger.Debug("cannot send copies", "to", s.peer, "cause", err)
		s.r.Unreachable(s.peer)
		s.r.mu.Lock()
		for _, st := range s.streams {
			st.phase = ungreeted
		}
		s.r.mu.Unlock()
		sleep.For(ctx, redialGap)
	}
}

func (s *sender) converse(ctx context.Context) error {
	dialing, cancel := context.WithTimeout(ctx, patience/2)
	conn, err := s.r.Dial(dialing, s.peer)
	cancel()
	if err != nil {
		return err
	}
	s.due.Raise(weburl.AllSlots())
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return s.send(ctx, conn) })
	tasks.Go(func() error { return s.listen(conn) })
	tasks.Go(func() error { defer abort(conn); return s.watch(ctx) })
	return tasks.Wait()
}

// abort closes a connection without waiting for a peer that may be gone.
func abort(conn net.Conn) {
	_ = conn.SetDeadline(time.Now())
	_ = conn.Close()
}

// watch ends a conversation in which replies are owed and none come. While none are owed it sleeps.
func (s *sender) watch(ctx context.Context) error {
	for silent := time.Duration(0); silent < patience; {
		if !sleep.For(ctx, time.Second) {
			return ctx.Err()
		}
		owed, heard := s.review()
		silent += time.Second
		if heard || !owed {
			silent = 0
		}
		if !owed {
			select {
			case <-ctx.Done():
			case <-s.stirred.C:
			}
		}
	}
	return errSilent
}

// review retries refused streams, and reports whether replies are owed, and whether any came since the last review.
func (s *sender) review() (owed, heard bool) {
	s.r.mu.Lock()
	defer s.r.mu.Unlock()
	for slot, st := range s.streams {
		owed = owed || st.awaitsReply()
		if st.phase == refused {
			st.phase = ungreeted
			s.due.Raise(weburl.Only(slot))
		}
	}
	heard, s.heard = s.heard, false
	return owed, heard
}

func (s *sender) send(ctx context.Context, conn net.Conn) error {
	flush := func(least int) (err error) {
		if len(s.out.B) >= least {
			s.stirred.Wake()
			_, err = conn.Write(s.out.B)
			s.out.B = recycle(s.out.B)
		}
		return err
	}
	s.out.B = nil
	for ctx.Err() == nil {
		if s.behind.Empty() {
			select {
			case <-ctx.Done():
			case <-s.due.C:
			}
		}
		slots := s.due.Take()
		next, catchingUp := s.nextBehind()
		if catchingUp {
			slots.Add(next)
		}
		for slot := range slots.All() {
			if err := errors.Join(s.supply(ctx, slot, catchingUp && slot == next), flush(chunkSize/4)); err != nil {
				return err
			}
		}
		if err := flush(1); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// nextBehind picks the slot to catch up now. One at a time, and first those that
// the follower is to own, so that it has work as soon as can be.
func (s *sender) nextBehind() (next weburl.Slot, found bool) {
	s.r.mu.Lock()
	defer s.r.mu.Unlock()
	for slot := range s.behind.All() {
		if st := s.streams[slot]; st == nil || st.heir {
			return slot, true
		} else if !found {
			next, found = slot, true
		}
	}
	return next, found
}

// supply adds to s.out what a slot's stream needs next.
func (s *sender) supply(ctx context.Context, slot weburl.Slot, itsTurn bool) error {
	s.r.mu.Lock()
	defer s.r.mu.Unlock()
	s.behind.Remove(slot)
	st := s.streams[slot]
	if st != nil && st.phase == ungreeted {
		s.greet(st)
	}
	if st == nil || st.phase != flowing {
		return nil
	}
	synced := s.r.Store.Marks(slot).Synced
	if st.sent < synced && (st.counted() || itsTurn) {
		id, after := st.id, st.sent
		start := frame{records, slot, id, after}.begin(&s.out)
		s.r.mu.Unlock()
		out, last, err := s.r.Store.Log(slot).Read(ctx, s.out.B, after, synced, chunkSize)
		s.r.mu.Lock()
		s.out.B = out[:start]
		switch {
		case s.streams[slot] != st || st.id != id: // the slot may have changed hands, and the log with it
			return nil
		case errors.Is(err, storage.ErrNeedsSnapshot):
			s.stall(st)
			return nil
		case err != nil:
			return err
		}
		s.out.B = out
		s.out.EndFrame(start, 0)
		st.sent = last
	}
	switch {
	case st.sent < synced && st.counted():
		s.due.Raise(weburl.Only(slot))
	case st.sent < synced:
		s.behind.Add(slot)
	case !st.counted():
		st.joining, st.joinedAt = true, s.r.Store.Marks(slot).Head
		if st.caughtUp() {
			s.r.Ready.Raise(weburl.Only(slot))
		}
	}
	return nil
}

// stall puts off a stream that cannot go on until its slot has a new snapshot. That
// needs a commit, so a follower that commits wait for must first be dropped.
func (s *sender) stall(st *stream) {
	if st.counted() {
		st.phase = broken
		s.r.Ready.Raise(weburl.Only(st.slot))
	} else {
		st.phase = refused
		s.stirred.Wake()
	}
}

func (s *sender) greet(st *stream) {
	s.r.lastID++
	st.id, st.phase = s.r.lastID, greeted
	start := frame{greeting, st.slot, st.id, storage.Seq(s.r.revision)}.begin(&s.out)
	s.out.Uint(uint64(st.epoch))
	own := s.r.Store.Summary(st.slot)
	own.Encode(&s.out)
	s.out.Uint(uint64(own.Base))
	s.out.EndFrame(start, 0)
}

func (s *sender) listen(conn net.Conn) error {
	frames := frameReader{in: bufio.NewReader(conn)}
	var moved, ready weburl.SlotSet
	for {
		f, _, err := frames.next()
		if err != nil {
			return err
		}
		s.r.mu.Lock()
		s.heard = true
		if st := s.streams[f.slot]; st != nil && st.id == f.stream {
			s.take(st, f)
			moved.Add(f.slot)
			if st.phase >= broken || !st.inSync && st.caughtUp() {
				ready.Add(f.slot)
			}
		}
		if frames.in.Buffered() == 0 {
			s.r.commit(moved)
			if !ready.Empty() {
				s.r.Ready.Raise(ready)
			}
			moved, ready = weburl.SlotSet{}, weburl.SlotSet{}
		}
		s.r.mu.Unlock()
	}
}

func (s *sender) take(st *stream, f frame) {
	switch f.kind {
	case welcome:
		// An in-sync copy that lacks committed records has lost them.
		marks := s.r.Store.Marks(st.slot)
		if st.inSync && f.seq < max(marks.Committed, s.r.Store.Summary(st.slot).Base) {
			st.phase = broken
			return
		}
		st.joinedAt = marks.Head
		st.phase, st.sent, st.acked = flowing, f.seq, min(st.acked, f.seq)
		s.due.Raise(weburl.Only(st.slot))
	case ack:
		st.acked = f.seq
	case notFollowing:
		st.phase = refused
		s.stirred.Wake()
	case ahead:
		st.phase = better
	case mustRebuild:
		st.phase = broken
	}
}
