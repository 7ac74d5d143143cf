package peer

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"crawler/gcs/transport"
	"crawler/scheduler/weburl"
	"crawler/storage/codec"
)

// Row is one result of a call that streams them. It converts to api.Row, which explains the fields.
type Row struct {
	Slot                     weburl.Slot
	Key                      string
	Data                     []byte
	End, Damaged, Unreadable bool
}

// A stream is rows, each in a frame, and then an outcome: without one, it was cut short.
const (
	wireRow = iota
	wireEnd
	wireOutcome // the key is an error's text, or empty
	wireDamaged
	wireUnreadable
	wireKinds

	maxRow = 1<<31 - 1
)

// RowHandler serves a function that [Client.Rows] reaches.
func RowHandler[In any](run func(context.Context, In, func(Row) error) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		if err := Decode(w, r, &in); err != nil {
			Refuse(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		out := NewBuffer(w, http.NewResponseController(w).Flush)
		defer out.Close()
		var head codec.Writer
		write := func(kind uint64, row Row) error {
			head.B = head.B[:0]
			start := head.BeginFrame()
			head.Uint(kind)
			head.Int(int(row.Slot))
			head.String(row.Key)
			head.EndFrame(start, len(row.Data))
			_, _ = out.Write(head.B) // an error stays, and comes again
			_, err := out.Write(row.Data)
			return err
		}
		err := run(r.Context(), in, func(row Row) error {
			switch {
			case row.End:
				return write(wireEnd, row)
			case row.Damaged:
				return write(wireDamaged, row)
			case row.Unreadable:
				return write(wireUnreadable, row)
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

// Rows posts in as JSON, and emits the rows of the answer.
func (c *Client) Rows(ctx context.Context, to transport.NodeID, path string, in any, emit func(Row) error) error {
	request, err := json.Marshal(in)
	if err != nil {
		return err
	}
	body, err := c.Stream(ctx, to, path, bytes.NewReader(request))
	if err != nil {
		return err
	}
	defer body.Close()
	rows := bufio.NewReaderSize(body, 64<<10)
	var buffer []byte
	for {
		buffer, err = codec.ReadFrame(rows, buffer, maxRow)
		if err != nil {
			return errors.Join(ErrCutShort, ctx.Err())
		}
		fields := codec.Reader{B: buffer}
		kind := fields.Below(wireKinds)
		row := Row{Slot: weburl.Slot(fields.Below(weburl.Slots)), Key: fields.String(), End: kind == wireEnd, Damaged: kind == wireDamaged, Unreadable: kind == wireUnreadable}
		row.Data = fields.B
		switch {
		case fields.Err != nil:
			return fields.Err
		case kind == wireOutcome && row.Key != "":
			return &Refusal{Status: http.StatusConflict, Message: row.Key}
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
