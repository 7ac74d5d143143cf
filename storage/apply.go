package storage

import (
	"slices"

	"crawler/storage/journal"
	"crawler/storage/sorted"
)

// apply derives the index from a record. It decides nothing, so that every copy
// of a slot comes to the same state.
func (c *slotCopy) apply(epoch Epoch, l location, change *Change) {
	if c.Part == 0 {
		c.Part = sorted.Part(c.all.lastPart.Add(1))
		c.index.Reset(c.Part)
	}
	if awaited := c.Awaited; awaited != nil && c.Head < awaited.Head {
		c.Epochs = awaited.epochsUpTo(min(l.seq, awaited.Head))
	}
	if epoch != c.LastEpoch() {
		c.Epochs = append(c.Epochs, EpochStart{epoch, l.seq})
		c.abandonAllBut(nil) // no page of the new epoch can take the old one's pieces
	}
	c.Head, c.SealedAt = l.seq, change.SealedAt
	c.all.unflushed.Add(int64(l.size))

	l.kept = change.Page != nil || change.piece != nil
	if l.kept {
		c.Bytes += int64(l.size)
	} else {
		c.Logged += int64(l.size)
	}
	if change.piece != nil {
		l.body = change.piece.body
		if !slices.Contains(c.Unclaimed, l.body) {
			c.Unclaimed = append(c.Unclaimed, l.body)
		}
	}
	c.index.putLocation(l)
	if change.Page != nil {
		change.Page.encode(c.index.newValue())
		c.index.put(c.index.key.version(change.Page.Kind, Version{change.Page.URL, l.seq}))
		c.claim(change.Page.Pieces.First)
	}
	if c.Awaited == nil || l.seq > c.Awaited.Head { // before its base, the awaited snapshot will bring the state
		c.applyState(l.seq, change)
	}
}

func (c *slotCopy) applyState(seq Seq, change *Change) {
	t := &c.index
	if p := change.Page; p != nil {
		if p.ComparesByBody() && p.DuplicateOf == "" {
			t.putDigest(p.Digest, Version{p.URL, seq})
		}
		if change.Likeness != (Digest{}) {
			t.putDigest(change.Likeness, Version{p.URL, seq})
		}
		if change.Tally != (Tally{}) {
			t.newValue().Int(change.Tally.Count)
			t.put(t.key.tally(p.URL.Host(), change.Tally.Family))
		}
	}
	c.applyEntries(change.Entries, change.restated)
	if h := change.Host; h != nil {
		h.encode(t.newValue())
		t.put(t.key.table(tableHosts).text(h.Name))
	}
	if o := change.Origin; o != nil {
		o.encode(t.newValue())
		t.put(t.key.table(tableOrigins).text(o.Name))
	}
	if k := change.Cookies; k != nil {
		t.newValue().Bytes(k.Jar)
		t.put(t.key.table(tableCookies).text(k.Host))
	}
	for n, p := range change.LinkBatches {
		WriteLinks(t.newValue(), p.Links)
		t.put(t.key.linkBatch(LinkBatchID{p.To, seq, n}))
		c.LinkBatches++
	}
	for _, id := range change.Delivered {
		if k := t.key.linkBatch(id); t.Get(k) != nil {
			t.Delete(k)
			c.LinkBatches--
		}
	}
	for _, v := range change.Erased {
		why := deleted
		if change.Page != nil {
			why = replaced
		}
		if c.erase(t.key.version(KindPage, v), why) || c.erase(t.key.version(KindRobots, v), why) {
			c.LastErase = seq
		}
	}
	if change.Progress != nil {
		c.Progress, c.ProgressAt = *change.Progress, seq
	}
	if c.claim(change.abandoned) {
		c.releaseBody(change.abandoned, seq, replaced)
	}
	if change.rows != nil {
		c.applyRows(change.rows)
	}
	if change.snapshot != nil {
		c.applySnapshot(change.snapshot)
	}
}

