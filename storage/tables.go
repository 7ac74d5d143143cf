package storage

import (
	"encoding/binary"
	"fmt"

	"crawler/scheduler/weburl"
	"crawler/storage/codec"
	"crawler/storage/sorted"
)

// keptValue bounds the buffer that each slot keeps for its next value.
const keptValue = 4 << 10

// tables is one slot's rows of the index, as keys.go lists them. Its copy's lock guards it.
type tables struct {
	*sorted.Shard
	faults *faults
	key    key // room to build one key at a time
	value  codec.Writer
}

func newTables(shard *sorted.Shard, f *faults) tables {
	return tables{Shard: shard, faults: f, key: make(key, 0, 256)}
}

// newValue returns the writer for the next put.
func (t *tables) newValue() *codec.Writer {
	t.value.B = t.value.B[:0]
	return &t.value
}

// put stores the value that was built since newValue.
func (t *tables) put(k key) {
	t.Put(k, t.value.B)
	if cap(t.value.B) > keptValue {
		t.value.B = nil
	}
}

func (t *tables) putDigest(d Digest, of Version) {
	w := t.newValue()
	w.B = key(w.B).text(string(of.URL))
	w.Uint(uint64(of.Seq))
	t.put(t.key.digest(of.URL.Host(), d))
}

func (t *tables) entry(u weburl.URL) Entry {
	return t.decodeEntry(u, t.Get(t.key.table(tableURLs).url(u)))
}

func (t *tables) decodeEntry(u weburl.URL, value []byte) (e Entry) {
	if value != nil {
		r := codec.Reader{B: value}
		e.decode(&r, &Link{URL: u})
		e.order = r.Uint()
		t.expectEnd(&r)
	}
	e.URL = u
	return e
}

func (t *tables) decodePageInfo(k, value []byte) PageInfo {
	u, rest := urlOf(k)
	p := PageInfo{URL: u, Seq: Seq(^binary.BigEndian.Uint64(rest))}
	r := codec.Reader{B: value}
	p.decode(&r)
	t.expectEnd(&r)
	return p
}

// expectEnd halts the store if a value, which has passed its checksum, was not understood.
func (t *tables) expectEnd(r *codec.Reader) {
	if r.Err != nil || r.More() {
		_ = t.faults.haltOn(fmt.Errorf("the index in %s was %w", t.faults.files.dir, ErrUnknown))
	}
}

// listing is the key that lists a URL in its host's queue, among the stale pages or among the unrendered ones, or nil.
func (t *tables) listing(host string, e *Entry) key {
	switch {
	case e.State == Queued:
		return t.key.table(tableQueue).text(host).position(e.Position())
	case e.Flags&Stale != 0:
		return t.key.table(tableStale).number(e.order)
	case e.Flags&Unrendered != 0 && e.Page != 0:
		return t.key.table(tableToRender).number(e.order)
	}
	return nil
}

// lists reports whether the index, as get reads it, lists the response of a record.
func (t *tables) lists(r *record, get func(k []byte) []byte) bool {
	change, err := r.decode()
	return err != nil || change.Page != nil && get(t.key.version(change.Page.Kind, Version{change.Page.URL, r.seq})) != nil
}
