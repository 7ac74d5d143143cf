package storage

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"crawler/scheduler/weburl"
)

// writer is that of a slot with no other copy. Before each of the store's own records, it does what goes on meanwhile.
func (s *testStore) writer(epoch Epoch, meanwhile ...func()) Writer {
	return s.Writer(siteSlot, epoch, func(do func()) bool {
		for _, other := range meanwhile {
			other()
		}
		s.commitAll()
		do()
		return true
	})
}

func (s *testStore) commitAll() { s.Commit([]CommitPoint{{siteSlot, s.Marks(siteSlot).Head}}) }

func (s *testStore) snapshot(epoch Epoch, meanwhile ...func()) {
	s.t.Helper()
	must(s.t, s.Snapshot(context.Background(), s.writer(epoch, meanwhile...)))
}

func (s *testStore) versionsOf(u weburl.URL) (all []Version) {
	for v := range s.Versions(u) {
		all = append(all, Version{u, v.Seq})
	}
	return all
}

func (s *testStore) delete(epoch Epoch, u weburl.URL) {
	s.Log(siteSlot).Append(epoch, &Change{Erased: s.versionsOf(u), Entries: []Entry{{Link: Link{URL: u}, State: Skipped, Cause: "deleted"}}})
}

// replace stores a page as under --keep-versions 1, in pieces if it is large.
func (s *testStore) replace(epoch Epoch, u weburl.URL, large bool) {
	var pieces Pieces
	if large {
		pieces = s.writeBody(epoch, bodyOf(u))
	}
	change := visit(u, u+"/next", s.Marks(siteSlot).Head+1)
	change.Erased = s.versionsOf(u)
	if large {
		change.Page.Pieces, change.Page.Body = pieces, nil
	}
	s.Log(siteSlot).Append(epoch, change)
}

func (s *testStore) writeBody(epoch Epoch, body []byte) Pieces {
	s.t.Helper()
	pieces, err := s.writer(epoch).WriteBody(context.Background(), bytes.NewReader(body))
	must(s.t, err)
	return pieces
}

func (s *testStore) deliver(epoch Epoch, most int) {
	s.commitAll()
	var change Change
	for _, p := range s.Lookup(siteSlot).Outbox(new(weburl.AllSlots()), most) {
		change.Delivered = append(change.Delivered, p.LinkBatchID)
	}
	s.Log(siteSlot).Append(epoch, &change)
}

// rebuild starts the store again with nothing but its journal.
func (s *testStore) rebuild() {
	s.restart(func() { must(s.t, os.Remove(filepath.Join(s.dir, "store.db"))) })
}

// holds reports whether any file has these bytes.
func (s *testStore) holds(text []byte) bool {
	must(s.t, s.compactor.rewriting.Acquire(context.Background(), 1))
	defer s.compactor.rewriting.Release(1)
	return bytes.Contains(s.journalBytes(), text[:min(len(text), 100)])
}

func (s *testStore) audit(span Span) Audit {
	s.t.Helper()
	audit, err := s.CheckSpan(context.Background(), siteSlot, span)
	must(s.t, err)
	return audit
}

// act makes a random change to the slot.
func (s *testStore) act(random *rand.Rand, epoch Epoch) {
	u := pageURL(random.IntN(12))
	switch random.IntN(8) {
	case 0:
		s.delete(epoch, u)
	case 1:
		s.deliver(epoch, 1+random.IntN(9))
	case 2:
		s.writeBody(epoch, bodyOf("a page that is never recorded"))
	case 3:
		s.Log(siteSlot).Append(epoch, &Change{Progress: &Progress{Swept: random.Uint64N(99)}, Cookies: &Cookies{"site.test", []byte(u)},
			Origin: &Origin{Name: "http://site.test", Detail: string(u)}})
	case 4: // enough for a snapshot to take several records
		var change Change
		for range 150 {
			change.Entries = append(change.Entries, Entry{Link: Link{URL: pageURL(100 + random.IntN(900))}, State: Queued + State(random.IntN(4)), Cause: "why"})
		}
		slices.SortFunc(change.Entries, func(a, b Entry) int { return strings.Compare(string(a.URL), string(b.URL)) })
		change.Entries = slices.CompactFunc(change.Entries, func(a, b Entry) bool { return a.URL == b.URL })
		s.Log(siteSlot).Append(epoch, &change)
	default:
		s.replace(epoch, u, random.IntN(3) == 0)
	}
}

