package testweb

import (
	"fmt"
	"sync"
	"time"

	"github.com/bits-and-blooms/bitset"
)

// Report is what the sites saw since the last reset. It shows what was asked
// for; only the Manifest can show that it was stored. Times are in seconds.
type Report struct {
	Expected     int     // distinct pages of the web
	Fetched      int     // of those, answered in full or with 304
	Missing      int     // the others
	Repeats      int     // full answers for a page already sent
	NotModified  int     // answers with 304
	Aborted      int     // requests given up during the latency
	Robots       int     // answers for robots.txt
	BeforeRobots int     // requests before the site's robots.txt was answered
	Forbidden    int     // requests that robots.txt disallows
	Stray        int     // requests for what nothing links to
	TooSoon      int     // requests less than MinGap after the site's last answer
	MaxParallel  int     // most requests open at one site; needs a latency
	Seconds      float64 // first request to last
	LongestStall float64 // longest time with no request to any site
	LongestWait  float64 // longest time that one site was left alone
}

// Faults names, with its count, each thing that a complete and polite crawl
// would not have caused, as in "missing 3".
func (r Report) Faults() []string {
	var faults []string
	for _, f := range []struct {
		name  string
		count int
	}{
		{"missing", r.Missing}, {"repeats", r.Repeats}, {"forbidden", r.Forbidden},
		{"stray", r.Stray}, {"before_robots", r.BeforeRobots}, {"too_soon", r.TooSoon},
	} {
		if f.count != 0 {
			faults = append(faults, fmt.Sprintf("%s %d", f.name, f.count))
		}
	}
	return faults
}

// visit is what became of one request.
type visit int

const (
	askedPage visit = iota
	askedUnchanged
	askedRobots
	askedForbidden
	askedStray
	gaveUp
)

type siteState struct {
	last       time.Time
	open       int
	robotsRead bool
}

// audit keeps the Report.
type audit struct {
	pages  int
	minGap time.Duration

	mu          sync.Mutex
	sites       []siteState
	sent        *bitset.BitSet // by host*pages + page
	counts      Report
	first, last time.Time
}

func newAudit(o Options) *audit {
	return &audit{pages: o.Pages, minGap: o.MinGap, sites: make([]siteState, o.Hosts), sent: bitset.New(uint(o.Hosts * o.Pages))}
}

func (a *audit) reset(recrawl bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for i, s := range a.sites {
		a.sites[i] = siteState{open: s.open, robotsRead: recrawl && s.robotsRead}
	}
	a.sent.ClearAll()
	a.counts, a.first, a.last = Report{}, time.Time{}, time.Time{}
}

// misdirected counts a request for a site that its listener does not serve.
func (a *audit) misdirected() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.counts.Stray++
}

func (a *audit) begin(host int, what visit) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now, s, c := time.Now(), &a.sites[host], &a.counts
	if a.first.IsZero() {
		a.first, a.last = now, now
	}
	c.LongestStall = max(c.LongestStall, now.Sub(a.last).Seconds())
	if !s.last.IsZero() {
		gap := now.Sub(s.last)
		c.LongestWait = max(c.LongestWait, gap.Seconds())
		if gap < a.minGap {
			c.TooSoon++
		}
	}
	a.last, s.last = now, now
	s.open++
	c.MaxParallel = max(c.MaxParallel, s.open)

	switch what {
	case askedForbidden:
		c.Forbidden++
	case askedStray:
		c.Stray++
	}
	if what != askedRobots && !s.robotsRead {
		c.BeforeRobots++
	}
}

func (a *audit) end(at place, what visit) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s, c := &a.sites[at.host], &a.counts
	s.open--
	if what == gaveUp {
		c.Aborted++
		return
	}
	s.last = time.Now()
	switch what {
	case askedRobots:
		c.Robots++
		s.robotsRead = true
	case askedUnchanged:
		c.NotModified++
		a.markSent(at)
	case askedPage:
		if !a.markSent(at) {
			c.Repeats++
		}
	}
}

func (a *audit) markSent(at place) (first bool) {
	bit := uint(at.host*a.pages + at.page)
	if a.sent.Test(bit) {
		return false
	}
	a.sent.Set(bit)
	a.counts.Fetched++
	return true
}

func (a *audit) report() Report {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.counts
	r.Expected = len(a.sites) * a.pages
	r.Missing = r.Expected - r.Fetched
	r.Seconds = a.last.Sub(a.first).Seconds()
	return r
}
