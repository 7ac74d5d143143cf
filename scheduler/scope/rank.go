package scope

import (
	"strings"

	"crawler/storage"
)

// MaxMentions is the count of repeated links beyond which a URL rises no more.
const MaxMentions = 3

// Rank orders a host's queue. From the weightiest: retries go last; what the browser
// waits for goes first, then revisits; then preferred, shallow, much linked and short URLs.
func (r *Rules) Rank(e *storage.Entry) (rank uint32) {
	if e.Flags&storage.Needed != 0 && e.Tries == 0 {
		return 0
	}
	field := func(bits, value int) { rank = rank<<bits | uint32(min(value, 1<<bits-1)) }
	flag := func(late bool) {
		rank <<= 1
		if late {
			rank |= 1
		}
	}
	field(3, e.Tries)
	flag(e.Page == 0)
	flag(firstMatch(r.Prefer, e.URL) == nil)
	field(16, e.Depth)
	field(2, MaxMentions-min(e.Mentions, MaxMentions))
	field(5, strings.Count(e.URL.Path(), "/")+min(1, len(e.URL.Query())))
	return rank
}
