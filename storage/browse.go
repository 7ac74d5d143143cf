package storage

import (
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"slices"

	"crawler/scheduler/weburl"
	"crawler/storage/codec"
	"crawler/storage/journal"
)

// browseBatch is how many rows are read in one hold of the store's lock.
const browseBatch = 512

// browse yields a table's rows without holding the lock while its caller works.
// If the copy is cut meanwhile the rows end early, which Cuts reveals.
func browse[Row any](s *Store, slot weburl.Slot, prefix, from key, decode func(k, value []byte) Row) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		var rows []Row
		for next := from; ; {
			start := next
			rows, next = rows[:0], nil
			s.scan(slot, prefix, start, func(k, value []byte) bool {
				if len(rows) == browseBatch {
					next = slices.Clone(k)
					return false
				}
				rows = append(rows, decode(k, value))
				return true
			})
			for _, row := range rows {
				if !yield(row) {
					return
				}
			}
			if next == nil {
				return
			}
		}
	}
}

// Cuts counts the times that a copy was cut. A read that spans a cut is incomplete.
func (s *Store) Cuts(slot weburl.Slot) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.copies[slot].cuts
}

// Range selects URLs of a slot, which are ordered by host and then by URL.
type Range struct {
	Host   string     // only this host
	Prefix string     // with Host: only URLs that start with this
	From   weburl.URL // start at this URL
}

func (r Range) keys(table byte) (prefix, from key) {
	if prefix = (key{table}); r.Host != "" {
		prefix = append(prefix.text(r.Host), r.Prefix...)
	}
	if r.From != "" {
		from = key{table}.url(r.From)
	}
	return prefix, from
}

// Entries yields what is known of the URLs in a range.
func (s *Store) Entries(slot weburl.Slot, r Range) iter.Seq[Entry] {
	prefix, from := r.keys(tableURLs)
	return browse(s, slot, prefix, from, func(k, value []byte) Entry {
		u, _ := urlOf(k)
		return decodeEntry(u, value)
	})
}

// Pages yields every kept version and revisit of the pages in a range, each URL's newest first.
func (s *Store) Pages(slot weburl.Slot, r Range) iter.Seq[PageInfo] {
	prefix, from := r.keys(tablePages)
	return browse(s, slot, prefix, from, decodePageInfo)
}

// Auxiliaries is like Pages, for robots.txt files and sitemaps.
func (s *Store) Auxiliaries(slot weburl.Slot, r Range) iter.Seq[PageInfo] {
	prefix, from := r.keys(tableAuxiliary)
	return browse(s, slot, prefix, from, decodePageInfo)
}

// Versions yields the kept versions and revisits of one page, newest first.
func (s *Store) Versions(u weburl.URL) iter.Seq[PageInfo] {
	return browse(s, u.Slot(), key{tablePages}.url(u), nil, decodePageInfo)
}

func decodePageInfo(k, value []byte) PageInfo {
	u, rest := urlOf(k)
	p := PageInfo{URL: u, Seq: Seq(^binary.BigEndian.Uint64(rest))}
	p.decode(&codec.Reader{B: value})
	return p
}

// HostRow is a host's name and counts.
type HostRow struct {
	Name string
	Counts
}

// Hosts yields a slot's hosts, starting at from, in the order of their names read backwards.
func (s *Store) Hosts(slot weburl.Slot, from string) iter.Seq[HostRow] {
	return browse(s, slot, key{tableCounts}, key{}.counts(from), func(k, value []byte) HostRow {
		name := slices.Clone(k[1:])
		slices.Reverse(name)
		return HostRow{string(name), decodeCounts(value)}
	})
}

// ReadPage reads the page of a record. It returns nil for a record that has none.
func (s *Store) ReadPage(ctx context.Context, slot weburl.Slot, seq Seq) (*Page, error) {
	found := s.locations(slot, seq-1, seq, 1)
	if len(found) == 0 {
		return nil, errors.Join(ErrDamaged, journal.ErrGone, s.Broken())
	}
	_, r, err := s.readHealed(ctx, make([]byte, 0, found[0].size), slot, found[0])
	if err != nil {
		return nil, err
	}
	return r.page()
}

// Kept reports whether a stored response has not been erased.
func (s *Store) Kept(slot weburl.Slot, p *PageInfo) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.index.Get(s.copies[slot].Part, s.key.version(p.Kind, Version{p.URL, p.Seq})) != nil
}
