package ledger

import "slices"

// Reseed replaces the seed lists by the same less some seeds.
type Reseed struct {
	Lists []SeedList
	// Reseeds is the state's count when the lists were made.
	Reseeds uint64
}

// reseed does nothing if the lists have changed meanwhile. What seeds have added to the scope
// by their answers is forgotten, and those that remain add it again as they give out their links.
func (s *State) reseed(r *Reseed) {
	if len(r.Lists) == len(s.Seeds) && r.Reseeds == s.Reseeds {
		s.Seeds, s.Widened, s.Redirects = slices.Clone(r.Lists), nil, nil
		s.Reseeds++
		s.relink()
	}
}
