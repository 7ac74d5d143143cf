package query

import (
	"cmp"
	"slices"

	"crawler/crawler/internal/content/seeds"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// listSeeds says what became of each seed of the slot.
func (s *scan) listSeeds() error {
	if s.seeds == nil { // the lists are read once for all slots
		s.seeds = map[weburl.Slot][]seeds.Seed{}
		wanted := s.Slots()
		err := s.lists.EachSeedOf(s.ctx, s.state.Seeds, func(seed seeds.Seed) {
			if slot := seed.URL.Slot(); wanted.Has(slot) && s.filter.PicksURL(seed.URL) {
				s.seeds[slot] = append(s.seeds[slot], seed)
			}
		})
		if err != nil {
			return err
		}
	}
	own, params := s.seeds[s.slot], weburl.NewParams(s.state.Settings.DropParams)
	slices.SortStableFunc(own, func(a, b seeds.Seed) int { return cmp.Compare(a.URL, b.URL) })
	last := weburl.URL(s.After[s.slot])
	for _, seed := range own {
		if seed.URL <= last {
			continue
		}
		last, s.URLs = seed.URL, seed.Spellings(params)
		state := s.stateOfMeant()
		state.Referrer = ""
		if state.State == storage.Unknown.String() {
			state.State, state.Reason = storage.Queued.String(), "it has yet to be put in its host's queue"
		}
		err := s.interrupted()
		if err == nil {
			err = s.sendJSON(string(seed.URL), state)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
