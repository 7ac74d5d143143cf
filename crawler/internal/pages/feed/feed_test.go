package feed

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

const site = "http://site.test/"

var slot = weburl.URL(site).Slot()

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type entry struct {
	body string
	at   Position
}

// memory is an index that loses in a crash what was not committed.
type memory struct {
	pages, saved map[weburl.URL]entry
	cursors      map[weburl.Slot]Cursor
	puts         int
	onPut        func()
}

func (m *memory) Cursors() map[weburl.Slot]Cursor { return m.cursors }
func (m *memory) Remove(u weburl.URL) error       { delete(m.pages, u); return nil }

func (m *memory) Put(p *Page) error {
	body, err := p.Decoded(100)
	m.pages[p.URL] = entry{string(body), p.At}
	m.puts++
	m.onPut()
	return err
}

func (m *memory) Held(weburl.Slot) iter.Seq2[weburl.URL, Position] {
	return func(yield func(weburl.URL, Position) bool) {
		for u, e := range m.saved {
			if !yield(u, e.at) {
				return
			}
		}
	}
}

func (m *memory) Commit(moved map[weburl.Slot]Cursor) error {
	m.saved = maps.Clone(m.pages)
	maps.Copy(m.cursors, moved)
	return nil
}

// rig is a store with one slot, and an index that follows it.
type rig struct {
	t       *testing.T
	store   *storage.Store
	index   *memory
	tail    *Tail
	epoch   storage.Epoch
	written int
}

func newRig(t *testing.T) *rig {
	store, err := storage.Open(t.TempDir(), storage.Options{NoSync: true})
	must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	r := &rig{t: t, store: store, epoch: 1, index: &memory{saved: map[weburl.URL]entry{}, cursors: map[weburl.Slot]Cursor{}, onPut: func() {}}}
	r.crash()
	return r
}

func (r *rig) crash() {
	r.index.pages = maps.Clone(r.index.saved)
	r.tail = New(Options{Store: r.store, Index: r.index, Owned: func(weburl.Slot) storage.Epoch { return r.epoch }})
}

func pageURL(n int) weburl.URL { return weburl.URL(fmt.Sprint(site, n)) }

func (r *rig) versions(u weburl.URL) (all []storage.Version) {
	for v := range r.store.Versions(u) {
		all = append(all, storage.Version{URL: u, Seq: v.Seq})
	}
	return all
}

func (r *rig) write(u weburl.URL, erased ...storage.Version) {
	r.written++
	page := &storage.Page{PageInfo: storage.PageInfo{URL: u, Status: 200}, Body: fmt.Append(nil, "body ", r.written)}
	r.store.Log(slot).Append(r.epoch, &storage.Change{Page: page, Erased: erased})
}

func (r *rig) erase(versions []storage.Version) {
	r.store.Log(slot).Append(r.epoch, &storage.Change{Erased: versions})
}

func (r *rig) commit() {
	must(r.t, r.store.Sync())
	r.store.Commit([]storage.CommitPoint{{Slot: slot, Seq: r.store.Marks(slot).Head}})
}

func (r *rig) snapshot() {
	r.commit()
	must(r.t, r.store.Snapshot(r.t.Context(), r.store.Writer(slot, r.epoch, func(write func()) bool {
		r.store.Commit([]storage.CommitPoint{{Slot: slot, Seq: r.store.Marks(slot).Head}})
		write()
		return true
	})))
}

func (r *rig) cut(to storage.Seq) {
	r.store.Log(slot).Truncate(to)
	r.epoch++
}

func (r *rig) catchUp() { must(r.t, r.tail.CatchUp(r.t.Context(), weburl.AllSlots())) }

func (r *rig) wantLatestPages() {
	r.t.Helper()
	r.commit()
	r.catchUp()
	want, log := map[weburl.URL]entry{}, OpenLog(r.store, slot)
	for info := range r.store.Pages(slot, storage.Range{}) {
		if _, newer := want[info.URL]; !newer {
			page, err := r.store.ReadPage(r.t.Context(), slot, info.Seq)
			must(r.t, err)
			want[info.URL] = entry{string(page.Body), PositionOf(log.History, info.Seq)}
		}
	}
	if !maps.Equal(r.index.saved, want) {
		r.t.Fatalf("the index has\n%v, and the store\n%v", r.index.saved, want)
	}
}

