package storage

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"crawler/scheduler/weburl"
	"crawler/storage/journal"
)

const (
	// At most maxTurns bodies have pieces on their way to the copies at a time, and each at most piecesPerTurn.
	// That bounds their memory, and how long a small page waits behind them.
	maxTurns, piecesPerTurn = 2, 4
	// pieceHeadroom is the most that the frame and main part of a piece take.
	pieceHeadroom = 64
)

// Pieces names a body that lies in records of its own, before its page's.
type Pieces struct {
	First  Seq
	Length int64
}

// piece says what the bulk of its record is.
type piece struct {
	body   Seq // the first piece of the body
	offset int64
}

// PieceSize is the length above which a body is to be stored with WriteBody.
func (s *Store) PieceSize() int { return s.options.PieceSize }

// WriteBody stores what it reads, for a page of the same epoch to take. Other records of the slot may come in between.
func (s *Store) WriteBody(ctx context.Context, w Writer, body io.Reader) (p Pieces, err error) {
	for err == nil {
		err = s.writeTurn(ctx, w, body, &p)
	}
	if !errors.Is(err, errBodyEnded) {
		s.ReleaseBody(w, p)
		return Pieces{}, err
	}
	return p, nil
}

var errBodyEnded = errors.New("the body has ended")

// writeTurn writes a few pieces, and waits until they are committed.
func (s *Store) writeTurn(ctx context.Context, w Writer, body io.Reader, p *Pieces) (err error) {
	if err := s.turns.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.turns.Release(1)
	var last Seq
	for i := 0; i < piecesPerTurn && err == nil; i++ {
		data := bytes.NewBuffer(make([]byte, pieceHeadroom, pieceHeadroom+s.PieceSize()+bytes.MinRead))
		n, failure := data.ReadFrom(io.LimitReader(body, int64(s.PieceSize())))
		if failure != nil {
			return failure
		}
		if n < int64(s.PieceSize()) {
			err = errBodyEnded
		}
		if n == 0 {
			break
		}
		last = s.appendPiece(w, data.Bytes(), p)
		if last == 0 {
			return ErrClosed
		}
	}
	s.hurry.Raise(SlotSet{})
	if failure := s.awaitCommit(ctx, w, last); failure != nil {
		return failure
	}
	return err
}

// appendPiece makes a record of the data that follows the headroom in buffer, with no copy of it. It returns 0 if the slot is closed.
func (s *Store) appendPiece(w Writer, buffer []byte, p *Pieces) (seq Seq) {
	buffer = slices.Grow(buffer, journal.Spare)
	data := buffer[pieceHeadroom:]
	sum := checksum(data)
	s.whileOpen(w, func(c *slotCopy) {
		seq = c.Head + 1
		if p.First == 0 {
			p.First = seq
		}
		change := &Change{piece: &piece{p.First, p.Length}}
		head := appendRecord(nil, w.Slot, w.Epoch, seq, change)
		describePart(head, 1, len(data), sum)
		raw := buffer[pieceHeadroom-len(head):]
		copy(raw, head)
		s.wrote(w.Slot, len(raw))
		s.apply(c, w.Epoch, location{seq: seq, at: s.journal.Adopt(uint16(w.Slot), raw), size: len(raw), bulk: len(data)}, change)
		p.Length += int64(len(data))
	})
	return seq
}

// ReleaseBody frees the pieces of a body, unless a page has taken them. If the slot is closed, its next epoch does that.
func (s *Store) ReleaseBody(w Writer, p Pieces) {
	s.whileOpen(w, func(c *slotCopy) {
		if slices.Contains(c.Unclaimed, p.First) {
			s.append(c, w.Epoch, &Change{abandoned: p.First})
		}
	})
}

// FreeOrphans frees the pieces that an earlier epoch left with no page. Any record of the new epoch does that, but an idle slot gets none.
func (s *Store) FreeOrphans(w Writer) {
	s.whileOpen(w, func(c *slotCopy) {
		if len(c.Unclaimed) > 0 && c.LastEpoch() != w.Epoch {
			s.append(c, w.Epoch, &Change{})
		}
	})
}

func (c *slotCopy) noteUnclaimed(body Seq) {
	if !slices.Contains(c.Unclaimed, body) {
		c.Unclaimed = append(c.Unclaimed, body)
	}
}

