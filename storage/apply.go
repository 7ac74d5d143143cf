package storage

import (
	"fmt"
	"slices"

	"crawler/scheduler/weburl"
	"crawler/storage/codec"
)

// apply derives the index from a record. It decides nothing, so that every copy
// of a slot comes to the same state.
func (s *Store) apply(c *slotCopy, epoch Epoch, l location, change *Change) {
	if c.Part == 0 {
		s.lastPart++
		c.Part = s.lastPart
	}
	if awaited := c.Awaited; awaited != nil && c.Head < awaited.Head {
		c.Epochs = awaited.epochsUpTo(min(l.seq, awaited.Head))
	}
	if epoch != c.LastEpoch() {
		c.Epochs = append(c.Epochs, EpochStart{epoch, l.seq})
		s.abandonAllBut(c, nil) // their writer has gone
	}
	c.Head, c.SealedAt = l.seq, change.SealedAt
	s.unfolded += l.size

	l.kept = change.Page != nil || change.piece != nil
	if l.kept {
		c.Bytes += int64(l.size)
	} else {
		c.Logged += int64(l.size)
	}
	if change.piece != nil {
		l.body = change.piece.body
		c.noteUnclaimed(l.body)
	}
	s.place(c, l)
	if change.Page != nil {
		change.Page.encode(s.newValue())
		s.put(c, s.key.version(change.Page.Kind, Version{change.Page.URL, l.seq}))
		c.claim(change.Page.Pieces.First)
	}
	if c.Awaited == nil || l.seq > c.Awaited.Head { // otherwise the snapshot will say what became of the rest
		s.applyState(c, l.seq, change)
	}
}

func (s *Store) applyState(c *slotCopy, seq Seq, change *Change) {
	if p := change.Page; p != nil {
		if p.ComparesByBody() && p.DuplicateOf == "" {
			s.putDigest(c, p.Digest, Version{p.URL, seq})
		}
		if change.Likeness != (Digest{}) {
			s.putDigest(c, change.Likeness, Version{p.URL, seq})
		}
		if change.Tally != (Tally{}) {
			s.newValue().Int(change.Tally.Count)
			s.put(c, s.key.tally(p.URL.Host(), change.Tally.Family))
		}
	}
	s.applyEntries(c, change.Entries, change.restated)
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
	for n, p := range change.LinkBatches {
		WriteLinks(s.newValue(), p.Links)
		s.put(c, s.key.parcel(LinkBatchID{p.To, seq, n}))
		c.LinkBatches++
	}
	for _, id := range change.Delivered {
		if s.remove(c, s.key.parcel(id)) {
			c.LinkBatches--
		}
	}
	for _, v := range change.Erased {
		why := deleted
		if change.Page != nil {
			why = replaced
		}
		if s.erase(c, s.key.version(KindPage, v), why) || s.erase(c, s.key.version(KindRobots, v), why) {
			c.LastErase = seq
		}
	}
	if change.Progress != nil {
		c.Progress, c.ProgressAt = *change.Progress, seq
	}
	if c.claim(change.abandoned) {
		s.releaseBody(c, change.abandoned, seq, replaced)
	}
	if change.rows != nil {
		s.applyRows(c, change.rows)
	}
	if change.snapshot != nil {
		s.applySnapshot(c, change.snapshot)
	}
}

// erase forgets the response with this key, and reports whether there was one.
func (s *Store) erase(c *slotCopy, k key, why death) bool {
	value := s.index.Get(c.Part, k)
	if value == nil {
		return false
	}
	p := s.decodePageInfo(k, value)
	s.index.Delete(c.Part, k)
	if why == replaced && p.Original != 0 {
		why = spent // a revisit has no body
	}
	if p.Pieces.First != 0 {
		s.releaseBody(c, p.Pieces.First, p.Seq, why)
	}
	if l, found := s.locate(c, p.Seq); found {
		s.release(c, l, why)
	}
	return true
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

func (s *Store) putDigest(c *slotCopy, d Digest, of Version) {
	w := s.newValue()
	w.B = key(w.B).text(string(of.URL))
	w.Uint(uint64(of.Seq))
	s.put(c, s.key.digest(of.URL.Host(), d))
}

// ComparesByBody reports whether the page can be, or have, a duplicate.
func (p *PageInfo) ComparesByBody() bool {
	return p.Kind == KindPage && p.Status == 200 && p.Original == 0 && p.Size > 0
}

func (s *Store) applyEntries(c *slotCopy, entries []Entry, restated bool) {
	if restated { // what the copy has already keeps its place in the queue
		entries = slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool {
			old := s.entry(c, e.URL)
			e.order = old.order
			return e == old
		})
	}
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
		if (change != (Counts{}) || restated) && (i+1 == len(entries) || entries[i+1].URL.Host() != host) {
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
		return s.key.table(tableQueue).text(host).place(e.Position())
	case e.Flags&Stale != 0:
		return s.key.table(tableStale).number(e.order)
	}
	return nil
}

func (s *Store) entry(c *slotCopy, u weburl.URL) Entry {
	return s.decodeEntry(u, s.index.Get(c.Part, s.key.table(tableURLs).url(u)))
}

func (s *Store) decodeEntry(u weburl.URL, value []byte) (e Entry) {
	if value != nil {
		r := codec.Reader{B: value}
		e.decode(&r, &Link{URL: u})
		e.order = r.Uint()
		s.expectEnd(&r)
	}
	e.URL = u
	return e
}

// expectEnd halts the store if a value of the index, which has passed its checksum, was not understood. The caller holds s.mu.
func (s *Store) expectEnd(r *codec.Reader) {
	if r.Err != nil || r.More() {
		s.trouble[taskDecode] = fmt.Errorf("the index in %s was %w", s.dir, ErrUnknown)
	}
}
