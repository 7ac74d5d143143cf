package robots

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/temoto/robotstxt"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is how much of a robots.txt file is read.
const MaxSize = 500 << 10

// maxDelay keeps an absurd Crawl-delay from overflowing sums of times.
const maxDelay = 24 * time.Hour

// audience says whom a run of User-agent lines addresses.
type audience struct{ us, everyone bool }

// group gathers the lines of all groups for one audience.
type group struct {
	lines []ruleLine
	delay time.Duration
}

type ruleLine struct {
	pattern string
	allow   bool
}

// Parse returns the rules that body sets for the crawler whose product token is
// agent: those of the groups that name it or, if none does, those for "*".
func Parse(body []byte, agent string) *Rules {
	var (
		ours, general group
		named         bool     // some group names the agent
		current       audience // of the group being read
		latest        audience // of its last run of User-agent lines
		hasRules      bool     // the group being read has had a rule
		previous      string
		sitemaps      []string
	)
	each := func(to audience, add func(*group)) {
		if to.us {
			add(&ours)
		} else if to.everyone {
			add(&general)
		}
	}
	for line := range strings.FieldsFuncSeq(text(body), func(r rune) bool { return r == '\n' || r == '\r' }) {
		key, value := split(line)
		switch key {
		case "":
			continue
		case "user-agent":
			// Only a rule ends a group, but a delay is meant for the agents just above it.
			if hasRules {
				current, hasRules = audience{}, false
			}
			if previous != key {
				latest = audience{}
			}
			latest.us = latest.us || agent != "" && strings.EqualFold(product(value), agent)
			latest.everyone = latest.everyone || value == "*" || strings.HasPrefix(value, "* ")
			current = audience{current.us || latest.us, current.everyone || latest.everyone}
			named = named || latest.us
		case "allow", "disallow":
			hasRules = true
			if value != "" {
				each(current, func(g *group) { g.lines = append(g.lines, ruleLine{canonicalPattern(value), key == "allow"}) })
			}
		case "crawl-delay":
			each(latest, func(g *group) { g.delay = max(g.delay, readDelay(value)) })
		case "sitemap":
			sitemaps = append(sitemaps, value)
		}
		previous = key
	}
	if !named {
		ours = general
	}
	rules := compile(ours.lines)
	rules.delay, rules.sitemaps = ours.delay, readSitemaps(sitemaps)
	return rules
}

// text decodes the part of body that counts. A line cut by the limit is left
// out, as half of an Allow line would allow too much.
func text(body []byte) string {
	if len(body) >= MaxSize {
		body = body[:bytes.LastIndexAny(body[:MaxSize], "\r\n")+1]
	}
	body, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	// What remains of a damaged byte order mark would hide the first group.
	return strings.TrimPrefix(strings.TrimPrefix(string(body), "\xEF"), "\xBB")
}

// split returns a line's directive in its proper spelling, or "" for none that
// we know, and its value. A missing colon and common typing errors are forgiven.
func split(line string) (key, value string) {
	line, _, _ = strings.Cut(line, "#")
	key, value, found := strings.Cut(line, ":")
	if !found {
		words := strings.Fields(line)
		if len(words) != 2 {
			return "", ""
		}
		key, value = words[0], words[1]
	}
	value = strings.Trim(value, " \t")
	key = strings.ToLower(strings.TrimSpace(key))
	switch key {
	case "user-agent", "useragent", "user agent":
		return "user-agent", value
	case "allow":
		return key, value
	case "disallow", "dissallow", "dissalow", "disalow", "diasllow", "disallaw", "desallow":
		return "disallow", value
	case "crawl-delay", "crawldelay", "crawl delay":
		return "crawl-delay", value
	case "sitemap", "site-map":
		return "sitemap", value
	}
	return "", ""
}

// compile packs rules in order of precedence: the longest first, and Allow
// before a Disallow of the same length.
func compile(lines []ruleLine) *Rules {
	rank := func(line ruleLine) int {
		if line.allow {
			return 2*len(line.pattern) + 1
		}
		return 2 * len(line.pattern)
	}
	slices.SortFunc(lines, func(a, b ruleLine) int {
		return cmp.Or(cmp.Compare(rank(b), rank(a)), strings.Compare(a.pattern, b.pattern))
	})
	lines = slices.Compact(lines)
	var patterns []byte
	rules := make([]rule, len(lines))
	for i, line := range lines {
		patterns = append(patterns, line.pattern...)
		rules[i] = rule{
			end:      uint32(len(patterns)),
			allow:    line.allow,
			wildcard: strings.ContainsAny(line.pattern, "*$"),
			query:    strings.Contains(line.pattern, "?"),
		}
	}
	return &Rules{patterns: string(patterns), rules: rules}
}

// readDelay gives the library one line at a time, as it rejects a whole file
// for one bad value.
func readDelay(value string) time.Duration {
	data, err := robotstxt.FromString("User-agent: *\nCrawl-delay: " + value + "\n")
	if err != nil {
		return 0
	}
	delay := data.FindGroup("*").CrawlDelay
	if delay < 0 { // the library refuses negative values, so this one overflowed
		return maxDelay
	}
	return min(delay, maxDelay)
}

func readSitemaps(values []string) []string {
	var lines strings.Builder
	seen := map[string]bool{"": true}
	for _, value := range values {
		// The library would end the address at a space.
		value = strings.Join(strings.Fields(value), "%20")
		if !seen[value] {
			seen[value] = true
			lines.WriteString("Sitemap: " + value + "\n")
		}
	}
	data, err := robotstxt.FromString(lines.String())
	if err != nil {
		return nil
	}
	return data.Sitemaps
}
