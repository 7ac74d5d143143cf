package scope

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Most endless spaces look honest one URL at a time. What gives them away is a
// chain of like pages that bring nothing new. Each link along such a chain adds
// to Link.Barren, the more the surer the sign, and the chain ends at maxBarren.
// A page with new words starts the count again.
const (
	maxBarren = 10_000
	// suspect is the count from which pages are compared by their words.
	suspect = 16
)

// step is a kind of link between like pages.
type step struct {
	cost   int
	always bool // it counts even after a page with new words
	detail string
}

var (
	unlike       = step{detail: "pages keep leading to copies of themselves"}
	nextNumber   = step{cost: 1, detail: "10,000 numbered pages in a row differ only in their numbers"}
	nextDate     = step{cost: maxBarren / 60, detail: "a calendar whose pages differ only in their dates"}
	farDate      = step{cost: maxBarren / 4, detail: nextDate.detail}
	newToken     = step{cost: maxBarren / 4, detail: "the same pages keep coming under new session IDs"}
	tokenOnOther = step{cost: maxBarren, detail: newToken.detail}
	longerQuery  = step{cost: maxBarren / 8, always: true, detail: "the query grows with every link"}
	mirror       = step{cost: maxBarren/3 + 1}
)

// Novelty is what a fetched page brought.
type Novelty uint8

// The degrees of novelty.
const (
	Unexamined Novelty = iota
	Novel
	Familiar // an earlier page had the same words
	Mirrored // the page that linked to it had the very same body
)

// Suspect reports whether a page should be examined with Likeness.
func Suspect(l *storage.Link) bool { return l.Barren >= suspect }

// Barren is the count for a link from a page to target, in the year given.
func Barren(page *storage.Link, brought Novelty, target weburl.URL, year int) int {
	if brought == Mirrored {
		return page.Barren + mirror.cost
	}
	if page.URL.Host() != target.Host() {
		return 0
	}
	s := chainKind(page.URL, target)
	if y := yearIn(target.Target()); s == nextDate && (y > year+3 || y < year-40) {
		s = farDate
	}
	switch {
	case s.cost == 0:
		return 0
	case s.always || brought == Familiar:
		return page.Barren + s.cost
	case brought == Novel:
		return min(s.cost, suspect)
	}
	return page.Barren + min(s.cost, suspect)
}

func chainKind(from, to weburl.URL) step {
	if from == "" {
		return unlike
	}
	a, b := from.Target(), to.Target()
	if tokenA := token(a); tokenA != "" {
		if tokenB := token(b); tokenB != "" && tokenA != tokenB {
			if strings.ReplaceAll(a, tokenA, tokenB) == b {
				return newToken
			}
			return tokenOnOther
		}
	}
	switch {
	case yearIn(a) != 0 && yearIn(b) != 0:
		return nextDate
	case sameButForNumbers(a, b):
		return nextNumber
	case from.Query() != "" && len(b) > len(a) && (strings.HasPrefix(b, a) || strings.Contains(to.Query(), from.Query())):
		return longerQuery
	}
	return unlike
}

func isDigit(c byte) bool { return c-'0' < 10 }

func isWordByte(c byte) bool { return isDigit(c) || (c|0x20)-'a' < 26 }

func sameButForNumbers(a, b string) bool {
	for {
		a, b = strings.TrimLeft(a, "-0123456789"), strings.TrimLeft(b, "-0123456789")
		if a == "" || b == "" || a[0] != b[0] {
			return a == b
		}
		a, b = a[1:], b[1:]
	}
}

// token finds what looks like a random ID: 16 letters and digits mixed, or a UUID.
func token(s string) string {
	start, digits, dashes := 0, 0, 0
	for i := 0; i <= len(s); i++ {
		switch {
		case i < len(s) && isDigit(s[i]):
			digits++
		case i < len(s) && isWordByte(s[i]):
		case i < len(s) && s[i] == '-' && i-start == 8+5*dashes && dashes < 4:
			dashes++
		default:
			if n := i - start; n >= 16 && digits >= 2 && digits < n && (dashes == 0 || n == 36) {
				return s[start:i]
			}
			start, digits, dashes = i+1, 0, 0
		}
	}
	return ""
}

var datePattern = regexp.MustCompile(`(?i)(?:^|\D)([12]\d{3})(?:[-/_](?:0?[1-9]|1[0-2])(?:\D|$)|(?:0[1-9]|1[0-2])[0-3]\d(?:\D|$))|(?:year|yr|[?&]y)[=/](\d{4})(?:\D|$)`)

// yearIn finds the year of a date such as 2031-05, 2031/5/17, 20310517 or year=2031.
func yearIn(s string) int {
	run := 0
	for i := 0; i < len(s) && run < 4; i++ { // spares most URLs the regexp
		if run++; !isDigit(s[i]) {
			run = 0
		}
	}
	if run < 4 {
		return 0
	}
	match := datePattern.FindStringSubmatch(s)
	if match == nil {
		return 0
	}
	year, _ := strconv.Atoi(match[1] + match[2])
	return year
}

// Likeness hashes the words of a body that have no digit in them, which leaves
// out numbers, dates and session IDs.
func Likeness(body []byte) storage.Digest {
	var sum uint64
	start, plain := 0, true
	for i, c := range body {
		if isWordByte(c) || c >= 0x80 || c == '-' {
			plain = plain && !isDigit(c)
			continue
		}
		if plain && i > start {
			sum = xxh3.HashSeed(body[start:i], sum)
		}
		start, plain = i+1, true
	}
	return xxh3.Uint128{Hi: 1, Lo: sum}.Bytes()
}
