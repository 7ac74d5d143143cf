package storage

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"crawler/scheduler/weburl"
)

// storeLarge stores page 0 with a body in pieces, and reads its record back.
func (s *testStore) storeLarge(body io.Reader, meanwhile ...func()) *Page {
	s.t.Helper()
	w := s.writer(1, meanwhile...)
	pieces, err := w.WriteBody(context.Background(), body)
	must(s.t, err)
	seq := s.Log(siteSlot).Append(1, &Change{Page: &Page{PageInfo: PageInfo{URL: pageURL(0), Pieces: pieces}}})
	w.ReleaseBody(pieces)
	page, err := s.ReadPage(context.Background(), siteSlot, seq)
	must(s.t, err)
	return page
}

func TestABodyIsReadBackFromAnyOffset(t *testing.T) {
	for _, length := range []int{1, pieceSize - 1, pieceSize, pieceSize + 1, piecesPerTurn * pieceSize, 9*pieceSize + 7} {
		s, body := newStore(t), make([]byte, length)
		_, _ = rand.NewChaCha8([32]byte{}).Read(body)
		page := s.storeLarge(iotest.HalfReader(bytes.NewReader(body)), func() { s.crawl(1, 1, 2) })
		must(t, iotest.TestReader(s.OpenBody(t.Context(), page), body))
		for _, offset := range []int{length / 2, min(length, pieceSize), length} {
			if got, err := s.readBody(page, int64(offset)); err != nil || !bytes.Equal(got, body[offset:]) {
				t.Errorf("%d bytes from %d: got %d, and the error %v", length, offset, len(got), err)
			}
		}
	}
}

func TestMemoryDoesNotFollowABody(t *testing.T) {
	opened, err := Open(t.TempDir(), Options{NoSync: true})
	must(t, err)
	s := &testStore{Store: opened, t: t}
	defer func() { _ = s.Close() }()
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	before, most, records := heap(), int64(0), 0
	page := s.storeLarge(io.LimitReader(rand.NewChaCha8([32]byte{}), 80<<20), func() {
		must(t, s.Sync())
		records++
		if records%20 == 0 {
			most = max(most, heap()-before)
		}
	})
	if n, err := io.Copy(io.Discard, s.OpenBody(t.Context(), page)); n != 80<<20 || err != nil || most > 30<<20 {
		t.Errorf("read %d bytes with the error %v; writing them took %d of memory", n, err, most)
	}
}

func TestADamagedPieceIsHealed(t *testing.T) {
	s, other := newStore(t), newStore(t)
	body := append(bodyOf(site), "the end"...)
	page := s.storeLarge(bytes.NewReader(body))
	other.catchUp(s)
	s.restart(s.spoil("the end", "THE END"))
	if _, err := s.readBody(page, 0); !errors.Is(err, ErrDamaged) {
		t.Fatalf("read with the error %v", err)
	}
	s.HealWith(func(_ context.Context, slot weburl.Slot, seq Seq) ([]byte, error) { return other.Record(slot, seq) })
	if got, err := s.readBody(page, 0); err != nil || !bytes.Equal(got, body) || s.holds([]byte("THE END")) {
		t.Errorf("read %d bytes with the error %v, or the piece was not replaced", len(got), err)
	}
}

func TestABodyThatIsErasedWhileItIsReadDoesNotJustEnd(t *testing.T) {
	s := newStore(t)
	reader := s.OpenBody(t.Context(), s.storeLarge(bytes.NewReader(bodyOf(site))))
	s.delete(1, pageURL(0))
	must(t, s.Erase())
	if _, err := io.ReadAll(reader); !errors.Is(err, ErrErased) {
		t.Errorf("got %v", err)
	}
}

func TestPiecesThatNoPageTakesAreReclaimed(t *testing.T) {
	body := bodyOf(site)
	for name, story := range map[string]func(*testStore){
		"released":    func(s *testStore) { s.writer(1).ReleaseBody(s.writeBody(1, body)) },
		"a new epoch": func(s *testStore) { s.writeBody(1, body); s.restart(); s.crawl(2, 0, 1) },
		"an idle slot": func(s *testStore) {
			s.writeBody(1, body)
			s.restart()
			s.writer(2).FreeOrphans()
		},
		"a failed read": func(s *testStore) {
			if _, err := s.writer(1).WriteBody(context.Background(), io.MultiReader(bytes.NewReader(body), iotest.ErrReader(io.ErrUnexpectedEOF))); err == nil {
				s.t.Error("a body that broke off was stored")
			}
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newStore(t)
			story(s)
			time.Sleep(time.Minute)
			if s.holds(body) {
				t.Errorf("%s: the pieces are still on disk", name)
			}
		})
	}
}

func (s *testStore) readBody(p *Page, offset int64) ([]byte, error) {
	return io.ReadAll(s.OpenBodyAt(context.Background(), p, offset))
}
