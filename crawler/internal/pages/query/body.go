package query

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/pages/export"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

const (
	// bodyRow is the most bytes of a body in one row.
	bodyRow = 256 << 10
	// wholeKey follows the last row of a body. The other keys are how many bytes have been sent.
	wholeKey = "whole"
)

func (s *scan) body() error {
	after := s.After[s.slot]
	if after == wholeKey {
		return nil
	}
	info := &storage.PageInfo{URL: s.URLs[0], Seq: storage.Seq(s.Seq)}
	for version := range s.store.Auxiliaries(s.slot, storage.Range{Host: info.URL.Host(), Prefix: string(info.URL)}) {
		if version.Seq == storage.Seq(s.Seq) {
			info.Kind = version.Kind
		}
	}
	page, err := s.page(info)
	if err != nil || page.URL != info.URL {
		return unlessErased(err)
	}
	sent, _ := strconv.ParseInt(after, 10, 64)
	stored, row := s.openAt(page, max(sent, 0)), make([]byte, bodyRow)
	for {
		n, err := stored.Read(row)
		sent += int64(n)
		if n > 0 {
			if err := s.send(strconv.FormatInt(sent, 10), row[:n]); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return s.send(wholeKey, nil)
		} else if err != nil {
			return unlessErased(err)
		}
	}
}

// Bodies returns an opener of the large bodies that rows leave out. Each is read in a scan of its
// own, which goes on from another copy if a node dies.
func Bodies(ctx context.Context, source api.Source, partial bool) export.Opener {
	return func(u weburl.URL, seq storage.Seq) io.ReadCloser {
		ctx, cancel := context.WithCancel(ctx)
		out, in := io.Pipe()
		b := &openBody{out, cancel, make(chan struct{})}
		go func() {
			defer close(b.ended)
			whole := false
			err := source.Scan(ctx, api.ScanRequest{Kind: api.Body, URLs: []weburl.URL{u}, Seq: uint64(seq), Partial: partial}, func(row api.Row) (err error) {
				whole = whole || row.Key == wholeKey
				if row.IsResult() {
					_, err = in.Write(row.Data)
				}
				return err
			})
			if err == nil && !whole {
				err = fmt.Errorf("%s was replaced or deleted while it was being read (%w): ask again", u, storage.ErrErased)
			}
			in.CloseWithError(err)
		}()
		return b
	}
}

type openBody struct {
	*io.PipeReader
	cancel context.CancelFunc
	ended  chan struct{}
}

func (b *openBody) Close() error {
	b.cancel()
	err := b.PipeReader.Close()
	<-b.ended
	return err
}

// Stored returns the stored bytes of a page that came in a row.
func Stored(page *storage.Page, open export.Opener) io.ReadCloser {
	if page.Pieces == (storage.Pieces{}) {
		return io.NopCloser(bytes.NewReader(page.Body))
	}
	return open(page.URL, page.Seq)
}

// Decode is Stored with the content coding undone. It unpacks no more than the page's size, or than limit if that is more.
func Decode(page *storage.Page, open export.Opener, limit int) io.ReadCloser {
	stored := Stored(page, open)
	return struct {
		io.Reader
		io.Closer
	}{coding.NewReader(stored, page.StoredEncoding(), max(page.Size, limit)), stored}
}
