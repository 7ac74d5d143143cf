package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"crawler/scheduler/weburl"
	"crawler/storage/codec"
)

const (
	site      = "http://site.test/"
	pieceSize = 1000
)

var siteSlot = weburl.URL(site).Slot()

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// testStore is a store that can be closed and opened again.
type testStore struct {
	*Store
	t   testing.TB
	dir string
}

func newStore(t testing.TB) *testStore {
	s := &testStore{t: t}
	s.open(t.TempDir())
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func (s *testStore) open(dir string) {
	s.t.Helper()
	opened, err := Open(dir, Options{NoSync: true, PieceSize: pieceSize})
	must(s.t, err)
	s.Store, s.dir = opened, dir
}

func (s *testStore) compact() error { return s.compactor.compact(s.t.Context(), spent) }

func (s *testStore) restart(meanwhile ...func()) {
	s.t.Helper()
	must(s.t, errors.Join(s.Sync(), s.Close()))
	for _, do := range meanwhile {
		do()
	}
	s.open(s.dir)
}

func pageURL(n int) weburl.URL { return weburl.URL(fmt.Sprint(site, n)) }

func bodyOf(u weburl.URL) []byte { return bytes.Repeat([]byte("body of "+u+";"), 400) }

// visit is the change that stores page u as record seq, queues next, and has a link for another slot.
func visit(u, next weburl.URL, seq Seq) *Change {
	at := time.UnixMicro(1_800_000_000_000_000 + int64(seq)).UTC()
	return &Change{
		Page: &Page{PageInfo: PageInfo{URL: u, Status: 200, ContentType: "text/html", Size: 9, Digest: Digest{byte(seq)}, FetchedAt: at, Depth: 2},
			Referrer: site, Protocol: "HTTP/1.1", Address: netip.MustParseAddr("::1"), RequestHead: []byte("Host: site.test\r\n"),
			ResponseHead: []byte("ETag: x\r\n"), Body: bodyOf(u)},
		Entries:     []Entry{{Link: Link{URL: u}, State: Stored, Page: seq, VisitedAt: at}, {Link: Link{URL: next, Referrer: u, Depth: 3, Flags: AsPage}, State: Queued, Rank: uint32(seq % 3)}},
		Host:        &Host{Name: u.Host(), Epoch: 1, ReadyAt: at, Delay: time.Second},
		LinkBatches: []LinkBatch{{LinkBatchID{To: 7}, []Link{{URL: "http://other.test/", Referrer: u, Depth: 3}}}},
	}
}

func (s *testStore) crawl(epoch Epoch, from, to int) {
	for n := from; n < to; n++ {
		s.Log(siteSlot).Append(epoch, visit(pageURL(n), pageURL(n+1), s.Marks(siteSlot).Head+1))
	}
}

// content describes all that can be read of the site's slot.
func (s *testStore) content() string {
	s.t.Helper()
	var text strings.Builder
	s.commitAll()
	summary, outcomes := s.Summary(siteSlot), Outcomes{}
	s.AddOutcomes(siteSlot, outcomes)
	summary.Bytes = min(summary.Bytes, 1) // format 1 counted more
	lookup := s.Lookup(siteSlot)
	fmt.Fprintln(&text, summary, outcomes, lookup.Host("site.test"), lookup.Origin("http://site.test"), string(lookup.Cookies("site.test")))
	fmt.Fprintln(&text, slices.Collect(s.Hosts(siteSlot, "")), s.Lookup(siteSlot).Outbox(new(weburl.AllSlots()), 1e6))
	var queue []weburl.URL
	for _, w := range s.Lookup(siteSlot).Queue(nil, "site.test", QueuePosition{}, 1e6) {
		queue = append(queue, w.URL)
	}
	if summary.Base > 0 { // URLs that were queued while a snapshot was taken may come earlier in a new copy
		slices.Sort(queue)
	}
	fmt.Fprintln(&text, queue)
	for e := range s.Entries(siteSlot, Range{}) {
		fmt.Fprintln(&text, e.Link, e.State, e.Page)
	}
	for info := range s.Pages(siteSlot, Range{}) {
		page, err := s.ReadPage(context.Background(), siteSlot, info.Seq)
		must(s.t, err)
		body, err := s.readBody(page, 0)
		must(s.t, err)
		if page.PageInfo != info || !bytes.Equal(body, bodyOf(info.URL)) {
			s.t.Fatalf("the index has %+v, and the record %+v", info, page.PageInfo)
		}
		fmt.Fprintln(&text, info)
	}
	return text.String()
}

func (s *testStore) catchUp(owner *testStore) {
	s.t.Helper()
	history := owner.Summary(siteSlot).History
	for head := s.Log(siteSlot).Truncate(s.Summary(siteSlot).Common(history)); head < history.Head; {
		records, last, err := owner.Log(siteSlot).Read(context.Background(), nil, head, history.Head, 50_000)
		must(s.t, err)
		batch, err := s.Log(siteSlot).Parse(records)
		must(s.t, errors.Join(err, s.Log(siteSlot).Receive(batch, head)))
		head = last
	}
}

func (s *testStore) wantSameAs(other *testStore) {
	s.t.Helper()
	if got, want := s.content(), other.content(); got != want {
		s.t.Fatalf("the copies differ:\n%s", firstDifference(got, want))
	}
}

func firstDifference(a, b string) string {
	start := max(0, codec.SharedPrefix(a, b)-200)
	return fmt.Sprintf("%.500s\n\n%.500s", a[start:], b[start:])
}

func TestChangesSurviveEncoding(t *testing.T) {
	c := visit(pageURL(1), pageURL(2), 5)
	c.Page.Seq, c.Page.DuplicateOf, c.Page.NoIndex, c.Page.Truncated, c.Page.Packed, c.Page.Encoding, c.Page.Original = 5, site, true, "time", true, "br", 2
	c.Entries[0].Cause, c.Entries[0].Detail, c.Entries[0].Tries, c.Entries[1].Trail, c.Entries[1].Hops, c.Entries[1].Mentions = "a", "b", 1, Trail{1, 2, 3}, 3, 4
	c.Origin = &Origin{Name: "http://site.test", RobotsAt: c.Page.FetchedAt, Robots: 1, Answered: true, FailingSince: c.Page.FetchedAt, GaveUp: "dns", Detail: "d"}
	c.Tally = Tally{7, -8}
	c.Likeness, c.Delivered, c.Erased, c.Progress, c.SealedAt = Digest{9}, []LinkBatchID{{3, 4, 5}}, []Version{{site, 1}}, &Progress{1, 2, 3}, c.Page.FetchedAt
	r, err := verify(appendRecord(nil, 9, 8, 5, c), 9, 5)
	must(t, err)
	got, err := r.decode()
	must(t, err)
	got.Page, err = r.page()
	must(t, err)
	if !reflect.DeepEqual(got, c) {
		t.Errorf("got  %+v\nwant %+v", got, c)
	}
}

func TestADueTimeIsNeverStoredEarlier(t *testing.T) {
	s, due := newStore(t), time.Unix(1_800_000_000, 1)
	s.Log(siteSlot).Append(1, &Change{Host: &Host{Name: "site.test", ReadyAt: due}})
	if got := s.Lookup(siteSlot).Host("site.test").ReadyAt; got.Before(due) || got.Sub(due) >= time.Microsecond {
		t.Errorf("%v was stored as %v", due, got)
	}
}

// Owners come and go, each writing on from whatever it had; every copy must come to the last one's state.
func TestCopiesConverge(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		stores := []*testStore{newStore(t), newStore(t), newStore(t)}
		for epoch := Epoch(1); epoch <= 12; epoch++ {
			owner, follower := stores[random.IntN(3)], stores[random.IntN(3)]
			from := random.IntN(60)
			owner.crawl(epoch, from, from+random.IntN(10))
			if follower != owner {
				follower.catchUp(owner)
				follower.wantSameAs(owner)
			}
			owner.crawl(epoch, 100, 100+random.IntN(3)) // a tail that no other copy gets
			s := stores[random.IntN(3)]
			before := s.content()
			switch random.IntN(4) {
			case 0:
				must(t, s.Checkpoint())
			case 1:
				must(t, s.compact())
			case 2:
				s.restart(func() { must(t, os.Remove(filepath.Join(s.dir, "store.db"))) })
			}
			s.restart()
			if s.content() != before {
				t.Fatalf("seed %d, epoch %d: the store changed over a restart", seed, epoch)
			}
		}
	}
}

