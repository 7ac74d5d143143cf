package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/peer"
)

// printRows prints a scan's rows: with --json as they are, otherwise as CSV or by format. Limit 0 is all.
func printRows[Row any](ctx context.Context, t *target, r api.ScanRequest, limit uint64, format func(io.Writer, *Row)) (rows uint64, err error) {
	var unreadable int64
	err = withOutput(func(out *peer.Buffer) error {
		writeRow, end := rowWriter(t, out, format)
		write := api.Decoded(writeRow)
		if t.asJSON {
			write = api.Results(func(data []byte) error { _, err := out.Write(data); return err })
		}
		err := t.scanWithProgress(ctx, r, func(row api.Row) error {
			if row.Unreadable {
				unreadable++
			}
			err := write(row)
			if err != nil || !row.IsResult() {
				return err
			}
			rows++
			if rows == limit {
				return api.ErrEnough
			}
			return nil
		})
		if err != nil {
			return err
		}
		return end()
	})
	if errors.Is(err, api.ErrEnough) {
		err = nil
	}
	if unreadable > 0 {
		say("%s", unreadablePDFs(unreadable))
	}
	return rows, err
}

// printList prints rows that are at hand: as JSON lines, as CSV, or else by format.
func printList[Row any](t *target, rows []Row, format func(io.Writer, *Row)) error {
	return withOutput(func(out *peer.Buffer) error {
		write, end := rowWriter(t, out, format)
		for i := range rows {
			if err := write(&rows[i]); err != nil {
				return err
			}
		}
		return end()
	})
}

// rowWriter writes rows in the form that the flags ask for. After the last, end must be called.
func rowWriter[Row any](t *target, out io.Writer, format func(io.Writer, *Row)) (write func(*Row) error, end func() error) {
	if t.asCSV {
		table := newCSVTable[Row](out)
		return table.write, table.end
	}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return func(row *Row) error {
		if t.asJSON {
			return encoder.Encode(row)
		}
		format(out, row)
		_, err := out.Write(nil) // reports a failed write
		return err
	}, func() error { return nil }
}

// printStored prints the rows about a page, or says why it is not stored.
func printStored[Row any](ctx context.Context, t *target, r api.ScanRequest, format func(io.Writer, *Row)) error {
	if rows, err := printRows(ctx, t, r, 0, format); err != nil || rows > 0 {
		return err
	}
	return notStored(ctx, t, r)
}

// scanWithProgress shows a bar on the terminal for a scan that takes a while, with each node's part.
func (t *target) scanWithProgress(ctx context.Context, r api.ScanRequest, emit api.Emit) error {
	defer showProgress("")
	total := len(slices.Collect(r.Slots().All()))
	var ended, rows int64
	byNode, shownAt := map[string]int{}, time.Now()
	return t.Scan(ctx, r, func(row api.Row) error {
		if row.End {
			ended++
			byNode[string(row.Data)]++
		} else if row.IsResult() {
			rows++
		}
		if (row.End || rows%64 == 0) && time.Since(shownAt) > progressGap/2 {
			const width = 20
			filled := int(ended) * width / total
			line := fmt.Sprintf("[%s%s] %d/%d slots, %s", strings.Repeat("#", filled), strings.Repeat(".", width-filled), ended, total, count(rows, "result"))
			for _, name := range slices.Sorted(maps.Keys(byNode)) {
				line += fmt.Sprintf("; %s: %d", name, byNode[name])
			}
			showProgress(oneLine(line))
			shownAt = time.Now()
		}
		return emit(row)
	})
}

// notStored says why there is no page for a URL.
func notStored(ctx context.Context, t *target, r api.ScanRequest) error {
	if !r.At.IsZero() {
		return fmt.Errorf("no version of %s was stored by %s: `crawler pages history` lists those that are", r.URLs[0], r.At.Format(time.RFC3339))
	}
	state, err := api.One[api.URLState](ctx, t, api.ScanRequest{Kind: api.Why, URLs: r.URLs})
	if state == nil {
		return cmp.Or(err, fmt.Errorf("%s is not stored on the nodes that could be read", r.URLs[0]))
	}
	return fmt.Errorf("%s is not stored (%s): %s", state.URL, state.State, oneLine(state.Reason))
}