var seeds = flag.Uint64("seeds", 4, "how many seeds TestCopiesConvergeThroughSnapshots runs")

// Owners come and go and take snapshots while they work. Copies that are new, behind or ahead
// must come to the owner's state, and keep it through compaction, restarts and rebuilds.
func TestCopiesConvergeThroughSnapshots(t *testing.T) {
	for seed := range *seeds {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			stores := []*testStore{newStore(t), newStore(t), newStore(t)}
			for epoch := Epoch(1); epoch <= 14; epoch++ {
				t.Logf("seed %d, epoch %d", seed, epoch)
				owner, follower, other := stores[random.IntN(3)], stores[random.IntN(3)], stores[random.IntN(3)]
				work := func() { owner.act(random, epoch) }
				for range 1 + random.IntN(3) {
					for range random.IntN(8) {
						work()
					}
					if random.IntN(2) == 0 {
						owner.snapshot(epoch, work)
					}
				}
				if random.IntN(2) == 0 {
					must(t, owner.compact())
				}
				if follower != owner {
					follower.catchUp(owner)
					follower.wantSameAs(owner)
					if got, want := follower.Summary(siteSlot).Bytes, owner.Summary(siteSlot).Bytes; got != want {
						t.Fatalf("the follower keeps %d bytes, and the owner %d", got, want)
					}
					span, unpin := owner.Pin(siteSlot, owner.Marks(siteSlot).Head)
					if got, want := follower.audit(span), owner.audit(span); got != want || got.Damaged > 0 {
						t.Fatalf("the audits are %+v and %+v", got, want)
					}
					unpin()
				}
				for range random.IntN(3) { // a tail that no other copy gets
					work()
				}
				before := other.content()
				[]func(){func() { must(t, other.Checkpoint()) }, func() { time.Sleep(time.Minute) }, other.rebuild, func() {}}[random.IntN(4)]()
				other.restart()
				if other.content() != before {
					t.Fatalf("the store changed over a restart:\n%s", firstDifference(other.content(), before))
				}
			}
		})
	}
}

func TestASnapshotKeepsTheOrderOfTheQueue(t *testing.T) {
	s, joiner := newStore(t), newStore(t)
	for _, n := range rand.New(rand.NewPCG(1, 1)).Perm(600) {
		s.Log(siteSlot).Append(1, &Change{Entries: []Entry{{Link: Link{URL: pageURL(n)}, State: Queued}}})
	}
	before := s.Lookup(siteSlot).Queue(nil, "site.test", QueuePosition{}, 600)
	s.snapshot(1)
	joiner.catchUp(s)
	sameURL := func(a, b Waiting) bool { return a.URL == b.URL }
	if !slices.Equal(s.Lookup(siteSlot).Queue(nil, "site.test", QueuePosition{}, 600), before) || !slices.EqualFunc(joiner.Lookup(siteSlot).Queue(nil, "site.test", QueuePosition{}, 600), before, sameURL) {
		t.Error("the queue is in another order")
	}
}

