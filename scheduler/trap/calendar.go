package trap

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Dates beyond these distances from the present are far: few honest pages have them.
const yearsAhead, yearsBack = 2, 40

var datePattern = regexp.MustCompile(strings.NewReplacer(
	"YEAR", `(?:19|20|21)\d\d`,
	"MONTH", `(?:1[0-2]|0?[1-9]|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})`,
	"NUMBERS", `-?\d+(?:[-/]\d+)*`,
).Replace(strings.Join([]string{
	`\bYEAR[-/_.](?:MONTH|w\d\d?)(?:[-/_.]\d\d?)?\b`,
	`\b(?:\d\d?[-/_.])?MONTH[-/_.]YEAR\b`,
	`[/=]YEAR(?:0[1-9]|1[0-2])[0-3]\d\b`,
	`\by=YEAR&m=\d+(?:&d=\d+)?|\bm=YEAR\d\d\b`,
	`(?:\b|_|cal|start)(?:year|month|week|day|date)s?(?:_?offset)?[=/-]NUMBERS`,
	`\b(?:t|ts|time|timestamp|start|from)=[12]\d{9}(?:\d{3})?\b`,
	`\b(?:[ck]alend[a-z]+|cal|agenda)(?:\.\w+)?[/?]+(?:(?:offset|page|[a-z])=)?NUMBERS`,
}, "|")))

// dated is a URL's target that names a date, or a place in a calendar.
type dated struct {
	date string // the parts of the target that do
	rest string // all others
	year int    // or 0
}

// dateIn finds dates such as 2031-05-17, may-2031, 20310517, month=-3 and t=1936742400.
func dateIn(target string) (d dated, found bool) {
	if !mayBeDated(target) {
		return d, false
	}
	target = strings.ToLower(target)
	done := 0
	for _, at := range datePattern.FindAllStringIndex(target, 4) {
		if !strings.HasSuffix(target[:at[0]+1], "id=") && !strings.HasSuffix(target[:at[0]], "id=") {
			d.date, d.rest, done = d.date+target[at[0]:at[1]]+" ", d.rest+target[done:at[0]], at[1]
		}
	}
	d.rest += target[done:]
	d.year = yearIn(d.date)
	return d, done > 0
}

// mayBeDated spares most URLs the pattern.
func mayBeDated(target string) bool {
	for i := 0; i+3 < len(target); i++ {
		if isDigit(target[i]) {
			number := leadingDigits(target[i:])
			if yearOf(number) != 0 {
				return true
			}
			i += len(number)
			continue
		}
		switch string([]byte{target[i] | 0x20, target[i+1] | 0x20, target[i+2] | 0x20}) {
		case "yea", "mon", "wee", "day", "dat", "cal", "kal", "gen":
			return strings.ContainsAny(target, digits)
		}
	}
	return false
}

func yearIn(date string) int {
	for number := range strings.FieldsFuncSeq(date, notDigit) {
		if year := yearOf(number); year != 0 {
			return year
		}
	}
	return 0
}

// yearOf reads 2031, 203105, 20310517 or a Unix time, and is 0 for any other number.
func yearOf(number string) int {
	switch len(number) {
	case 4, 6, 8:
		if year, _ := strconv.Atoi(number[:4]); 1900 <= year && year < 2200 {
			return year
		}
	case 10, 13:
		seconds, _ := strconv.ParseInt(number[:10], 10, 64)
		return time.Unix(seconds, 0).UTC().Year()
	}
	return 0
}

func (d *dated) future(year int) bool { return d.year > year+yearsAhead }

func (d *dated) far(year int) bool { return d.future(year) || d.year != 0 && d.year < year-yearsBack }

// numbered reports whether the target names a thing besides its date, such as a post.
func (d *dated) numbered() bool {
	path, query, _ := strings.Cut(d.rest, "?")
	return strings.ContainsAny(path, digits) || strings.Contains(query, "id=")
}

// leafsTo reports whether to is another leaf of the same calendar, rather than a thing in it.
func (d *dated) leafsTo(to *dated) bool {
	last := to.rest[strings.LastIndexByte(strings.TrimSuffix(to.rest, "/"), '/')+1:]
	if slug, _, _ := strings.Cut(last, "?"); to.rest != d.rest && strings.Count(slug, "-") > 1 {
		return false
	}
	return !to.numbered() || slices.Equal(strings.FieldsFunc(d.rest, notDigit), strings.FieldsFunc(to.rest, notDigit))
}

// calendarWords change from leaf to leaf, and are no news.
var calendarWords = func() (words []string) {
	for i := range 12 {
		month, day := time.Month(i+1).String(), time.Weekday(i%7).String()
		words = append(words, month, month[:3], strings.ToLower(month), strings.ToLower(month[:3]), day, day[:3])
	}
	return words
}()
