package storage

import (
	"context"

	"crawler/scheduler/weburl"
)

// Deletions returns the URLs that lost a response in the records (after, upTo], other than to a newer one.
// It fails with ErrErased if a snapshot has taken the place of some of those records.
func (s *Store) Deletions(ctx context.Context, slot weburl.Slot, after, upTo Seq) (urls []weburl.URL, err error) {
	var buffer []byte
	for l := range s.reader.locations(slot, after, upTo) {
		if l.body != 0 {
			continue
		}
		var r record
		buffer, r, err = s.reader.readHealed(ctx, buffer[:0], slot, l)
		if r.raw == nil { // damage to the bulk alone does not matter here
			return nil, err
		}
		change, err := r.decode()
		if err != nil {
			return nil, s.faults.haltOn(err)
		}
		for _, v := range change.Erased {
			replaced := change.Page != nil && change.Page.URL == v.URL && v.Seq < l.seq
			if !replaced && (len(urls) == 0 || urls[len(urls)-1] != v.URL) {
				urls = append(urls, v.URL)
			}
		}
	}
	if s.Summary(slot).Base > after {
		return nil, ErrErased
	}
	return urls, nil
}
