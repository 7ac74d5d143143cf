package storage

import (
	"time"

	"crawler/scheduler/weburl"
	"crawler/storage/codec"
)

// Seq numbers the records of a slot, from 1.
type Seq uint64

// Epoch numbers the ownerships of a slot, from 1.
type Epoch uint64

// Change is the content of one record: it reaches every copy whole or not at all.
type Change struct {
	Page        *Page
	Entries     []Entry // new states of URLs of this slot
	Host        *Host
	Origin      *Origin
	Cookies     *Cookies
	Likeness    Digest        // of the page less its numbers and tokens, where it may be part of a trap
	Tally       Tally         // of the page's host
	LinkBatches []LinkBatch   // links for other slots, which wait in the outbox
	Delivered   []LinkBatchID // link batches that leave the outbox
	Erased      []Version     // responses to forget
	Progress    *Progress
	// SealedAt ends an epoch: no request was open then, and none will be made in it.
	SealedAt time.Time

	// The store alone writes these.
	piece     *piece
	abandoned Seq  // the first piece of a body that no page will take
	restated  bool // Entries say nothing new: they are part of a snapshot
	rows      *rowRange
	snapshot  *snapshot
}

// Tally is the count that package trap keeps for a family of a host's URLs.
type Tally struct {
	Family uint32
	Count  int
}

// LinkBatch is links for one other slot.
type LinkBatch struct {
	LinkBatchID
	Links []Link
}

// LinkBatchID names a link batch within its source slot. Append sets Seq and N.
type LinkBatchID struct {
	To  weburl.Slot
	Seq Seq
	N   int
}

// Version names one stored response.
type Version struct {
	URL weburl.URL
	Seq Seq
}

// Progress says which of the group's commands a slot has carried out.
type Progress struct {
	Seeded   uint64 // seed lists queued
	Relinked uint64 // the version of the rules under which all pages gave out their links
	Swept    uint64 // the last recrawl or deletion
}

func (p *Progress) encode(w *codec.Writer) {
	w.Uint(p.Seeded)
	w.Uint(p.Relinked)
	w.Uint(p.Swept)
}

func readProgress(r *codec.Reader) Progress { return Progress{r.Uint(), r.Uint(), r.Uint()} }

// Sections of a change. Their numbers are part of the storage format. A new kind gets the
// next number, and is written only once the group's version says that every member knows it.
const (
	sectionPage = iota + 1
	sectionEntries
	sectionHost
	sectionLinkBatch
	sectionDelivered
	sectionErased
	sectionProgress
	sectionSeal
	sectionOrigin
	sectionLikeness
	sectionTally
	sectionCookies
	sectionPiece
	sectionAbandoned
	sectionRestated
	sectionRows
	sectionSnapshot
)

// model is a link that the first entry of the change probably resembles.
func (c *Change) model() *Link {
	if c.Page == nil {
		return &Link{}
	}
	return &Link{URL: c.Page.URL}
}

