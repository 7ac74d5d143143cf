// Package robots reads robots.txt files and decides by RFC 9309 which URLs
// they allow.
//
// Any bytes give usable rules: a line that makes no sense is skipped and the
// rest is obeyed. The work for one URL is bounded whatever the file holds.
package robots

import (
	"strings"
	"time"
)

// maxScan bounds the bytes that wildcard rules may search for one URL. It is
// enough for 2,000 such rules against a URL of 2 KiB.
const maxScan = 4 << 20

// tooCostly stands for the rule when a URL is refused for passing maxScan.
const tooCostly = "too many wildcard rules for a URL of this length"

// Rules is what one robots.txt file asks of one crawler. It never changes, so
// goroutines may share it. A nil *Rules allows everything.
type Rules struct {
	patterns string // of all rules, end to end
	rules    []rule // by precedence: the first that matches decides
	delay    time.Duration
	sitemaps []string
}

type rule struct {
	end      uint32 // of its pattern, which starts where the previous one ends
	allow    bool
	wildcard bool // the pattern has a "*", or ends in "$"
	query    bool // the pattern has a "?"
}

// Allows reports whether target, the path and query of a URL, may be fetched.
// If not, rule is the line that forbids it, in printable ASCII.
func (r *Rules) Allows(target string) (ok bool, rule string) {
	if r == nil || len(r.rules) == 0 || target == "/robots.txt" {
		return true, ""
	}
	target = canonical(target)
	folded := foldQuery(target)
	start, scanned := uint32(0), 0
	for _, next := range r.rules {
		pattern, subject := r.patterns[start:next.end], target
		start = next.end
		if next.query {
			subject = folded
		}
		var matched bool
		if next.wildcard {
			var cost int
			matched, cost = match(pattern, subject)
			scanned += cost
			if scanned > maxScan {
				return false, tooCostly
			}
		} else {
			matched = strings.HasPrefix(subject, pattern)
		}
		if matched && next.allow {
			return true, ""
		}
		if matched {
			return false, "Disallow: " + pattern
		}
	}
	return true, ""
}

// CrawlDelay is the pause that the site asks for between requests, or 0.
func (r *Rules) CrawlDelay() time.Duration {
	if r == nil {
		return 0
	}
	return r.delay
}

// Sitemaps lists the addresses on the file's Sitemap lines, each once. They may
// be relative. The caller must not change the slice.
func (r *Rules) Sitemaps() []string {
	if r == nil {
		return nil
	}
	return r.sitemaps
}

// Size is roughly the number of bytes that r holds.
func (r *Rules) Size() int {
	const fixed, perRule, perSitemap = 80, 8, 16
	size := fixed + len(r.patterns) + perRule*len(r.rules)
	for _, sitemap := range r.sitemaps {
		size += perSitemap + len(sitemap)
	}
	return size
}
