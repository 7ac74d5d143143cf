package storage

import (
	"encoding/binary"
	"slices"

	"crawler/scheduler/weburl"
	"crawler/storage/codec"
)

// Lookup answers a crawl's questions about one slot, as of its head.
type Lookup struct{ c *slotCopy }

// Lookup returns the look-ups of a slot.
func (s *Store) Lookup(slot weburl.Slot) Lookup { return Lookup{&s.copies.slots[slot]} }

// get decodes the value of the key that build makes, if there is one.
func (l Lookup) get(build func(key) key, decode func(value []byte)) {
	l.c.mu.Lock()
	defer l.c.mu.Unlock()
	if value := l.c.index.Get(build(l.c.index.key)); value != nil {
		decode(value)
	}
}

// named decodes what a table has under a name, if anything.
func (l Lookup) named(table byte, name string, decode func(*codec.Reader)) {
	l.get(func(k key) key { return k.table(table).text(name) }, func(value []byte) { decode(&codec.Reader{B: value}) })
}

func (l Lookup) scan(prefix, from []byte, visit func(k, value []byte) bool) {
	l.c.mu.Lock()
	defer l.c.mu.Unlock()
	l.c.index.Scan(prefix, from, visit)
}

// Waiting is a URL in a host's queue.
type Waiting struct {
	URL      weburl.URL
	Position QueuePosition
}

// Queue appends to dst up to n URLs of a host's queue, starting at from.
func (l Lookup) Queue(dst []Waiting, host string, from QueuePosition, n int) []Waiting {
	prefix := key{tableQueue}.text(host)
	l.scan(prefix, slices.Clip(prefix).position(from), func(k, value []byte) bool {
		k = k[len(prefix):]
		dst = append(dst, Waiting{weburl.URL(value), QueuePosition{binary.BigEndian.Uint32(k), binary.BigEndian.Uint64(k[4:])}})
		n--
		return n > 0
	})
	return dst
}

// NextQueuedHost is the first host after the given one that has URLs queued, or "".
func (l Lookup) NextQueuedHost(after string) (host string) {
	l.scan([]byte{tableQueue}, append(append(key{tableQueue}, after...), 1), func(k, _ []byte) bool {
		name, _ := firstText(k[1:])
		host = string(name)
		return false
	})
	return host
}

// StalePages lists up to n pages that must give out their links again.
func (l Lookup) StalePages(n int) []weburl.URL { return l.listed(tableStale, n) }

// UnrenderedPages lists up to n pages that wait for the browser, the longest waiting first.
func (l Lookup) UnrenderedPages(n int) []weburl.URL { return l.listed(tableToRender, n) }

func (l Lookup) listed(table byte, n int) (urls []weburl.URL) {
	l.scan([]byte{table}, nil, func(_, value []byte) bool {
		urls = append(urls, weburl.URL(value))
		return len(urls) < n
	})
	return urls
}

// Host returns a host's politeness state.
func (l Lookup) Host(name string) Host {
	h := Host{Name: name}
	l.named(tableHosts, name, h.decode)
	return h
}

// Origin returns the state of an origin, such as "https://example.org".
func (l Lookup) Origin(name string) Origin {
	o := Origin{Name: name}
	l.named(tableOrigins, name, o.decode)
	return o
}

// Cookies returns the cookies that a host has set, or nil.
func (l Lookup) Cookies(host string) (jar []byte) {
	l.named(tableCookies, host, func(r *codec.Reader) { jar = slices.Clone(r.Bytes()) })
	return jar
}

// HostCounts returns a host's counts.
func (l Lookup) HostCounts(name string) (c Counts) {
	l.get(func(k key) key { return k.counts(name) }, func(value []byte) { c = decodeCounts(value) })
	return c
}

// Subdomains counts, up to limit, the slot's hosts under a domain that had more than skipped URLs.
func (l Lookup) Subdomains(domain string, limit int) (n int) {
	l.scan(key{}.counts("."+domain), nil, func(_, value []byte) bool {
		if c := decodeCounts(value); c.Pages+c.Queued+c.Failed > 0 {
			n++
		}
		return n < limit
	})
	return n
}

// FirstWithBody is the first page of a host that had this body, or "".
func (l Lookup) FirstWithBody(host string, d Digest) (first weburl.URL) {
	l.get(func(k key) key { return k.digest(host, d) }, func(value []byte) {
		u, _ := firstText(value)
		first = weburl.URL(u)
	})
	return first
}

// Tally is the count for a family of a host's URLs, or 0.
func (l Lookup) Tally(host string, family uint32) (n int) {
	l.get(func(k key) key { return k.tally(host, family) }, func(value []byte) { n = (&codec.Reader{B: value}).Int() })
	return n
}

// Outbox lists the committed link batches for the given targets, until they hold about maxLinks.
func (l Lookup) Outbox(targets *weburl.SlotSet, maxLinks int) (batches []LinkBatch) {
	committed := l.c.all.marks.of(l.c.slot).Committed
	for from := (key{tableOutbox}); from != nil; {
		start := from
		from = nil
		l.scan([]byte{tableOutbox}, start, func(k, value []byte) bool {
			id := LinkBatchID{weburl.Slot(binary.BigEndian.Uint16(k[1:])), Seq(binary.BigEndian.Uint64(k[3:])), int(binary.BigEndian.Uint64(k[11:]))}
			if !targets.Has(id.To) {
				// Leap over the targets that are not asked for, however much waits for them.
				for next := id.To + 1; next < weburl.Slots && from == nil; next++ {
					if targets.Has(next) {
						from = key{tableOutbox}.slot(next)
					}
				}
				return false
			}
			if id.Seq <= committed {
				links := ReadLinks(&codec.Reader{B: value})
				batches, maxLinks = append(batches, LinkBatch{id, links}), maxLinks-len(links)
			}
			return maxLinks > 0
		})
	}
	return batches
}
