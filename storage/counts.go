package storage

import "crawler/storage/codec"

// Counts are numbers of URLs, for a host, a slot or the group.
type Counts struct {
	Pages   int64 `json:"pages"`
	Queued  int64 `json:"queued"`
	Failed  int64 `json:"failed"`
	Skipped int64 `json:"skipped"`
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Pages += other.Pages
	c.Queued += other.Queued
	c.Failed += other.Failed
	c.Skipped += other.Skipped
}

// count adds an entry to the counts, or with sign -1 takes it away.
func (c *Counts) count(e *Entry, sign int64) {
	if e.IsPage() {
		c.Pages += sign
	}
	switch e.State {
	case Queued:
		c.Queued += sign
	case Failed:
		c.Failed += sign
	case Skipped:
		c.Skipped += sign
	}
}

func (c *Counts) encode(w *codec.Writer) {
	for _, n := range [...]int64{c.Pages, c.Queued, c.Failed, c.Skipped} {
		w.Uint(uint64(n))
	}
}

func decodeCounts(value []byte) Counts {
	r := codec.Reader{B: value}
	return Counts{int64(r.Uint()), int64(r.Uint()), int64(r.Uint()), int64(r.Uint())}
}
