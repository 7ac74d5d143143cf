package storage

import (
	"context"
	"iter"
	"slices"

	"crawler/scheduler/weburl"
)

// browseBatch is how many rows are read in one hold of a copy's lock.
const browseBatch = 512

// browse yields a table's rows without holding the lock while its caller works.
// If the copy is truncated meanwhile the rows end early, which Truncations reveals.
func browse[Row any](s *Store, slot weburl.Slot, prefix, from key, decode func(t *tables, k, value []byte) Row) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		var rows []Row
		for next := from; ; {
			start := next
			rows, next = rows[:0], nil
			c := s.copies.lock(slot)
			c.index.Scan(prefix, start, func(k, value []byte) bool {
				if len(rows) == browseBatch {
					next = slices.Clone(k)
					return false
				}
				rows = append(rows, decode(&c.index, k, value))
				return true
			})
			c.mu.Unlock()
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

// Range selects URLs of a slot, which are ordered by host and then by URL.
type Range struct {
	Host   string     // only this host
	Prefix string     // with Host: only URLs that start with this
	From   weburl.URL // start at this URL
}

func (r Range) keys(table byte) (prefix, from key) {
	prefix = (key{table})
	if r.Host != "" {
		prefix = append(prefix.text(r.Host), r.Prefix...)
	}
	if r.From != "" {
		from = key{table}.url(r.From)
	}
	return prefix, from
}

// Entry returns what is known of a URL, as of its slot's head.
func (s *Store) Entry(slot weburl.Slot, u weburl.URL) Entry {
	c := s.copies.lock(slot)
	defer c.mu.Unlock()
	return c.index.entry(u)
}

// Entries yields what is known of the URLs in a range.
func (s *Store) Entries(slot weburl.Slot, r Range) iter.Seq[Entry] {
	prefix, from := r.keys(tableURLs)
	return browse(s, slot, prefix, from, func(t *tables, k, value []byte) Entry {
		u, _ := urlOf(k)
		return t.decodeEntry(u, value)
	})
}

// Pages yields every kept version and revisit of the pages in a range, each URL's newest first.
func (s *Store) Pages(slot weburl.Slot, r Range) iter.Seq[PageInfo] {
	prefix, from := r.keys(tablePages)
	return browse(s, slot, prefix, from, (*tables).decodePageInfo)
}

// Auxiliaries is like Pages, for robots.txt files and sitemaps.
func (s *Store) Auxiliaries(slot weburl.Slot, r Range) iter.Seq[PageInfo] {
	prefix, from := r.keys(tableAuxiliary)
	return browse(s, slot, prefix, from, (*tables).decodePageInfo)
}

// Versions yields the kept versions and revisits of one page, newest first.
func (s *Store) Versions(u weburl.URL) iter.Seq[PageInfo] { return s.VersionsOf(KindPage, u) }

// VersionsOf is Versions for the pages or, given any other kind, for the auxiliary responses of a URL.
func (s *Store) VersionsOf(kind Kind, u weburl.URL) iter.Seq[PageInfo] {
	return browse(s, u.Slot(), key{kind.table()}.url(u), nil, (*tables).decodePageInfo)
}

// HostRow is a host's name and counts.
type HostRow struct {
	Name string
	Counts
}

// Hosts yields a slot's hosts, starting at from, in the order of their names read backwards.
func (s *Store) Hosts(slot weburl.Slot, from string) iter.Seq[HostRow] {
	return browse(s, slot, key{tableCounts}, key{}.counts(from), func(_ *tables, k, value []byte) HostRow {
		name := slices.Clone(k[1:])
		slices.Reverse(name)
		return HostRow{string(name), decodeCounts(value)}
	})
}

// PageRecords yields the numbers of the records in (after, upTo] that have a kept response, in order.
// Among the records of format 1 it cannot tell, and yields them all.
func (s *Store) PageRecords(slot weburl.Slot, after, upTo Seq) iter.Seq[Seq] {
	return func(yield func(Seq) bool) {
		for l := range s.reader.locations(slot, after, upTo) {
			if (l.kept && l.body == 0 || l.unsorted) && !yield(l.seq) {
				return
			}
		}
	}
}

// ReadPage reads the page of a record. It returns nil for a record that has none, and ErrErased for one that was trimmed.
func (s *Store) ReadPage(ctx context.Context, slot weburl.Slot, seq Seq) (*Page, error) {
	l, err := s.reader.find(slot, seq)
	if err != nil {
		return nil, err
	}
	_, r, err := s.reader.readHealed(ctx, make([]byte, 0, l.size), slot, l)
	if err != nil {
		return nil, err
	}
	page, err := r.page()
	return page, s.faults.haltOn(err)
}

// Kept reports whether a stored response has not been erased.
func (s *Store) Kept(slot weburl.Slot, p *PageInfo) bool {
	c := s.copies.lock(slot)
	defer c.mu.Unlock()
	return c.index.Get(c.index.key.version(p.Kind, Version{p.URL, p.Seq})) != nil
}