// erase forgets the response with this key, and reports whether there was one.
func (c *slotCopy) erase(k key, why death) bool {
	value := c.index.Get(k)
	if value == nil {
		return false
	}
	p := c.index.decodePageInfo(k, value)
	c.index.Delete(k)
	if why == replaced && p.Original != 0 {
		why = spent // a revisit has no body
	}
	if p.Pieces.First != 0 {
		c.releaseBody(p.Pieces.First, p.Seq, why)
	}
	if l, found := c.index.locate(p.Seq); found {
		c.release(l, why)
	}
	return true
}

// ComparesByBody reports whether the page can be, or have, a duplicate.
func (p *PageInfo) ComparesByBody() bool {
	return p.Kind == KindPage && p.Status == 200 && p.Original == 0 && p.Size > 0
}

func (c *slotCopy) applyEntries(entries []Entry, restated bool) {
	if restated { // skip the entries that the copy has already, so that they keep their positions in the queue
		entries = slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool {
			old := c.index.entry(e.URL)
			e.order = old.order
			return e == old
		})
	}
	var change Counts
	for i := range entries {
		e := &entries[i]
		host := e.URL.Host()
		old := c.index.entry(e.URL)
		c.relist(host, &old, e)
		w := c.index.newValue()
		e.encode(w, &Link{URL: e.URL})
		w.Uint(e.order)
		c.index.put(c.index.key.table(tableURLs).url(e.URL))

		change.count(&old, -1)
		change.count(e, 1)
		c.Outcomes.count(&old, -1)
		c.Outcomes.count(e, 1)
		if (change != (Counts{}) || restated) && (i+1 == len(entries) || entries[i+1].URL.Host() != host) {
			c.Add(change)
			k := c.index.key.counts(host)
			change.Add(decodeCounts(c.index.Get(k)))
			change.encode(c.index.newValue())
			c.index.put(k)
			change = Counts{}
		}
	}
}

// relist keeps a URL on the list that its entry calls for.
func (c *slotCopy) relist(host string, old, e *Entry) {
	if k := c.index.listing(host, old); k != nil {
		c.index.Delete(k)
		c.countListed(k, -1)
	}
	c.Order++
	e.order = c.Order
	if k := c.index.listing(host, e); k != nil {
		c.index.Put(k, []byte(e.URL))
		c.countListed(k, 1)
	}
}

func (c *slotCopy) countListed(k key, sign int64) {
	switch k[0] {
	case tableStale:
		c.Stale += sign
	case tableToRender:
		c.Unrendered += sign
	}
}

// release gives up the bulk of a kept record. Its main part stays in the log until a snapshot passes it.
func (c *slotCopy) release(l location, why death) {
	c.Bytes -= int64(l.size)
	c.index.deleteLocation(l)
	if l.isLost() {
		return
	}
	if l.bulk == 0 { // format 1 did not note it
		l.bulk = l.size - frameSize
	}
	c.discard(l.at, l.bulk, why)
	c.index.putLocation(location{seq: l.seq, at: l.at, size: l.size - l.bulk})
	if l.seq > c.Base {
		c.Logged += int64(l.size - l.bulk)
	}
	c.Trimmed = min(c.Trimmed, l.seq-1)
}

func (c *slotCopy) releaseBody(body, upTo Seq, why death) {
	for _, l := range c.index.piecesOf(body, upTo) {
		c.release(l, why)
	}
}

// claim takes a body off the list of unclaimed ones, and reports whether it was there.
func (c *slotCopy) claim(body Seq) bool {
	i := slices.Index(c.Unclaimed, body)
	if i >= 0 {
		c.Unclaimed = slices.Delete(c.Unclaimed, i, i+1)
	}
	return i >= 0
}

// abandonAllBut frees the unclaimed bodies that are not among the given ones.
func (c *slotCopy) abandonAllBut(wanted []Seq) {
	for _, body := range c.Unclaimed {
		if !slices.Contains(wanted, body) {
			c.releaseBody(body, c.Head, replaced)
		}
	}
	c.Unclaimed = slices.Clone(wanted)
}

// discard counts bytes of a record as dead.
func (c *slotCopy) discard(at journal.Number, size int, why death) {
	c.all.space.discard(c.slot, at, size, why)
}
