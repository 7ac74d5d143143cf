package lists

import (
	"context"

	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/content/seeds"
)

// EachSeedOf visits the seeds of all lists. One that was given twice comes twice.
func (locate Locator) EachSeedOf(ctx context.Context, lists []ledger.SeedList, visit func(seeds.Seed)) error {
	for _, list := range lists {
		if err := locate.EachSeed(ctx, list.All, visit); err != nil {
			return err
		}
	}
	return nil
}

// Without gives every member the lists less the seeds that drop picks. Each of
// them spans its own part of the scope, as it can no longer count on those before it.
func (s Store) Without(ctx context.Context, lists []ledger.SeedList, drop func(seeds.Seed) bool) (kept []ledger.SeedList, err error) {
	for _, old := range lists {
		list := ledger.SeedList{Own: old.Own, Shared: old.Shared}
		list.All, err = s.PutSeeds(func(yield func(seeds.Seed)) error {
			return Locator(s.Get).EachSeed(ctx, old.All, func(seed seeds.Seed) {
				if !drop(seed) {
					yield(seed)
				}
			})
		})
		if err == nil {
			_, err = s.putSpans(ctx, &list, nil)
		}
		if err == nil && (list.All != old.All || list.Spans != old.Spans) {
			err = s.DistributeSeeds(ctx, list)
		}
		if err != nil {
			return nil, err
		}
		kept = append(kept, list)
	}
	return kept, nil
}
