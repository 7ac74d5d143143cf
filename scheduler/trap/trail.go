// Package trap recognises endless URL spaces.
//
// A few give themselves away in one URL. Most look honest one URL at a time, and
// show only as like pages that bring nothing new. So a link between like pages
// carries a trail: the kind of step, how many barren pages in a row led to it, and
// the family of URLs that it belongs to. A streak ends a chain. A host's tally of
// the barren pages in a family ends what branches, as no streak grows long there.
//
// The invariant: a trail cuts a link only after pages that repeat earlier ones. A
// page with new words starts the streak again, and pays off part of the tally.
package trap

import "crawler/storage"

// The kinds of step. Their numbers are part of the storage format.
const (
	unlike uint8 = iota
	nextNumber
	nextID
	calendar
	session
	token
	growth
	loop
	subdomain
	kinds
)

// budget is the tally at which a family is spent.
const budget = 10_000

// pastLeaves is how many barren pages with dates in the past spend a calendar. An archive looks like that too.
const pastLeaves = 1250

// rule says when the steps of a kind end.
type rule struct {
	maxStreak int
	// In a spent family, links are cut from this streak on. A barren page adds
	// weight to the tally, and one with new words takes off credit.
	grace, weight, credit int
	detail                string
}

var rules = [kinds]rule{
	nextNumber: {maxStreak: 10_000, detail: "10,000 numbered pages in a row differ only in their numbers"},
	nextID:     {maxStreak: 200_000, detail: "200,000 pages in a row differ only in their IDs"},
	calendar:   {maxStreak: pastLeaves, grace: 2, weight: budget / 500, credit: budget / 70, detail: "a calendar whose pages differ only in their dates"},
	session:    {maxStreak: budget, weight: budget / 4, credit: 10 * budget, detail: "the same pages keep coming under new session IDs"},
	token:      {maxStreak: budget, weight: budget / 40, credit: budget, detail: "the same page keeps coming under new random or session IDs"},
	growth:     {maxStreak: 20, grace: 2, weight: budget / 200, credit: budget / 200, detail: "the URL or its query grows with every link"},
	loop:       {maxStreak: budget, grace: 1, weight: budget / 400, credit: budget / 400, detail: "relative links keep repeating path segments"},
	subdomain:  {maxStreak: 500, detail: "the same page keeps coming under new subdomains"},
}

func ruleOf(t storage.Trail) *rule { return &rules[t.Kind%kinds] }

// Suspect reports whether a link may be cut for its trail. Another way to the same URL may then fare better.
func Suspect(t storage.Trail) bool {
	return t.Kind != unlike && t.Streak >= ruleOf(t).maxStreak || Tallied(t)
}

// Tallied reports whether a link is cut once its family is spent.
func Tallied(t storage.Trail) bool { return ruleOf(t).weight > 0 && t.Streak >= ruleOf(t).grace }

// Spent names the trap, if any, that a family's tally shows for a Tallied link.
func Spent(t storage.Trail, tally int) string {
	if tally < budget {
		return ""
	}
	return ruleOf(t).detail
}

// Wildcard names the trap, if any, that a link to a host not met before leads into.
func Wildcard(t storage.Trail) string {
	if t.Kind != subdomain || !Suspect(t) {
		return ""
	}
	return ruleOf(t).detail
}

// Milder returns whichever of two trails to one URL is less likely to be cut.
func Milder(known, found storage.Trail) storage.Trail {
	if Suspect(known) && (!Suspect(found) || found.Streak < known.Streak) {
		return found
	}
	return known
}

// Tally is a family's tally after a page that adds change to it.
func Tally(tally, change int) int {
	switch {
	case change >= 0:
		return tally + change
	case tally == 0: // the first page of any family is new, which proves nothing
		return 1
	}
	return max(tally+change, change)
}
