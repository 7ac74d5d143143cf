package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"crawler/crawler/api"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/cluster/lists"
	"crawler/crawler/internal/content/seeds"
	"crawler/crawler/internal/host/sleep"
	"crawler/crawler/internal/pages/query"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// maxUnseeded bounds a request, whose URLs go into the ledger.
const maxUnseeded = 1000

// sortSeeds tells the new seeds of a list from those that the group has, and from those that its rules skip.
func (c *Controls) sortSeeds(ctx context.Context, state *ledger.State, list ledger.SeedList) (*api.SeedSummary, error) {
	for !c.Owner.Ruled(state.Revision) {
		if !sleep.For(ctx, 10*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
	locate, rules, params := lists.Locator(c.Lists.Get), c.Policy(), weburl.NewParams(state.Settings.DropParams)
	key := func(seed seeds.Seed) uint64 { return xxh3.HashString(string(params.Strip(seed.URL))) }
	known := map[uint64]bool{} // only of the list's own seeds, so that a small one takes little memory
	err := locate.EachSeed(ctx, list.All, func(seed seeds.Seed) { known[key(seed)] = false })
	if err == nil && !state.Emptied {
		err = locate.EachSeedOf(ctx, state.Seeds, func(seed seeds.Seed) {
			if _, given := known[key(seed)]; given {
				known[key(seed)] = true
			}
		})
	}
	if err != nil {
		return nil, err
	}
	summary := new(api.SeedSummary)
	return summary, locate.EachSeed(ctx, list.All, func(seed seeds.Seed) {
		switch v := rules.Judge(&storage.Link{URL: params.Strip(seed.URL), Flags: storage.AsSeed | storage.AsPage}); {
		case v.Cause != "":
			summary.NoteRefused(api.URLState{URL: seed.URL, State: storage.Skipped.String(), Cause: v.Cause, Reason: v.Detail})
		case known[key(seed)]:
			summary.NoteKnown(seed.URL)
		default:
			summary.Added++
		}
		known[key(seed)] = true
	})
}

// Unseed first has the URLs stop acting as seeds, and only then replaces the lists. The
// other way round, a removed seed would add its folder to the scope again.
func (c *Controls) Unseed(ctx context.Context, r api.UnseedRequest) (result api.Unseeded, err error) {
	if len(r.URLs) == 0 || len(r.URLs) > maxUnseeded {
		return result, wrong(fmt.Sprintf("name from 1 to %d seeds to remove", maxUnseeded))
	}
	state, err := c.current(ctx)
	if err != nil {
		return result, err
	}
	removed, err := c.findSeeds(ctx, state, r.URLs)
	if err != nil {
		return result, err
	}
	acting, err := c.actingAsSeeds(ctx, state, removed)
	if err != nil {
		return result, err
	}
	kept, err := c.Lists.Without(ctx, state.Seeds, func(seed seeds.Seed) bool { return removed[seed] })
	if err == nil {
		err = c.sweep(ctx, ledger.Sweep{Unseeds: true, URLs: acting, Before: c.Group.Clock().Stamp(time.Now())})
	}
	if err == nil {
		err = c.propose(ctx, ledger.Command{Reseed: &ledger.Reseed{Lists: kept, Reseeds: state.Reseeds}})
	}
	if err != nil {
		return result, err
	}
	same := func(a, b ledger.SeedList) bool { return a.All == b.All }
	if !slices.EqualFunc(c.Ledger.State().Seeds[:len(kept)], kept, same) {
		return result, errors.New("the seeds were changed meanwhile: give the command again")
	}
	for seed := range removed {
		result.Removed = append(result.Removed, seed.URL)
	}
	slices.Sort(result.Removed)
	result.Removed = slices.Compact(result.Removed)
	return result, nil
}

// findSeeds returns the seeds that a user means. It fails if any is none.
func (c *Controls) findSeeds(ctx context.Context, state *ledger.State, typed []string) (map[seeds.Seed]bool, error) {
	params := weburl.NewParams(state.Settings.DropParams)
	meaning := map[weburl.URL][]string{}
	for _, text := range typed {
		spellings, err := query.Spellings(text)
		if err != nil {
			return nil, wrong(err.Error())
		}
		for _, u := range spellings {
			meaning[params.Strip(u)] = append(meaning[params.Strip(u)], text)
		}
	}
	found, met := map[seeds.Seed]bool{}, map[string]bool{}
	err := lists.Locator(c.Lists.Get).EachSeedOf(ctx, state.Seeds, func(seed seeds.Seed) {
		for _, u := range seed.Spellings(params) {
			for _, text := range meaning[u] {
				found[seed], met[text] = true, true
			}
		}
	})
	if i := slices.IndexFunc(typed, func(text string) bool { return !met[text] }); i >= 0 && err == nil {
		err = wrong(fmt.Sprintf("%s is no seed, so nothing was changed: `crawler seeds list` shows those that are", typed[i]))
	}
	return found, err
}

// actingAsSeeds returns the URLs of removed seeds and those that their redirects lead to, less any that is still a seed.
func (c *Controls) actingAsSeeds(ctx context.Context, state *ledger.State, removed map[seeds.Seed]bool) ([]weburl.URL, error) {
	params := weburl.NewParams(state.Settings.DropParams)
	acting := map[weburl.URL]bool{}
	var next []api.Probe
	reach := func(u weburl.URL) {
		if u != "" && !acting[u] {
			acting[u], next = true, append(next, api.Probe{URL: u, Refresh: true})
		}
	}
	for seed := range removed {
		for _, u := range seed.Spellings(params) {
			reach(u)
		}
	}
	for hops := 0; len(next) > 0 && hops <= scope.MaxHops; hops++ {
		request := api.ScanRequest{Kind: api.Probes, Probes: next}
		next = nil
		err := c.Scan(ctx, request, api.Decoded(func(answer *api.Probed) error {
			reach(answer.Redirect.URL)
			reach(params.Strip(answer.Redirect.URL))
			return nil
		}))
		if err != nil {
			return nil, err
		}
	}
	err := lists.Locator(c.Lists.Get).EachSeedOf(ctx, state.Seeds, func(seed seeds.Seed) {
		for _, u := range seed.Spellings(params) {
			if !removed[seed] {
				delete(acting, u)
			}
		}
	})
	return slices.Sorted(maps.Keys(acting)), err
}