func TestAReturningCopyKeepsWhatItShares(t *testing.T) {
	old, promoted := newStore(t), newStore(t)
	old.crawl(1, 0, 20)
	promoted.catchUp(old)
	must(t, old.Checkpoint())
	old.crawl(1, 20, 25)
	promoted.crawl(2, 50, 60)
	if head := old.Log(siteSlot).Truncate(old.Summary(siteSlot).Common(promoted.Summary(siteSlot).History)); head != 20 {
		t.Errorf("truncated to %d, want 20", head)
	}
	if e := old.Entry(siteSlot, pageURL(20)); e.State != Queued || old.Entry(siteSlot, pageURL(22)).State != Unknown {
		t.Errorf("the void records still count: %+v", e)
	}
}

func TestATruncationTakesBackWritesThatAreOnlyInMemory(t *testing.T) {
	s, shorter := newStore(t), newStore(t)
	s.crawl(1, 0, 2)
	must(t, s.Checkpoint()) // with no flush at all, a truncation would start a new part of the index
	s.crawl(1, 2, 5)
	shorter.catchUp(s)
	s.crawl(1, 5, 10)
	s.content() // a scan puts the keys so far in order; the later ones stay unsorted
	s.crawl(1, 10, 15)
	other := weburl.URL("http://other.test/")
	s.Log(other.Slot()).Append(1, visit(other, other+"next", 1))
	if head := s.Log(siteSlot).Truncate(5); head != 5 || s.Entry(other.Slot(), other).State != Stored {
		t.Fatalf("truncated to %d, and another slot has %+v", head, s.Entry(other.Slot(), other))
	}
	for n := range 16 { // look-ups go another way than scans
		if got, want := s.Entry(siteSlot, pageURL(n)), shorter.Entry(siteSlot, pageURL(n)); got.State != want.State {
			t.Errorf("%s has the state %v, want %v", got.URL, got.State, want.State)
		}
	}
	s.wantSameAs(shorter)
	must(t, s.Checkpoint())
	s.restart()
	s.wantSameAs(shorter)
}

