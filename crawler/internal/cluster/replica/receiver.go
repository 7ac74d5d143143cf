package replica

import (
	"bufio"
	"context"
	"net"
	"sync"

	"golang.org/x/sync/errgroup"

	"crawler/scheduler/weburl"
	"crawler/storage"
	"crawler/storage/codec"
)

// intake is the one stream from which a follower takes a slot's records.
type intake struct {
	from   *receiver
	stream uint64
	epoch  storage.Epoch
}

// receiver is the follower's end of one owner's connection.
type receiver struct {
	r   *Replicator
	due *storage.Signal // slots to acknowledge

	mu      sync.Mutex
	replies codec.Writer
}

func (r *Replicator) accept() {
	for {
		conn, err := r.Listener.Accept()
		if err != nil {
			return
		}
		r.tasks.Go(func() { r.follow(conn) })
	}
}

func (r *Replicator) follow(conn net.Conn) {
	c := &receiver{r: r, due: storage.NewSignal()}
	r.mu.Lock()
	r.ackers[c.due] = struct{}{}
	r.mu.Unlock()

	tasks, ctx := errgroup.WithContext(r.ctx)
	tasks.Go(func() error { return c.receive(ctx, conn) })
	tasks.Go(func() error { return c.reply(ctx, conn) })
	<-ctx.Done()
	abort(conn)
	r.Logger.Debug("stopped receiving copies", "cause", tasks.Wait())

	r.mu.Lock()
	delete(r.ackers, c.due)
	r.mu.Unlock()
}

func (c *receiver) receive(ctx context.Context, conn net.Conn) error {
	frames := frameReader{in: bufio.NewReaderSize(conn, 4<<10)}
	for {
		f, payload, err := frames.next()
		switch {
		case err != nil:
		case f.kind == greeting:
			err = c.greeted(ctx, f, payload)
		case f.kind == records:
			err = c.take(ctx, f, payload)
		default:
			err = codec.ErrMalformed
		}
		if err != nil {
			return err
		}
	}
}

func (c *receiver) greeted(ctx context.Context, f frame, payload []byte) error {
	fields := codec.Reader{B: payload}
	epoch, owners := storage.Epoch(fields.Uint()), storage.ReadHistory(&fields)
	base := storage.Seq(fields.Uint())
	if fields.Err != nil {
		return fields.Err
	}
	r := c.r
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.table == nil || r.revision < uint64(f.seq) {
		updated := r.updated
		r.mu.Unlock()
		select {
		case <-updated:
		case <-ctx.Done():
		}
		r.mu.Lock()
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	e := &r.table[f.slot]
	own := r.Store.Summary(f.slot)
	common := own.Common(owners)
	if own.Awaited != nil && (common < own.Head || base < own.Awaited.Head) {
		common = 0 // this owner will not send the snapshot that it was waiting for
	}
	switch {
	case e.Epoch != epoch || e.Owner == r.Self || !e.Keeps(r.Self):
		c.answer(f, notFollowing, 0)
	case e.InSync(r.Self) && own.Head > common && own.LastEpoch() >= e.Takeover && own.IsWhole():
		c.answer(f, ahead, 0) // as when the owner's folder was put back from an older copy
	case e.InSync(r.Self) && (!own.IsWhole() || !r.Store.Log(f.slot).CanTruncate(common)):
		c.answer(f, mustRebuild, 0) // while the table vouches for this copy, it must not be emptied
	default:
		r.intakes[f.slot] = intake{c, f.stream, epoch}
		c.answer(f, welcome, r.Store.Log(f.slot).Truncate(common))
		c.due.Raise(weburl.Only(f.slot))
	}
	return nil
}

func (c *receiver) take(ctx context.Context, f frame, payload []byte) error {
	if err := c.r.Store.AwaitRoom(ctx); err != nil {
		return err
	}
	batch, err := c.r.Store.Log(f.slot).Parse(payload)
	if err != nil {
		return err
	}
	c.r.mu.Lock()
	defer c.r.mu.Unlock()
	if in := c.r.intakes[f.slot]; in.from != c || in.stream != f.stream {
		c.answer(f, notFollowing, 0)
		return nil
	}
	return c.r.Store.Log(f.slot).Receive(batch, f.seq)
}

func (c *receiver) answer(to frame, kind frameKind, seq storage.Seq) {
	c.mu.Lock()
	defer c.mu.Unlock()
	frame{kind, to.slot, to.stream, seq}.write(&c.replies)
	c.due.Wake()
}

func (c *receiver) reply(ctx context.Context, conn net.Conn) error {
	var spare []byte
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-c.due.C:
		}
		c.r.mu.Lock()
		c.mu.Lock()
		for slot := range c.due.Take().All() {
			if in := c.r.intakes[slot]; in.from == c {
				frame{ack, slot, in.stream, c.r.Store.Marks(slot).Synced}.write(&c.replies)
			}
		}
		spare, c.replies.B = c.replies.B, spare[:0]
		c.mu.Unlock()
		c.r.mu.Unlock()
		if len(spare) > 0 {
			if _, err := conn.Write(spare); err != nil {
				return err
			}
		}
	}
}
