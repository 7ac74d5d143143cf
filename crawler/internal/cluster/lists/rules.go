package lists

import (
	"context"
	"reflect"
	"regexp"
	"strings"

	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/content/seeds"
	"crawler/crawler/internal/crawl/visit"
	"crawler/gcs/bulk"
	"crawler/scheduler/scope"
)

// Loader builds the rules for one state after another, reading each list once.
type Loader struct {
	Locator

	area                      *scope.Area
	seeds, redirects, widened int // how many of each the area has
	reseeds                   uint64
	blocklist                 *scope.Blocklist
	blocklistHash             bulk.Hash

	logins      *visit.Logins
	loginInputs []any
}

// Logins are those of the last state that Rules was given.
func (l *Loader) Logins() *visit.Logins { return l.logins }

// Rules returns the rules that a state sets. It widens the area of earlier rules, which harms none.
func (l *Loader) Rules(ctx context.Context, state *ledger.State) (scope.Rules, error) {
	s := state.Settings
	if l.area == nil || l.area.Mode() != s.Scope || l.reseeds != state.Reseeds {
		l.reseeds = state.Reseeds
		l.area, l.seeds, l.redirects, l.widened = scope.NewArea(s.Scope), 0, 0, 0
	}
	for ; l.seeds < len(state.Seeds); l.seeds++ {
		if err := l.EachSeed(ctx, state.Seeds[l.seeds].Spans, func(seed seeds.Seed) { l.area.AddSeed(seed.URL, seed.Bare) }); err != nil {
			return scope.Rules{}, err
		}
	}
	for ; l.redirects < len(state.Redirects); l.redirects++ {
		l.widened = 0
		if err := l.EachSeed(ctx, state.Redirects[l.redirects], func(seed seeds.Seed) { l.area.Widen(seed.URL) }); err != nil {
			return scope.Rules{}, err
		}
	}
	for ; l.widened < len(state.Widened); l.widened++ {
		l.area.Widen(state.Widened[l.widened])
	}
	if err := l.loadBlocklist(ctx, state.Blocklist); err != nil {
		return scope.Rules{}, err
	}
	if inputs := []any{len(state.Seeds), state.Reseeds, s.Credentials(), s.Cookies}; !reflect.DeepEqual(inputs, l.loginInputs) {
		logins, err := l.loadLogins(ctx, state)
		if err != nil {
			return scope.Rules{}, err
		}
		l.logins, l.loginInputs = logins, inputs
	}
	return scope.Rules{Area: l.area, Include: compile(s.Include), Exclude: compile(s.Exclude), Prefer: compile(s.Prefer),
		Blocklist: l.blocklist, MaxDepth: s.MaxDepth, MaxURLLength: s.MaxURLLength, Traps: s.Traps,
		SkipActions: s.Actions == "skip", ObeyNoFollow: s.NoFollow, CheckLinks: s.CheckLinks, SignedIn: l.logins.SignIn}, nil
}

func (l *Loader) loadBlocklist(ctx context.Context, hash bulk.Hash) error {
	if hash == l.blocklistHash {
		return nil
	}
	var list *scope.Blocklist
	if hash != "" {
		list = new(scope.Blocklist)
		err := l.eachLine(ctx, hash, func(line []byte) {
			text := string(line)
			host, _, _ := strings.Cut(text, "/")
			list.Add(host, text[len(host):])
		})
		if err != nil {
			return err
		}
		list.Finish()
	}
	l.blocklist, l.blocklistHash = list, hash
	return nil
}

// compile takes patterns that the settings have checked.
func compile(patterns []string) (compiled []*regexp.Regexp) {
	for _, p := range patterns {
		compiled = append(compiled, regexp.MustCompile(p))
	}
	return compiled
}