func TestABusySlotHoldsUpNoOther(t *testing.T) {
	s, busy := newStore(t), (siteSlot+1)%weburl.Slots
	s.Log(busy).Append(1, &Change{})
	s.copies.with(busy, func(*slotCopy) { // as if it were waiting for the disk
		s.crawl(1, 0, 3)
		must(t, errors.Join(s.AwaitRoom(t.Context()), s.Sync()))
		s.content()
		if s.Marks(siteSlot) != (Marks{3, 3, 3}) || s.Marks(busy).Synced != 1 {
			t.Errorf("the marks are %+v and %+v", s.Marks(siteSlot), s.Marks(busy))
		}
	})
}

func TestOutboxHoldsBackWhatIsNotCommitted(t *testing.T) {
	s := newStore(t)
	s.crawl(1, 0, 3)
	s.Commit([]CommitPoint{{siteSlot, 2}})
	batches := s.Lookup(siteSlot).Outbox(new(weburl.AllSlots()), 100)
	if len(batches) != 2 || len(s.Lookup(siteSlot).Outbox(new(weburl.Only(8)), 100)) != 0 {
		t.Fatalf("got %v", batches)
	}
	delivered := &Change{Delivered: []LinkBatchID{batches[0].LinkBatchID}}
	s.Log(siteSlot).Append(1, delivered)
	s.Log(siteSlot).Append(1, delivered)
	if left := s.Summary(siteSlot).LinkBatches; left != 2 {
		t.Errorf("%d batches are left, want 2", left)
	}
}

