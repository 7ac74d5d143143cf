package main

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

	"crawler/crawler/query"
)

// printRows prints a scan's rows: with --json as they are, otherwise by format. Limit 0 is all.
func printRows[Row any](ctx context.Context, t *target, r query.Request, limit int64, format func(io.Writer, *Row)) (rows int64, err error) {
	err = withOutput(func(out *query.Buffer) error {
		return t.scanWithProgress(ctx, r, query.Results(func(data []byte) (err error) {
			if t.asJSON {
				_, err = out.Write(data)
			} else if row := new(Row); json.Unmarshal(data, row) == nil {
				format(out, row)
				_, err = out.Write(nil) // reports a failed write
			}
			if rows++; rows == limit && err == nil {
				return errEnough
			}
			return err
		}))
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return rows, err
}

// scanWithProgress shows a bar on the terminal for a scan that takes a while, with each node's part.
func (t *target) scanWithProgress(ctx context.Context, r query.Request, emit query.Emit) error {
	defer showProgress("")
	total := len(slices.Collect(r.Slots().All()))
	var ended, rows int64
	byNode, shownAt := map[string]int{}, time.Now()
	return t.scan(ctx, r, func(row query.Row) error {
		if row.End {
			ended++
			byNode[string(row.Data)]++
		} else if len(row.Data) > 0 {
			rows++
		}
		if (row.End || rows%64 == 0) && r.Kind != query.Follow && time.Since(shownAt) > progressGap/2 {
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

// scanOne returns the one row of a request about a URL, or nil.
func scanOne[Row any](ctx context.Context, t *target, r query.Request) (row *Row, err error) {
	err = t.scan(ctx, r, query.Results(func(data []byte) error {
		row = new(Row)
		return json.Unmarshal(data, row)
	}))
	return row, err
}

// notStored says why there is no page for a URL.
func notStored(ctx context.Context, t *target, r query.Request) error {
	if !r.At.IsZero() {
		return fmt.Errorf("no version of %s was stored by %s: `crawler pages history` lists those that are", r.URLs[0], r.At.Format(time.RFC3339))
	}
	fate, err := scanOne[query.Fate](ctx, t, query.Request{Kind: query.Why, URLs: r.URLs})
	if fate == nil {
		return cmp.Or(err, fmt.Errorf("%s is not stored on the nodes that could be read", r.URLs[0]))
	}
	return fmt.Errorf("%s is not stored (%s): %s", fate.URL, fate.State, oneLine(fate.Reason))
}
