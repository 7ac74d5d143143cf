package scheduler

import (
	"cmp"
	"time"

	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
)

// Policy is the group's settings, as far as the frontier needs them. It is never changed, only replaced.
type Policy struct {
	scope.Rules
	// RulesVersion rises when the rules let through what they did not before.
	RulesVersion uint64

	Agent           string // the token that robots.txt is matched against
	IgnoreRobots    bool   // on the seeds' own sites
	Delay           time.Duration
	GiveUpAfter     time.Duration // zero for the defaults
	PerHost         int
	PerAddress      int // requests that this node may open at any IP address with no Loan; negative for no limit
	MaxPagesPerHost int64
	MaxSubdomains   int
	KeepVersions    int
	// Emptied says that all pages were deleted, and no seed has been added since.
	Emptied bool
	// QuotaRound is not 0 while pages are limited, and rises when the limit changes.
	QuotaRound uint64
}

// IgnoresRobots reports whether the user has set aside the robots.txt of a URL's origin.
func (p *Policy) IgnoresRobots(u weburl.URL) bool { return p.IgnoreRobots && p.Area.NamedSite(u) }

// Patience is how long something that has worked may keep failing.
func (p *Policy) Patience() time.Duration { return cmp.Or(p.GiveUpAfter, time.Hour) }

// giveUpAfter is how long an origin may keep failing.
func (p *Policy) giveUpAfter(answered bool) time.Duration {
	if answered {
		return p.Patience()
	}
	return cmp.Or(p.GiveUpAfter, 2*time.Minute)
}