func (r *rig) act(random *rand.Rand) {
	u := pageURL(random.IntN(8))
	switch n, kept := random.IntN(20), r.versions(u); {
	case n < 6:
		r.write(u)
	case n < 10:
		r.write(u, kept...)
	case n < 12:
		r.erase(kept)
	case n < 14 && len(kept) > 0:
		r.erase(kept[random.IntN(len(kept)):][:1])
	case n < 15:
		r.snapshot()
	case n < 16:
		head := r.store.Marks(slot).Head
		r.cut(head - min(head, storage.Seq(random.IntN(4))))
	case n < 17 && random.IntN(4) == 0:
		r.cut(0)
	default:
		r.commit()
	}
}

func TestAnIndexComesToHoldTheLatestPages(t *testing.T) {
	for seed := range uint64(12) {
		r, random := newRig(t), rand.New(rand.NewPCG(seed, 1))
		for range 400 {
			switch random.IntN(12) {
			case 0:
				r.crash()
			case 1, 2: // the store changes under a round, which may be given up
				ctx, cancel := context.WithCancel(t.Context())
				r.index.onPut = func() {
					if n := random.IntN(6); n == 0 {
						cancel()
					} else if n < 3 {
						r.act(random)
					}
				}
				_ = r.tail.CatchUp(ctx, weburl.AllSlots())
				r.index.onPut = func() {}
				cancel()
			case 3:
				r.wantLatestPages()
			default:
				r.act(random)
			}
		}
	}
}

func TestNoPageIsReadTwiceAfterACrashOrACut(t *testing.T) {
	r := newRig(t)
	for n := range 10 {
		r.write(pageURL(n))
	}
	r.wantLatestPages()
	r.crash()
	r.cut(8)
	r.write(pageURL(20))
	r.wantLatestPages()
	if r.index.puts != 11 {
		t.Errorf("%d pages were put, want 11", r.index.puts)
	}
}

func TestOnlyCommittedPagesAreGivenButEveryDeletion(t *testing.T) {
	r := newRig(t)
	r.write(pageURL(1))
	r.wantLatestPages()
	r.write(pageURL(2))
	r.erase(r.versions(pageURL(1)))
	must(t, r.tail.Forget(t.Context()))
	r.catchUp()
	if len(r.index.saved) != 0 {
		t.Errorf("the index has %v", r.index.saved)
	}
}

func TestASlotIsCurrentAsOfItsLastCatchUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, before := newRig(t), time.Now()
		r.write(pageURL(1))
		time.Sleep(time.Second)
		r.wantLatestPages()
		r.write(pageURL(2))
		r.commit()
		if !r.tail.Current(before).Has(slot) || r.tail.Current(time.Now()).Has(slot) || !r.tail.Current(time.Now()).Has(slot+1) {
			t.Error("only what was stored since the catch-up should be lacking")
		}
	})
}

func TestANewOwnerIsBehindUntilItHasWhatItTookOver(t *testing.T) {
	r := newRig(t)
	r.write(pageURL(1))
	must(t, r.store.Sync())
	next := r.store.Summary(slot).LastEpoch() + 1
	r.tail = New(Options{Store: r.store, Index: r.index, Owned: func(weburl.Slot) storage.Epoch { return next }})
	if r.tail.Current(time.Now()).Has(slot) {
		t.Error("an empty index passes for current, as the slot has no commit point yet")
	}
	must(t, r.tail.CatchUp(t.Context(), weburl.Only(slot)))
	if len(r.index.saved) != 1 {
		t.Errorf("the index has %v", r.index.saved)
	}
}

func TestRunFollowsTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		put := make(chan struct{})
		r.index.onPut = func() { put <- struct{}{} }
		go r.tail.Run(ctx)
		for n := range 3 {
			r.write(pageURL(n))
			r.commit()
			<-put
		}
	})
}

func TestAFolderThatCannotBeWrittenIsLentATemporaryOne(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	dir, release, err := Lock(t.Context(), filepath.Join(file, "index"))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "data"), nil, 0o600))
	release()
	if _, err := os.Stat(dir); err == nil {
		t.Error("it was left behind")
	}
}
