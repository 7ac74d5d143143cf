package storage

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"crawler/scheduler/weburl"
)

// Each copy of a slot is a part of the index. A key's first byte names its table.
const (
	tableCounts    = 'c' // host name backwards, so that a domain's hosts adjoin → Counts
	tableDigests   = 'd' // host, digest → the first URL with that body, or that likeness, and its record
	tableOrigins   = 'g' // origin → Origin
	tableHosts     = 'h' // host → Host
	tableRecords   = 'j' // seq → location, of a record that a snapshot makes needless
	tableCookies   = 'k' // host → the cookies that it has set
	tableOutbox    = 'o' // target slot, seq, n → links
	tablePages     = 'p' // host, URL, seq (newest first) → PageInfo
	tableQueue     = 'q' // host, position → URL
	tableKept      = 'r' // seq → location, of a kept response or a piece
	tableStale     = 's' // order → URL
	tableTallies   = 't' // host, family → count
	tableURLs      = 'u' // host, URL → Entry
	tableToRender  = 'w' // order → URL, of a page that waits for the browser
	tableAuxiliary = 'x' // as tablePages, for the other kinds of response
)

// plainTables are those that a snapshot gives row by row, in the order of their keys. Of the
// others, tableURLs is given as entries, and the rest follow from those or are local to a copy.
var plainTables = []byte{tableDigests, tableOrigins, tableHosts, tableCookies, tableOutbox, tablePages, tableTallies, tableAuxiliary}

// QueuePosition orders a host's queue.
type QueuePosition struct {
	Rank  uint32
	Order uint64
}

// Compare orders positions.
func (p QueuePosition) Compare(other QueuePosition) int {
	return cmp.Or(cmp.Compare(p.Rank, other.Rank), cmp.Compare(p.Order, other.Order))
}

// key builds index keys. Neither hosts nor URLs hold a zero byte.
type key []byte

func (k key) table(t byte) key     { return append(k[:0], t) }
func (k key) text(s string) key    { return append(append(k, s...), 0) }
func (k key) number(n uint64) key  { return binary.BigEndian.AppendUint64(k, n) }
func (k key) url(u weburl.URL) key { return k.text(u.Host()).text(string(u)) }

func (k key) position(p QueuePosition) key {
	return key(binary.BigEndian.AppendUint32(k, p.Rank)).number(p.Order)
}

func (k key) slot(s weburl.Slot) key { return binary.BigEndian.AppendUint16(k, uint16(s)) }

func (k key) counts(host string) key {
	k = append(k.table(tableCounts), host...)
	slices.Reverse(k[1:])
	return k
}

func (k key) digest(host string, d Digest) key {
	return append(k.table(tableDigests).text(host), d[:]...)
}

func (k key) tally(host string, family uint32) key {
	return k.table(tableTallies).text(host).number(uint64(family))
}

func (k key) linkBatch(id LinkBatchID) key {
	return k.table(tableOutbox).slot(id.To).number(uint64(id.Seq)).number(uint64(id.N))
}

func (k Kind) table() byte {
	if k == KindPage {
		return tablePages
	}
	return tableAuxiliary
}

func (k key) version(kind Kind, v Version) key {
	return k.table(kind.table()).url(v.URL).number(^uint64(v.Seq))
}

// firstText splits a key, less its table, after its first text.
func firstText(k []byte) (text, rest []byte) {
	text, rest, _ = bytes.Cut(k, []byte{0})
	return text, rest
}

// urlOf reads a key that key.url built, and returns what follows the URL.
func urlOf(k []byte) (weburl.URL, []byte) {
	_, rest := firstText(k[1:])
	u, rest := firstText(rest)
	return weburl.URL(u), rest
}
