package storage

import (
	"encoding/binary"
	"slices"

	"crawler/scheduler/weburl"
	"crawler/storage/codec"
)

// Entry returns what is known of a URL, as of its slot's head.
func (s *Store) Entry(slot weburl.Slot, u weburl.URL) Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.entry(&s.copies[slot], u)
}

// Waiting is a URL in a host's queue.
type Waiting struct {
	URL   weburl.URL
	Place QueuePosition
}

// Queue appends to dst up to n URLs of a host's queue, starting at from.
func (s *Store) Queue(dst []Waiting, slot weburl.Slot, host string, from QueuePosition, n int) []Waiting {
	prefix := key{tableQueue}.text(host)
	s.scan(slot, prefix, slices.Clip(prefix).place(from), func(k, value []byte) bool {
		k = k[len(prefix):]
		dst = append(dst, Waiting{weburl.URL(value), QueuePosition{binary.BigEndian.Uint32(k), binary.BigEndian.Uint64(k[4:])}})
		n--
		return n > 0
	})
	return dst
}

// NextQueuedHost is the first host after the given one that has URLs queued, or "".
func (s *Store) NextQueuedHost(slot weburl.Slot, after string) (host string) {
	s.scan(slot, []byte{tableQueue}, append(append(key{tableQueue}, after...), 1), func(k, _ []byte) bool {
		name, _ := firstText(k[1:])
		host = string(name)
		return false
	})
	return host
}

// StalePages lists up to n pages that must give out their links again.
func (s *Store) StalePages(slot weburl.Slot, n int) (urls []weburl.URL) {
	s.scan(slot, []byte{tableStale}, nil, func(_, value []byte) bool {
		urls = append(urls, weburl.URL(value))
		return len(urls) < n
	})
	return urls
}

// Host returns a host's politeness state.
func (s *Store) Host(slot weburl.Slot, name string) Host {
	h := Host{Name: name}
	s.named(slot, tableHosts, name, h.decode)
	return h
}

// Origin returns the state of an origin, such as "https://example.org".
func (s *Store) Origin(slot weburl.Slot, name string) Origin {
	o := Origin{Name: name}
	s.named(slot, tableOrigins, name, o.decode)
	return o
}

// Cookies returns the cookies that a host has set, or nil.
func (s *Store) Cookies(slot weburl.Slot, host string) (jar []byte) {
	s.named(slot, tableCookies, host, func(r *codec.Reader) { jar = slices.Clone(r.Bytes()) })
	return jar
}

// named decodes what a table has under a name, if anything.
func (s *Store) named(slot weburl.Slot, table byte, name string, decode func(*codec.Reader)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if value := s.index.Get(s.copies[slot].Part, s.key.table(table).text(name)); value != nil {
		decode(&codec.Reader{B: value})
	}
}

// HostCounts returns a host's counts.
func (s *Store) HostCounts(slot weburl.Slot, name string) Counts {
	s.mu.Lock()
	defer s.mu.Unlock()
	return decodeCounts(s.index.Get(s.copies[slot].Part, s.key.counts(name)))
}

// Subdomains counts, up to limit, the slot's hosts under a domain that had more than skipped URLs.
func (s *Store) Subdomains(slot weburl.Slot, domain string, limit int) (n int) {
	s.scan(slot, key{}.counts("."+domain), nil, func(_, value []byte) bool {
		if c := decodeCounts(value); c.Pages+c.Queued+c.Failed > 0 {
			n++
		}
		return n < limit
	})
	return n
}

// FirstWithBody is the first page of a host that had this body, or "".
func (s *Store) FirstWithBody(slot weburl.Slot, host string, d Digest) weburl.URL {
	s.mu.Lock()
	defer s.mu.Unlock()
	u, _ := firstText(s.index.Get(s.copies[slot].Part, s.key.digest(host, d)))
	return weburl.URL(u)
}

// Tally is the count for a family of a host's URLs, or 0.
func (s *Store) Tally(slot weburl.Slot, host string, family uint32) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return (&codec.Reader{B: s.index.Get(s.copies[slot].Part, s.key.tally(host, family))}).Int()
}

func (s *Store) scan(slot weburl.Slot, prefix, from []byte, visit func(k, value []byte) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.index.Scan(s.copies[slot].Part, prefix, from, visit)
}