// claim takes a body off the list of unclaimed ones, and reports whether it was there.
func (c *slotCopy) claim(body Seq) bool {
	i := slices.Index(c.Unclaimed, body)
	if i >= 0 {
		c.Unclaimed = slices.Delete(c.Unclaimed, i, i+1)
	}
	return i >= 0
}

// abandonAllBut frees the unclaimed bodies that are not among the given ones.
func (s *Store) abandonAllBut(c *slotCopy, wanted []Seq) {
	for _, body := range c.Unclaimed {
		if !slices.Contains(wanted, body) {
			s.releaseBody(c, body, c.Head, replaced)
		}
	}
	c.Unclaimed = slices.Clone(wanted)
}

// piecesOf lists the pieces that the copy has of a body, up to a record.
func (s *Store) piecesOf(c *slotCopy, body, upTo Seq) (pieces []location) {
	s.scanLocations(c, tableKept, body-1, func(l location) bool {
		if l.body == body {
			pieces = append(pieces, l)
		}
		return l.seq < upTo
	})
	return pieces
}

func (s *Store) releaseBody(c *slotCopy, body, upTo Seq, why death) {
	for _, l := range s.piecesOf(c, body, upTo) {
		s.release(c, l, why)
	}
}

// OpenBody reads the stored body of a page that ReadPage gave, with one piece in memory at a time.
// The reader fails with ErrDamaged, or with ErrErased if the copy has given up the page meanwhile.
func (s *Store) OpenBody(ctx context.Context, p *Page) io.Reader { return s.OpenBodyAt(ctx, p, 0) }

// OpenBodyAt is OpenBody from an offset on.
func (s *Store) OpenBodyAt(ctx context.Context, p *Page, offset int64) io.Reader {
	if p.Pieces.First == 0 {
		return bytes.NewReader(p.Body[min(offset, int64(len(p.Body))):])
	}
	b := &bodyReader{store: s, ctx: ctx, slot: p.URL.Slot(), page: p.PageInfo, offset: offset}
	s.mu.Lock()
	defer s.mu.Unlock()
	b.pieces = s.piecesOf(&s.copies[b.slot], p.Pieces.First, p.Seq)
	for skipped := int64(0); len(b.pieces) > 0 && skipped+int64(b.pieces[0].bulk) <= offset; b.pieces = b.pieces[1:] {
		skipped += int64(b.pieces[0].bulk)
	}
	return b
}

type bodyReader struct {
	store  *Store
	ctx    context.Context
	slot   weburl.Slot
	page   PageInfo
	pieces []location // yet to be read
	offset int64      // of the first byte of unread
	unread []byte
	buffer []byte
}

func (b *bodyReader) Read(p []byte) (int, error) {
	if b.offset >= b.page.Pieces.Length {
		return 0, io.EOF
	}
	if len(b.unread) == 0 {
		if err := b.nextPiece(); err != nil {
			return 0, b.explain(err)
		}
	}
	n := copy(p, b.unread)
	b.unread, b.offset = b.unread[n:], b.offset+int64(n)
	return n, nil
}

func (b *bodyReader) nextPiece() (err error) {
	if err := b.ctx.Err(); err != nil {
		return err
	}
	if len(b.pieces) == 0 {
		return ErrDamaged
	}
	var r record
	b.buffer, r, err = b.store.readHealed(b.ctx, b.buffer[:0], b.slot, b.pieces[0])
	if err != nil {
		return err
	}
	change, err := r.decode()
	if err != nil {
		return b.store.haltOn(err)
	}
	if p := change.piece; p == nil || p.offset > b.offset || p.offset+int64(len(r.bulk)) <= b.offset {
		return ErrDamaged // a piece is missing
	}
	b.unread, b.pieces = r.bulk[b.offset-change.piece.offset:], b.pieces[1:]
	return nil
}

// explain tells a body that was erased from one that is damaged.
func (b *bodyReader) explain(err error) error {
	if errors.Is(err, ErrDamaged) && !b.store.Kept(b.slot, &b.page) {
		return ErrErased
	}
	return err
}

// VerifyPage reads a response with all its pieces.
func (s *Store) VerifyPage(ctx context.Context, slot weburl.Slot, seq Seq) error {
	page, err := s.ReadPage(ctx, slot, seq)
	if page != nil {
		_, err = io.Copy(io.Discard, s.OpenBody(ctx, page))
	}
	return err
}
