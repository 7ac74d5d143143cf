package lists

import (
	"context"

	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/content/seeds"
	"crawler/crawler/internal/crawl/fetch"
	"crawler/crawler/internal/crawl/visit"
)

// loadLogins reads the lists that have credentials, and then the others, which matter only at the same origins.
func (locate Locator) loadLogins(ctx context.Context, state *ledger.State) (*visit.Logins, error) {
	logins := &visit.Logins{Cookies: state.Settings.Cookies != ""}
	added := false
	for i, list := range state.Seeds {
		given := state.CredentialsOf(i)
		if given.Empty() {
			continue
		}
		added = true
		credentials, err := fetch.NewCredentials(given)
		if err == nil {
			err = locate.EachSeed(ctx, list.All, func(seed seeds.Seed) { logins.Add(seed, credentials, given.SignIn()) })
		}
		if err != nil {
			return nil, err
		}
	}
	for i, list := range state.Seeds {
		if added && state.CredentialsOf(i).Empty() {
			if err := locate.EachSeed(ctx, list.Spans, logins.Withhold); err != nil {
				return nil, err
			}
		}
	}
	return logins, nil
}
