// Package scope decides which links are followed, and in what order. Its
// answers depend on nothing but their arguments, so every node gives the same.
package scope

import (
	"fmt"
	"regexp"

	"crawler/scheduler/action"
	"crawler/scheduler/trap"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// MaxHops is how many redirects, assets and sitemaps are followed in a row.
const MaxHops = 20

// The causes for which the rules skip a URL.
const (
	OutOfScope = "scope"
	Excluded   = "exclude"
	Blocked    = "blocklist"
	TooDeep    = "max-depth"
	TooLong    = "max-url-length"
	LongChain  = "redirect-chain"
	Trap       = "trap"
	Action     = "action"
	NoFollow   = "nofollow"
)

// Rules is the scope and the limits on single URLs.
type Rules struct {
	Area                      *Area
	Include, Exclude, Prefer  []*regexp.Regexp
	Blocklist                 *Blocklist
	MaxDepth                  int // negative for none
	MaxURLLength              int
	Traps                     bool
	SkipActions, ObeyNoFollow bool
	CheckLinks                bool
	// SignedIn, if set, reports whether a request for a URL may carry the user's login.
	SignedIn func(weburl.URL) bool
}

// Clip shortens a URL that is longer than any setting allows, so that it can be recorded as skipped.
func Clip(u weburl.URL) weburl.URL { return u[:min(len(u), 16<<10)] }

// Verdict says why a URL is skipped. The zero Verdict lets it through.
type Verdict struct{ Cause, Detail string }

// Judge applies the rules to a link. Assets and sitemaps may lie anywhere and at any depth.
func (r *Rules) Judge(l *storage.Link) Verdict {
	anywhere := l.Flags&(storage.AsAsset|storage.AsSitemap) != 0
	if !anywhere && !r.Checks(l) {
		if v := r.judgeAsPage(l); v.Cause != "" {
			return v
		}
	}
	switch {
	case len(l.URL) > r.MaxURLLength:
		return Verdict{TooLong, fmt.Sprintf("longer than --max-url-length %d", r.MaxURLLength)}
	case l.Hops > MaxHops:
		return Verdict{LongChain, fmt.Sprintf("more than %d redirects or embedded files in a row", MaxHops)}
	}
	if pattern := firstMatch(r.Exclude, l.URL); pattern != nil {
		return Verdict{Excluded, "matches --exclude " + pattern.String()}
	}
	if line := r.Blocklist.Blocks(l.URL); line != "" {
		return Verdict{Blocked, "the blocklist has " + line}
	}
	if l.Flags&storage.AsSeed != 0 {
		return Verdict{}
	}
	if r.SkipActions {
		if detail := r.actionOf(l); detail != "" {
			return Verdict{Action, detail}
		}
	}
	if r.Traps {
		if detail := trap.Sign(l); detail != "" {
			return Verdict{Trap, detail}
		}
	}
	if !anywhere && r.unfollowed(l) {
		return Verdict{NoFollow, "only pages that say nofollow link to it"}
	}
	return Verdict{}
}

// Checks reports whether a link leaves the scope, and its URL is to be asked for only to learn if it answers.
func (r *Rules) Checks(l *storage.Link) bool {
	return r.CheckLinks && l.Flags&storage.Roles == storage.AsPage && !r.Area.Contains(l.URL)
}

func (r *Rules) unfollowed(l *storage.Link) bool {
	return r.ObeyNoFollow && l.Flags&storage.NoFollow != 0
}

// actionOf names what shows, if anything, that following a link would act.
func (r *Rules) actionOf(l *storage.Link) string {
	visitor := action.Visitor{SignedIn: r.SignedIn != nil && r.SignedIn(l.URL), Redirected: l.Flags&storage.Redirected != 0}
	switch sign := visitor.Sign(l.URL); {
	case sign != "":
		return sign
	case l.Flags&storage.Acts != 0:
		return "the markup or text of its link says that it would log out or change something"
	case visitor.AdminArea(l.URL) != "" && !r.Area.Opens(l.URL):
		return "it is in an administration area that no seed names"
	}
	return ""
}

// judgeAsPage applies the rules that hold for pages alone.
func (r *Rules) judgeAsPage(l *storage.Link) Verdict {
	switch {
	case l.Flags&storage.AsSeed != 0:
	case l.Flags&storage.Listed == 0 && !r.Area.Contains(l.URL):
		return Verdict{OutOfScope, "outside --scope " + r.Area.mode}
	case len(r.Include) > 0 && firstMatch(r.Include, l.URL) == nil:
		return Verdict{Excluded, "matches no --include"}
	case r.MaxDepth >= 0 && l.Depth > r.MaxDepth:
		return Verdict{TooDeep, fmt.Sprintf("beyond --max-depth %d", r.MaxDepth)}
	}
	return Verdict{}
}

// Expands reports whether the page links of a fetched URL are followed.
func (r *Rules) Expands(l *storage.Link) bool {
	return l.Flags&storage.AsPage != 0 && r.judgeAsPage(l).Cause == "" && !r.unfollowed(l)
}

// Maps reports whether a link is cause to read the sitemaps that its robots.txt names.
// Under a depth limit they would bring pages that no path of that length leads to.
func (r *Rules) Maps(l *storage.Link) bool {
	return r.MaxDepth < 0 && (l.Flags&storage.AsSeed != 0 || r.Area.Contains(l.URL))
}

// Notes reports whether a link is worth an entry. One that leaves both the scope
// and the referrer's host is not, unless it is checked: there are too many, and the rule alone says why.
func (r *Rules) Notes(l *storage.Link) bool {
	if l.URL.Target() == "/robots.txt" {
		return false
	}
	return r.CheckLinks || l.Flags&storage.Roles != storage.AsPage || l.URL.Host() == l.Referrer.Host() || r.Area.Contains(l.URL)
}

// Repeatable reports whether a link's verdict would be the same however else the
// URL was reached at that depth, so that repeats of it may be dropped.
func Repeatable(l *storage.Link) bool {
	return l.Hops == 0 && !trap.Suspect(l.Trail) && l.Flags&^(storage.AsPage|storage.AsAsset) == 0
}

func firstMatch(patterns []*regexp.Regexp, u weburl.URL) *regexp.Regexp {
	for _, p := range patterns {
		if p.MatchString(string(u)) {
			return p
		}
	}
	return nil
}

// DepthThatCounts is a link's depth under a depth limit. With none, finding a URL nearer changes nothing.
func (r *Rules) DepthThatCounts(depth int) int {
	if r.MaxDepth < 0 {
		return 0
	}
	return depth
}
