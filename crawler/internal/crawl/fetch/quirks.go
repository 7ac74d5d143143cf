package fetch

import (
	"net/netip"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	quirkyOrigins = 1 << 14
	// quirkLifetime lets a server that has been mended, or had only a bad moment, be asked in the usual way again.
	quirkLifetime = time.Hour
)

// quirks is how an origin has to be approached. The zero value is the usual way.
type quirks struct {
	hello           helloKind
	http1           bool       // its HTTP/2 is broken
	noRenegotiation bool       // it asks for one, but sends on without waiting for it
	address         netip.Addr // won the race, although it was not the first
}

// quirkCache holds the quirks of the few origins that have any.
type quirkCache struct {
	*lru.Cache[string, datedQuirks]
}

type datedQuirks struct {
	quirks
	since time.Time
}

func newQuirkCache() quirkCache {
	cache, _ := lru.New[string, datedQuirks](quirkyOrigins) // fails only for a size below 1
	return quirkCache{cache}
}

func (c quirkCache) of(origin string) quirks {
	if q, known := c.Peek(origin); known && time.Since(q.since) < quirkLifetime {
		return q.quirks
	}
	return quirks{}
}

func (c quirkCache) change(origin string, change func(*quirks)) {
	old := c.of(origin)
	q := old
	change(&q)
	if q != old {
		c.Add(strings.Clone(origin), datedQuirks{q, time.Now()})
	}
}