func (s *testStore) segments() []string {
	paths, err := filepath.Glob(filepath.Join(s.dir, "journal", "*"))
	must(s.t, err)
	return paths
}

func (s *testStore) journalBytes() (all []byte) {
	for _, path := range s.segments() {
		content, err := os.ReadFile(path)
		must(s.t, err)
		all = append(all, content...)
	}
	return all
}

func TestErasedAndDroppedPagesLeaveTheDisk(t *testing.T) {
	s := newStore(t)
	s.crawl(1, 0, 200)
	var erase Change
	for n := range 100 {
		erase.Erased = append(erase.Erased, Version{pageURL(n), Seq(n + 1)})
	}
	s.Log(siteSlot).Append(1, &erase)
	must(t, errors.Join(s.Sync(), s.compact()))
	if disk := s.journalBytes(); bytes.Contains(disk, bodyOf(pageURL(5))) || !bytes.Contains(disk, bodyOf(pageURL(150))) {
		t.Error("an erased body is on disk, or a kept one is not")
	}
	joiner := newStore(t)
	joiner.catchUp(s)
	if joiner.Summary(siteSlot).Counts != s.Summary(siteSlot).Counts || len(slices.Collect(joiner.Pages(siteSlot, Range{}))) != 100 {
		t.Error("a copy made after the erasure differs")
	}
	s.Log(siteSlot).Truncate(0)
	must(t, errors.Join(s.Sync(), s.compact()))
	s.restart()
	if len(s.journalBytes()) > 100_000 || s.Summary(siteSlot).Head != 0 {
		t.Errorf("%d bytes and %d records are left of a dropped slot", len(s.journalBytes()), s.Summary(siteSlot).Head)
	}
}

func TestASlowCrawlLeavesNoPadding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // on a real clock, a busy machine could run into tidyLimit
		s := newStore(t)
		for n := range 200 {
			s.crawl(1, 10_000+n, 10_001+n) // each record a little over three pages
			must(t, s.Sync())
		}
		before := s.content()
		must(t, s.Checkpoint())
		if records, disk := s.Summary(siteSlot).Bytes, len(s.journalBytes()); int64(disk) > records*21/20 {
			t.Errorf("%d bytes of records take %d on disk", records, disk)
		}
		s.restart()
		if s.content() != before {
			t.Error("the content has changed")
		}
	})
}

// Compaction can take minutes after a large deletion, and a stop has seconds.
func TestACheckpointDoesNotWaitOutACompaction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t)
		s.crawl(1, 0, 10)
		must(t, s.compactor.rewriting.Acquire(t.Context(), 1))
		compaction := time.AfterFunc(time.Minute, func() { s.compactor.rewriting.Release(1) })
		began := time.Now()
		must(t, s.Checkpoint())
		compaction.Stop()
		if time.Since(began) > time.Second || s.flusher.files.index.Unflushed() > 0 {
			t.Errorf("it took %v, and left %d bytes unflushed", time.Since(began), s.flusher.files.index.Unflushed())
		}
	})
}

func (s *testStore) spoil(old, spoiled string) func() {
	return func() {
		for _, path := range s.segments() {
			content, err := os.ReadFile(path)
			must(s.t, errors.Join(err, os.WriteFile(path, bytes.ReplaceAll(content, []byte(old), []byte(spoiled)), 0o600)))
		}
	}
}

