package query

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"crawler/crawler/peer"
	"crawler/gcs"
	"crawler/storage"
	"crawler/storage/codec"
)

// A stream is rows, each after its length, and then an outcome: without one, it was cut short.
const (
	wireRow = iota
	wireEnd
	wireOutcome // the key is an error's text, or empty
	wireKinds

	maxRow = 1 << 31
	// flushGap is the longest that a row waits for others to share its packet.
	flushGap = 20 * time.Millisecond
)

// serve answers a request with the rows of run.
func serve[In any](run func(context.Context, In, Emit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		if err := peer.Decode(w, r, &in); err != nil {
			peer.Refuse(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		out := NewBuffer(w, http.NewResponseController(w).Flush)
		defer out.Close()
		var head codec.Writer
		write := func(kind uint64, row Row) error {
			head.B = append(head.B[:0], 0, 0, 0, 0)
			head.Uint(kind)
			head.Int(int(row.Slot))
			head.String(row.Key)
			binary.LittleEndian.PutUint32(head.B, uint32(len(head.B)-4+len(row.Data)))
			_, _ = out.Write(head.B) // an error stays, and comes again
			_, err := out.Write(row.Data)
			return err
		}
		err := run(r.Context(), in, func(row Row) error {
			if row.End {
				return write(wireEnd, row)
			}
			return write(wireRow, row)
		})
		if r.Context().Err() != nil {
			return // with no outcome, so that the caller of a node that is stopping asks another
		}
		var outcome Row
		if err != nil {
			outcome.Key = err.Error()
		}
		_ = write(wireOutcome, outcome)
	}
}

// Handler serves a source to Remote.
func Handler(source Source) http.HandlerFunc { return serve(source.Scan) }

// call reads the rows that another node serves.
func call(ctx context.Context, client *peer.Client, to gcs.NodeID, path string, in any, emit Emit) error {
	request, err := json.Marshal(in)
	if err != nil {
		return err
	}
	body, err := client.Stream(ctx, to, path, strings.NewReader(string(request)))
	if err != nil {
		return err
	}
	defer body.Close()
	rows := bufio.NewReaderSize(body, 64<<10)
	for buffer := make([]byte, 4); ; {
		if _, err := io.ReadFull(rows, buffer[:4]); err != nil {
			return errors.Join(ErrCutShort, ctx.Err())
		}
		size := int(binary.LittleEndian.Uint32(buffer) % maxRow)
		buffer = slices.Grow(buffer[:0], size)[:size]
		if _, err := io.ReadFull(rows, buffer); err != nil {
			return errors.Join(ErrCutShort, ctx.Err())
		}
		fields := codec.Reader{B: buffer}
		kind := fields.Below(wireKinds)
		row := Row{Slot: storage.ReadSlot(&fields), Key: fields.String(), End: kind == wireEnd}
		switch row.Data = fields.B; {
		case fields.Err != nil:
			return fields.Err
		case kind == wireOutcome && row.Key != "":
			return &peer.Refusal{Status: http.StatusConflict, Message: row.Key}
		case kind == wireOutcome:
			_, _ = rows.Peek(1) // reaching the end lets the connection be used again
			return nil
		}
		if err := emit(row); err != nil {
			return err
		}
	}
}

// ErrCutShort means that the node which was answering went away.
var ErrCutShort = errors.New("the node went away before its answer was complete")

// Buffer gathers small writes, and passes them on within flushGap. It is safe for concurrent use.
type Buffer struct {
	mu     sync.Mutex
	out    *bufio.Writer
	then   func() error
	timer  *time.Timer
	closed bool
}

// NewBuffer returns a buffer for w, which calls then, if given, after each timed flush.
func NewBuffer(w io.Writer, then func() error) *Buffer {
	return &Buffer{out: bufio.NewWriterSize(w, 64<<10), then: then}
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.timer == nil {
		b.timer = time.AfterFunc(flushGap, func() { _ = b.Flush() })
	}
	return b.out.Write(p)
}

// Flush passes on what has been written.
func (b *Buffer) Flush() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.flush()
}

func (b *Buffer) flush() error {
	if b.timer != nil {
		b.timer.Stop()
	}
	if b.timer = nil; b.closed {
		return nil
	}
	if err := b.out.Flush(); err != nil || b.then == nil {
		return err
	}
	return b.then()
}

// Close flushes for the last time.
func (b *Buffer) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer func() { b.closed = true }()
	return b.flush()
}
