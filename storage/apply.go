package storage

import (
	"crawler/scheduler/weburl"
	"crawler/storage/codec"
	"crawler/storage/journal"
)

// apply derives the index from a record. It decides nothing, so that every copy
// of a slot comes to the same state.
func (s *Store) apply(c *slotCopy, epoch Epoch, seq Seq, at journal.Number, size int, change *Change) {
	if c.Part == 0 {
		s.lastPart++
		c.Part = s.lastPart
	}
	if epoch != c.LastEpoch() {
		c.Epochs = append(c.Epochs, EpochStart{epoch, seq})
	}
	c.Head, c.SealedAt = seq, change.SealedAt
	if change.Page != nil || len(change.Entries)+len(change.Parcels) > 0 {
		c.Bytes += int64(size)
	}
	s.unfolded += size

	w := s.newValue()
	w.Uint(uint64(at))
	w.Int(size)
	s.put(c, s.key.table(tableRecords).number(uint64(seq)))

	if change.Page != nil {
		s.applyPage(c, seq, &change.Page.PageInfo)
		if u := change.Page.URL; change.Likeness != (Digest{}) {
			s.index.Put(c.Part, s.key.digest(u.Host(), change.Likeness), []byte(u))
		}
		if change.Tally != (Tally{}) {
			s.newValue().Int(change.Tally.Count)
			s.put(c, s.key.tally(change.Page.URL.Host(), change.Tally.Family))
		}
	}
	s.applyEntries(c, change.Entries)
	if h := change.Host; h != nil {
		h.encode(s.newValue())
		s.put(c, s.key.table(tableHosts).text(h.Name))
	}
	if o := change.Origin; o != nil {
		o.encode(s.newValue())
		s.put(c, s.key.table(tableOrigins).text(o.Name))
	}
	if k := change.Cookies; k != nil {
		s.newValue().Bytes(k.Jar)
		s.put(c, s.key.table(tableCookies).text(k.Host))
	}
	for n, p := range change.Parcels {
		WriteLinks(s.newValue(), p.Links)
		s.put(c, s.key.parcel(ParcelID{p.To, seq, n}))
		c.Parcels++
	}
	for _, id := range change.Delivered {
		if s.remove(c, s.key.parcel(id)) {
			c.Parcels--
		}
	}
	for _, v := range change.Erased {
		if l, ok := s.locate(c, v.Seq); ok && (s.remove(c, s.key.version(KindPage, v)) || s.remove(c, s.key.version(KindRobots, v))) {
			s.discard(l)
			c.Bytes -= int64(l.size)
			c.LastErase = seq
		}
	}
	if change.Progress != nil {
		c.Progress, c.ProgressAt = *change.Progress, seq
	}
}

func (s *Store) newValue() *codec.Writer {
	s.value.B = s.value.B[:0]
	return &s.value
}

// put stores the value that was built since newValue.
func (s *Store) put(c *slotCopy, k key) { s.index.Put(c.Part, k, s.value.B) }

func (s *Store) remove(c *slotCopy, k key) bool {
	present := s.index.Get(c.Part, k) != nil
	if present {
		s.index.Delete(c.Part, k)
	}
	return present
}

func (s *Store) applyPage(c *slotCopy, seq Seq, p *PageInfo) {
	p.encode(s.newValue())
	s.put(c, s.key.version(p.Kind, Version{p.URL, seq}))
	if p.ComparesByBody() && p.DuplicateOf == "" {
		s.index.Put(c.Part, s.key.digest(p.URL.Host(), p.Digest), []byte(p.URL))
	}
}

// ComparesByBody reports whether the page can be, or have, a duplicate.
func (p *PageInfo) ComparesByBody() bool {
	return p.Kind == KindPage && p.Status == 200 && p.Original == 0 && p.Size > 0
}

func (s *Store) applyEntries(c *slotCopy, entries []Entry) {
	var change Counts
	for i := range entries {
		e := &entries[i]
		host := e.URL.Host()
		old := s.entry(c, e.URL)
		s.relist(c, host, &old, e)
		w := s.newValue()
		e.encode(w, &Link{URL: e.URL})
		w.Uint(e.order)
		s.put(c, s.key.table(tableURLs).url(e.URL))

		change.count(&old, -1)
		change.count(e, 1)
		c.Outcomes.count(&old, -1)
		c.Outcomes.count(e, 1)
		if change != (Counts{}) && (i+1 == len(entries) || entries[i+1].URL.Host() != host) {
			c.Add(change)
			k := s.key.counts(host)
			change.Add(decodeCounts(s.index.Get(c.Part, k)))
			change.encode(s.newValue())
			s.put(c, k)
			change = Counts{}
		}
	}
}

// relist keeps a URL in its host's queue or among the stale pages, as its entry says.
func (s *Store) relist(c *slotCopy, host string, old, e *Entry) {
	if k := s.listing(host, old); k != nil {
		s.index.Delete(c.Part, k)
		if k[0] == tableStale {
			c.Stale--
		}
	}
	c.Order++
	e.order = c.Order
	if k := s.listing(host, e); k != nil {
		s.index.Put(c.Part, k, []byte(e.URL))
		if k[0] == tableStale {
			c.Stale++
		}
	}
}

func (s *Store) listing(host string, e *Entry) key {
	switch {
	case e.State == Queued:
		return s.key.table(tableQueue).text(host).place(e.Place())
	case e.Flags&Stale != 0:
		return s.key.table(tableStale).number(e.order)
	}
	return nil
}

func (s *Store) entry(c *slotCopy, u weburl.URL) Entry {
	return decodeEntry(u, s.index.Get(c.Part, s.key.table(tableURLs).url(u)))
}

func decodeEntry(u weburl.URL, value []byte) (e Entry) {
	if value != nil {
		r := codec.Reader{B: value}
		e.decode(&r, &Link{URL: u})
		e.order = r.Uint()
	}
	e.URL = u
	return e
}
