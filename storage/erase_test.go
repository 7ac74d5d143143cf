package storage

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

// One page among hundreds is far less than the tenth of a segment that is worth a rewrite for its room.
func TestOneErasedBodyLeavesTheDisk(t *testing.T) {
	u := pageURL(7)
	aMinute := func(*testStore) { time.Sleep(time.Minute) }
	aStop := func(s *testStore) { must(s.t, s.Checkpoint()) }
	for name, c := range map[string]struct{ erase, wait func(*testStore) }{
		"running":           {func(s *testStore) { s.delete(1, u) }, aMinute},
		"stopped":           {func(s *testStore) { s.delete(1, u) }, aStop},
		"after a crash":     {func(s *testStore) { s.delete(1, u); s.restart() }, aMinute},
		"in pieces":         {func(s *testStore) { s.replace(1, u, true); s.delete(1, u) }, aStop},
		"before a snapshot": {func(s *testStore) { s.snapshot(1); s.delete(1, u) }, aStop},
		"not yet written":   {func(s *testStore) { aStop(s); s.replace(1, u, false); s.delete(1, u) }, aStop},
		"a dropped copy":    {func(s *testStore) { s.Log(siteSlot).Truncate(0) }, aMinute},
		"a damaged record": {func(s *testStore) {
			aStop(s)
			s.restart(s.spoil("\x12"+string(u), "\x12"+site+"X"))
			s.delete(1, u)
			s.snapshot(1)
		}, aMinute},
		"by --keep-versions": {func(s *testStore) {
			s.Log(siteSlot).Append(1, &Change{Page: visit(site, site, 0).Page, Erased: s.versionsOf(u)})
		}, aMinute},
		"on a copy that was away": {func(s *testStore) {
			owner := newStore(s.t)
			owner.catchUp(s)
			owner.delete(2, u)
			owner.snapshot(2)
			s.catchUp(owner)
		}, aStop},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newStore(t)
			s.crawl(1, 0, 200)
			must(t, s.Sync())
			if !s.holds(bodyOf(u)) {
				t.Fatal("the body is not on disk to begin with")
			}
			c.erase(s)
			c.wait(s)
			if s.holds(bodyOf(u)) || s.holds(bodyOf(pageURL(8))) != (s.Marks(siteSlot).Head > 0) {
				t.Errorf("%s: the erased body is on disk, or a kept one is not", name)
			}
		})
	}
}

func TestARewriteThatFailsIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t)
		s.crawl(1, 0, 200)
		must(t, s.Checkpoint())
		for n := range 100 { // leaves padding
			s.crawl(1, 1000+n, 1001+n)
			must(t, s.Sync())
		}
		padded := s.segments()[1]
		obstacle := filepath.Join(padded+".rewritten.new", "in the way")
		must(t, os.MkdirAll(obstacle, 0o700))
		before := s.Usage().Bytes
		if s.Checkpoint() == nil {
			t.Fatal("the rewrite did not fail")
		}
		must(t, os.RemoveAll(filepath.Dir(obstacle)))
		time.Sleep(time.Minute)
		if s.Usage().Bytes > before-200_000 {
			t.Errorf("the store took %d bytes, and now takes %d", before, s.Usage().Bytes)
		}
	})
}
