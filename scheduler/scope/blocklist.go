package scope

import (
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"crawler/scheduler/weburl"
)

// hasPrefixes stands in for a prefix, to mark a host that has some.
const hasPrefixes = "*"

// Blocklist is hosts, with their subdomains, and URL prefixes. It keeps eight
// bytes for a line. Add all lines and call Finish before use. Nil blocks nothing.
type Blocklist struct {
	hashes  []uint64
	lengths []int // of the prefixes, ascending
}

func blockHash(host, prefix string) uint64 {
	return xxh3.HashStringSeed(prefix, xxh3.HashString(host))
}

// Add blocks a host's URLs whose path and query start with prefix.
func (b *Blocklist) Add(host, prefix string) {
	b.hashes = append(b.hashes, blockHash(host, prefix))
	if prefix != "" {
		b.hashes = append(b.hashes, blockHash(host, hasPrefixes))
		if at, known := slices.BinarySearch(b.lengths, len(prefix)); !known {
			b.lengths = slices.Insert(b.lengths, at, len(prefix))
		}
	}
}

// Finish makes the list ready for use.
func (b *Blocklist) Finish() {
	slices.Sort(b.hashes)
	b.hashes = slices.Compact(b.hashes)
}

func (b *Blocklist) has(host, prefix string) bool {
	_, found := slices.BinarySearch(b.hashes, blockHash(host, prefix))
	return found
}

// Blocks returns the line that blocks a URL, or "".
func (b *Blocklist) Blocks(u weburl.URL) string {
	if b == nil {
		return ""
	}
	host, target := strings.TrimSuffix(u.Host(), "."), u.Target()
	for name, more := host, true; more; _, name, more = strings.Cut(name, ".") {
		if b.has(name, "") {
			return name
		}
	}
	if b.has(host, hasPrefixes) {
		for _, n := range b.lengths {
			if n <= len(target) && b.has(host, target[:n]) {
				return host + target[:n]
			}
		}
	}
	return ""
}