func TestDiskFollowsTheLiveData(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t)
		s.crawl(1, 0, 300)
		must(t, s.Checkpoint())
		live := s.Usage().Bytes
		for second := range 30 {
			for n := range 300 {
				change := visit(pageURL(n), pageURL(n+1), s.Marks(siteSlot).Head+1)
				versions := s.versionsOf(pageURL(n))
				change.Page.Original, change.Page.Body, change.LinkBatches = versions[len(versions)-1].Seq, nil, nil
				change.Entries, change.Erased = change.Entries[:1], versions[:len(versions)-1]
				s.Log(siteSlot).Append(1, change)
			}
			if s.DueSnapshots(weburl.AllSlots()).Has(siteSlot) {
				s.snapshot(1)
			}
			time.Sleep(time.Second)
			if now := s.Usage().Bytes; now > live*3/2 {
				t.Fatalf("after %d s the store takes %d bytes, and at first it took %d", second, now, live)
			}
		}
		must(t, s.Checkpoint())
		synctest.Wait()
		var real int64
		for _, content := range filesIn(t, s.dir) {
			real += int64(len(content))
		}
		sent, _, err := s.Log(siteSlot).Read(t.Context(), nil, 0, s.Marks(siteSlot).Head, 1<<30)
		must(t, err)
		if int64(len(sent)) > live*3/2 || real > s.Usage().Bytes*21/20 || len(s.segments()) > 4 {
			t.Errorf("a joiner is sent %d bytes; %d segments and the rest take %d, and the store says %+v", len(sent), len(s.segments()), real, s.Usage())
		}
	})
}

func TestAPageThatKeepsChangingLeavesNoDigests(t *testing.T) {
	s := newStore(t)
	for range 3 {
		s.replace(1, pageURL(1), false)
		must(t, s.Checkpoint())
	}
	s.snapshot(1)
	if old, last := s.Lookup(siteSlot).FirstWithBody("site.test", Digest{1}), s.Lookup(siteSlot).FirstWithBody("site.test", Digest{3}); old != "" || last != pageURL(1) {
		t.Errorf("the erased body is that of %q, and the kept one that of %q", old, last)
	}
}

func TestAFollowerOfPagesGoesOnAcrossASnapshot(t *testing.T) {
	s, joiner := newStore(t), newStore(t)
	s.crawl(1, 0, 3)
	s.deliver(2, 9)
	s.delete(2, pageURL(1))
	s.crawl(3, 3, 5)
	s.snapshot(4)
	joiner.catchUp(s)
	history := joiner.Summary(siteSlot).History
	if got := slices.Collect(joiner.PageRecords(siteSlot, history.Resume(1, 1), history.Head)); !slices.Equal(got, []Seq{3, 6, 7}) || history.EpochOf(5) != 2 {
		t.Errorf("got the records %v, and the history %v", got, history)
	}
}

func TestASnapshotEndsOnlyWhenNoCopyNeedsWhatIsBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t)
		s.crawl(1, 0, 3)
		_, unpin := s.Pin(siteSlot, 3)
		go func() { _ = s.Snapshot(t.Context(), s.Writer(siteSlot, 1, func(do func()) bool { do(); return true })) }()
		for i, step := range []func(){unpin, func() { _, unpin = s.Pin(siteSlot, 3); s.commitAll() }, func() { unpin() }} {
			step()
			time.Sleep(time.Minute)
			if base := s.Summary(siteSlot).Base; (base == 3) != (i == 2) {
				t.Errorf("after step %d the base is %d", i, base)
			}
		}
	})
}

func TestACopyIsNotWholeUntilItHasTheSnapshot(t *testing.T) {
	s, joiner := newStore(t), newStore(t)
	s.crawl(1, 0, 3)
	s.deliver(1, 9)
	s.crawl(1, 3, 6)
	s.snapshot(1)
	records, _, err := s.Log(siteSlot).Read(t.Context(), nil, 0, 6, 1<<20)
	must(t, err)
	batch, err := joiner.Log(siteSlot).Parse(records)
	must(t, errors.Join(err, joiner.Log(siteSlot).Receive(batch, 0)))
	for _, step := range []func(){func() { joiner.restart() }, func() { must(t, joiner.Checkpoint()); joiner.restart() }, joiner.rebuild} {
		step()
		if joiner.Summary(siteSlot).IsWhole() || joiner.Marks(siteSlot).Head != 6 {
			t.Fatalf("the copy is %+v", joiner.Summary(siteSlot))
		}
	}
	joiner.catchUp(s)
	joiner.wantSameAs(s)
}
