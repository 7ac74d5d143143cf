package api

import (
	"context"
	"encoding/json"
	"errors"

	"crawler/crawler/internal/peer"
	"crawler/scheduler/weburl"
)

// Row is one result, or with no Data a mark of progress. It is valid only while it is being emitted.
type Row struct {
	Slot weburl.Slot
	Key  string
	Data []byte
	// End says that the slot has no more rows. Data is then the name of the node that read it.
	End bool
	// Damaged says that the row stands for a page that cannot be read. Data is then a sentence that names it and the remedy.
	Damaged bool
	// Unreadable says that the row is of a PDF which could not be searched in full.
	Unreadable bool
}

// IsResult reports whether the row is more than a mark of progress.
func (r Row) IsResult() bool { return !r.End && !r.Damaged && len(r.Data) > 0 }

// Emit takes rows one at a time. Its error ends the scan.
type Emit func(Row) error

// ErrEnough is for an Emit that has all the rows it wants.
var ErrEnough = errors.New("enough rows")

// ErrCutShort means that the node which was answering went away.
var ErrCutShort = peer.ErrCutShort

// Source answers for the whole group.
type Source interface {
	Scan(ctx context.Context, r ScanRequest, emit Emit) error
}

// Results passes on only the data of the rows that have results.
func Results(take func([]byte) error) Emit {
	return func(row Row) error {
		if !row.IsResult() {
			return nil
		}
		return take(row.Data)
	}
}

// Decoded passes on the results of a kind of scan whose rows are JSON.
func Decoded[Result any](take func(*Result) error) Emit {
	return Results(func(data []byte) error {
		result := new(Result)
		if err := json.Unmarshal(data, result); err != nil {
			return err
		}
		return take(result)
	})
}

// One returns the only result of a request about a URL, or nil if there is none.
func One[Result any](ctx context.Context, source Source, r ScanRequest) (only *Result, err error) {
	err = source.Scan(ctx, r, Decoded(func(result *Result) error { only = result; return nil }))
	return only, err
}
