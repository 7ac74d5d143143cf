package cookies

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"crawler/dns"
	"crawler/scheduler/weburl"
)

const (
	maxCookie = 4096 // of name and value together

	// Expiry times are Unix seconds. Some files and servers give far later ones than the year 9999.
	lastSecond = 253402300799
	longAgo    = 1
)

// cookie is a cookie as RFC 6265 section 5.3 stores it. net/http's parser keeps to
// the stricter section 4, and drops much that browsers send back.
type cookie struct {
	name, value, domain, path string
	hostOnly, secure          bool
	expires                   int64 // 0 for a session cookie

	setBy string // the host that set it; "" for the user's file
	setAt uint64 // the site's clock then
	users bool   // it is from the user's file, or took the place of one that is
}

// parseSetCookie follows RFC 6265 sections 5.2 and 5.3.
func parseSetCookie(line string, from weburl.URL, now time.Time) (k cookie, ok bool) {
	pair, attributes, _ := strings.Cut(line, ";")
	name, value, found := strings.Cut(pair, "=")
	k = cookie{name: trimSpace(name), value: trimSpace(value), setBy: from.Host()}
	if !found || k.name == "" || len(k.name)+len(k.value) > maxCookie || strings.ContainsFunc(line, control) {
		return k, false
	}
	var byAge, byDate int64
	for attribute := range strings.SplitSeq(attributes, ";") {
		name, value, _ := strings.Cut(attribute, "=")
		value = trimSpace(value)
		switch strings.ToLower(trimSpace(name)) {
		case "expires":
			byDate = cmp.Or(parseCookieDate(value), byDate)
		case "max-age":
			byAge = cmp.Or(parseMaxAge(value, now), byAge)
		case "domain":
			if value != "" {
				k.domain = strings.ToLower(strings.TrimPrefix(value, "."))
			}
		case "path":
			k.path = value
		case "secure":
			k.secure = true
		}
	}
	k.expires = cmp.Or(byAge, byDate)
	if path := from.Path(); !strings.HasPrefix(k.path, "/") {
		k.path = path[:max(strings.LastIndexByte(path, '/'), 1)]
	}
	k.hostOnly, k.domain = k.domain == "", cmp.Or(k.domain, k.setBy)
	// A domain shorter than the registrable one is a public suffix, or a part of an IP address.
	if !k.coversHost(k.setBy) || len(k.domain) < len(weburl.Domain(k.setBy)) || len(k.path) > maxCookie {
		return k, false
	}
	for _, text := range []*string{&k.name, &k.value, &k.domain, &k.path, &k.setBy} {
		*text = strings.Clone(*text) // it is part of something larger
	}
	return k, true
}

func trimSpace(text string) string { return strings.Trim(text, " \t") }

func control(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }

// parseMaxAge returns the expiry time, or 0 if text is no number.
func parseMaxAge(text string, now time.Time) int64 {
	seconds, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err != nil && !errors.Is(err, strconv.ErrRange), strings.HasPrefix(text, "+"):
		return 0
	case seconds <= 0:
		return longAgo
	}
	return now.Unix() + min(seconds, lastSecond)
}

// The parts of a cookie's date, in the order in which a token is tried as each.
var dateParts = [...]*regexp.Regexp{
	regexp.MustCompile(`^(\d\d?):(\d\d?):(\d\d?)(?:\D|$)`),
	regexp.MustCompile(`^(\d\d?)(?:\D|$)`),
	regexp.MustCompile(`^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)`),
	regexp.MustCompile(`^(\d{2,4})(?:\D|$)`),
}

// parseCookieDate follows RFC 6265 section 5.1.1. It returns 0 if text is no date.
func parseCookieDate(text string) int64 {
	delimiter := func(r rune) bool { return r < 0x7f && r != ':' && (r < '0' || r > '9') && (r < 'a' || r > 'z') }
	var found [len(dateParts)][]string
	for token := range strings.FieldsFuncSeq(strings.ToLower(text), delimiter) {
		for i, part := range dateParts {
			if found[i] != nil {
				continue
			}
			found[i] = part.FindStringSubmatch(token)
			if found[i] != nil {
				break
			}
		}
	}
	if slices.ContainsFunc(found[:], func(match []string) bool { return match == nil }) {
		return 0
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // the patterns let only a few digits through
		return n
	}
	hour, minute, second := number(found[0][1]), number(found[0][2]), number(found[0][3])
	day, year := number(found[1][1]), number(found[3][1])
	month := time.Month(strings.Index("janfebmaraprmayjunjulaugsepoctnovdec", found[2][1])/3 + 1)
	if year < 70 {
		year += 2000
	} else if year < 100 {
		year += 1900
	}
	date := time.Date(year, month, day, hour, minute, second, 0, time.UTC)
	if year < 1601 || date.Day() != day || hour > 23 || minute > 59 || second > 59 {
		return 0
	}
	return max(date.Unix(), longAgo)
}

func (k *cookie) expired(now time.Time) bool { return k.expires != 0 && k.expires <= now.Unix() }

// replaces reports whether a jar has one place for the two.
func (k *cookie) replaces(other cookie) bool {
	return k.name == other.name && k.domain == other.domain && k.path == other.path
}

func (k *cookie) coversHost(host string) bool {
	return host == k.domain || !k.hostOnly && strings.HasSuffix(host, "."+k.domain)
}

// goesTo follows RFC 6265 section 5.4. As in browsers, loopback counts as secure.
func (k *cookie) goesTo(u weburl.URL) bool {
	rest, within := strings.CutPrefix(u.Path(), k.path)
	if !within || rest != "" && rest[0] != '/' && !strings.HasSuffix(k.path, "/") || !k.coversHost(u.Host()) {
		return false
	}
	if !k.secure || u.Scheme() == "https" {
		return true
	}
	addresses := dns.Literal(u.Host())
	return len(addresses) > 0 && addresses[0].IsLoopback()
}