func TestADamagedBodyIsHealedFromAnotherCopy(t *testing.T) {
	s, other := newStore(t), newStore(t)
	s.crawl(1, 0, 10)
	other.catchUp(s)
	s.restart(s.spoil("of "+site+"4;", "of "+site+"X;"))
	if _, err := s.ReadPage(t.Context(), siteSlot, 5); !errors.Is(err, ErrDamaged) {
		t.Fatalf("read with the error %v", err)
	}
	if audit, _ := s.CheckSpan(t.Context(), siteSlot, Span{0, 10}); audit.Damaged != 1 {
		t.Fatalf("got %+v", audit)
	}
	s.HealWith(func(_ context.Context, slot weburl.Slot, seq Seq) ([]byte, error) { return other.Record(slot, seq) })
	audit, _ := s.CheckSpan(t.Context(), siteSlot, Span{0, 10})
	if sound, _ := other.CheckSpan(t.Context(), siteSlot, Span{0, 10}); audit.Healed != 1 || audit.Damaged != 0 || audit.Sum != sound.Sum {
		t.Fatalf("got %+v, and of the sound copy %+v", audit, sound)
	}
	s.restart()
	s.wantSameAs(other)
}

func TestARecordThatCannotBeReplayedMarksItsCopy(t *testing.T) {
	s, other := newStore(t), newStore(t)
	s.crawl(1, 0, 10)
	other.catchUp(s)
	s.restart(s.spoil("\x12"+site+"9", "\x12"+site+"X"))
	if !s.Summary(siteSlot).Damaged {
		t.Fatal("the loss of the last record went unnoticed")
	}
	s.catchUp(other)
	s.wantSameAs(other)
}

func TestADamagedIndexIsRebuilt(t *testing.T) {
	s := newStore(t)
	s.crawl(1, 0, 50)
	must(t, s.Checkpoint())
	want := s.content()
	s.restart(func() { must(t, os.Truncate(filepath.Join(s.dir, "index", "00000001.run"), 40_000)) })
	if s.content() != want {
		t.Error("the rebuilt index differs")
	}
}

func TestBrokenFilesAreNamed(t *testing.T) {
	for name, spoil := range map[string]func(path string) error{
		"empty":   func(path string) error { return os.Truncate(path, 0) },
		"cut":     func(path string) error { return os.Truncate(path, 9000) },
		"foreign": func(path string) error { return os.WriteFile(path, bytes.Repeat([]byte("not ours\n"), 9000), 0o600) },
	} {
		for _, file := range []string{"store.db", "journal/000000000000.segment"} {
			s := newStore(t)
			s.crawl(1, 0, 50)
			must(t, errors.Join(s.Checkpoint(), s.Close(), spoil(filepath.Join(s.dir, file))))
			if _, err := Open(s.dir, Options{}); err == nil || !strings.Contains(err.Error(), filepath.Base(file)+" is damaged") {
				t.Errorf("%s %s: got %v", name, file, err)
			}
		}
	}
}

func TestAMissingSegmentIsNoticed(t *testing.T) {
	s := newStore(t)
	s.crawl(1, 0, 50)
	must(t, errors.Join(s.Checkpoint(), s.Close(), os.Remove(s.segments()[0])))
	if _, err := Open(s.dir, Options{}); err == nil || !strings.Contains(err.Error(), "missing") {
		t.Errorf("got %v", err)
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(appendRecord(nil, 1, 1, 1, visit(pageURL(1), pageURL(2), 1))[frameSize+3:][:200], []byte("\x00\x00\x01a"))
	f.Fuzz(func(t *testing.T, main, bulk []byte) {
		r := record{change: main, bulk: bulk}
		_, _ = r.page()
		c, err := r.decode()
		if err != nil {
			return
		}
		first := appendRecord(nil, 1, 1, 1, c)
		again, err := verify(first, 1, 1)
		must(t, err)
		c, err = again.decode()
		must(t, err)
		if !bytes.Equal(appendRecord(nil, 1, 1, 1, c), first) {
			t.Errorf("%+v changes when it is encoded again", c)
		}
	})
}
