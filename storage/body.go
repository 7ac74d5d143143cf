package storage

import (
	"bytes"
	"context"
	"errors"
	"io"

	"crawler/scheduler/weburl"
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
	data   []byte // set only to write it
}

// PieceSize is the length above which a body is to be stored with Writer.WriteBody.
func (s *Store) PieceSize() int { return s.options.PieceSize }

// OpenBody reads the stored body of a page that ReadPage gave, with one piece in memory at a time.
// The reader fails with ErrDamaged, or with ErrErased if the copy has given up the page meanwhile.
func (s *Store) OpenBody(ctx context.Context, p *Page) io.Reader { return s.OpenBodyAt(ctx, p, 0) }

// OpenBodyAt is OpenBody from an offset on.
func (s *Store) OpenBodyAt(ctx context.Context, p *Page, offset int64) io.Reader {
	if p.Pieces.First == 0 {
		return bytes.NewReader(p.Body[min(offset, int64(len(p.Body))):])
	}
	b := &bodyReader{store: s, ctx: ctx, slot: p.URL.Slot(), page: p.PageInfo, offset: offset}
	s.copies.with(b.slot, func(c *slotCopy) { b.pieces = c.index.piecesOf(p.Pieces.First, p.Seq) })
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
	b.buffer, r, err = b.store.reader.readHealed(b.ctx, b.buffer[:0], b.slot, b.pieces[0])
	if err != nil {
		return err
	}
	change, err := r.decode()
	if err != nil {
		return b.store.faults.haltOn(err)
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