func (c *Change) encode(w *codec.Writer) {
	if c.Page != nil {
		w.Uint(sectionPage)
		w.String(string(c.Page.URL))
		c.Page.encode(w)
	}
	if len(c.Entries) > 0 {
		w.Uint(sectionEntries)
		w.Int(len(c.Entries))
		previous := c.model()
		for i := range c.Entries {
			c.Entries[i].encode(w, previous)
			previous = &c.Entries[i].Link
		}
	}
	if c.Host != nil {
		w.Uint(sectionHost)
		w.String(c.Host.Name)
		c.Host.encode(w)
	}
	if c.Origin != nil {
		w.Uint(sectionOrigin)
		w.After(string(c.model().URL), c.Origin.Name)
		c.Origin.encode(w)
	}
	if c.Cookies != nil {
		w.Uint(sectionCookies)
		w.String(c.Cookies.Host)
		w.Bytes(c.Cookies.Jar)
	}
	if c.Likeness != (Digest{}) {
		w.Uint(sectionLikeness)
		w.Bytes(c.Likeness[:])
	}
	if c.Tally != (Tally{}) {
		w.Uint(sectionTally)
		w.Uint(uint64(c.Tally.Family))
		w.Int(c.Tally.Count)
	}
	for _, p := range c.LinkBatches {
		w.Uint(sectionLinkBatch)
		w.Int(int(p.To))
		WriteLinks(w, p.Links)
	}
	for _, id := range c.Delivered {
		w.Uint(sectionDelivered)
		w.Int(int(id.To))
		w.Uint(uint64(id.Seq))
		w.Int(id.N)
	}
	for _, v := range c.Erased {
		w.Uint(sectionErased)
		w.String(string(v.URL))
		w.Uint(uint64(v.Seq))
	}
	if c.Progress != nil {
		w.Uint(sectionProgress)
		c.Progress.encode(w)
	}
	if !c.SealedAt.IsZero() {
		w.Uint(sectionSeal)
		w.Time(c.SealedAt)
	}
	if c.piece != nil {
		w.Uint(sectionPiece)
		w.Uint(uint64(c.piece.body))
		w.Uint(uint64(c.piece.offset))
	}
	if c.abandoned != 0 {
		w.Uint(sectionAbandoned)
		w.Uint(uint64(c.abandoned))
	}
	if c.restated {
		w.Uint(sectionRestated)
	}
	if c.rows != nil {
		w.Uint(sectionRows)
		c.rows.encode(w)
	}
	if c.snapshot != nil {
		w.Uint(sectionSnapshot)
		c.snapshot.encode(w)
	}
}

func (c *Change) decode(r *codec.Reader) {
	for r.More() {
		switch r.Uint() {
		case sectionPage:
			c.Page = &Page{PageInfo: PageInfo{URL: weburl.URL(r.String())}}
			c.Page.decode(r)
		case sectionEntries:
			c.Entries = make([]Entry, r.Count())
			previous := c.model()
			for i := range c.Entries {
				c.Entries[i].decode(r, previous)
				previous = &c.Entries[i].Link
			}
		case sectionHost:
			c.Host = &Host{Name: r.String()}
			c.Host.decode(r)
		case sectionOrigin:
			c.Origin = &Origin{Name: r.After(string(c.model().URL))}
			c.Origin.decode(r)
		case sectionCookies:
			c.Cookies = &Cookies{r.String(), r.Bytes()}
		case sectionLikeness:
			copy(c.Likeness[:], r.Bytes())
		case sectionTally:
			c.Tally = Tally{uint32(r.Uint()), r.Int()}
		case sectionLinkBatch:
			c.LinkBatches = append(c.LinkBatches, LinkBatch{LinkBatchID{To: ReadSlot(r)}, ReadLinks(r)})
		case sectionDelivered:
			c.Delivered = append(c.Delivered, LinkBatchID{ReadSlot(r), Seq(r.Uint()), r.Int()})
		case sectionErased:
			c.Erased = append(c.Erased, Version{weburl.URL(r.String()), Seq(r.Uint())})
		case sectionProgress:
			c.Progress = new(readProgress(r))
		case sectionSeal:
			c.SealedAt = r.Time()
		case sectionPiece:
			c.piece = &piece{body: Seq(r.Uint()), offset: int64(r.Uint())}
		case sectionAbandoned:
			c.abandoned = Seq(r.Uint())
		case sectionRestated:
			c.restated = true
		case sectionRows:
			c.rows = readRowRange(r)
		case sectionSnapshot:
			c.snapshot = readSnapshot(r)
		default:
			r.Fail()
		}
	}
}

// ReadSlot reads a slot's number, and fails on one that is out of range.
func ReadSlot(r *codec.Reader) weburl.Slot { return weburl.Slot(r.Below(weburl.Slots)) }
