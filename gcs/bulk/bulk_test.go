package bulk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"crawler/gcs"
	"crawler/gcs/memnet"
)

type idle struct{}

func (idle) Deliver(gcs.NodeID, []byte)     {}
func (idle) ViewChanged(gcs.View)           {}
func (idle) Snapshot() []byte               { return nil }
func (idle) Restore([]byte, gcs.View) error { return nil }

type member struct {
	*Store
	ip string
}

type fixture struct {
	t       testing.TB
	net     *memnet.Network
	members []member
}

func withGroup(t *testing.T, size int, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, size)
		f.net.SetDelay(5*time.Millisecond, 10*time.Millisecond)
		test(f)
	})
}

func newFixture(t testing.TB, size int) *fixture {
	f := &fixture{t: t, net: memnet.New(1)}
	for range size {
		f.add()
	}
	for len(f.members[0].group.View().Members) < size {
		time.Sleep(time.Millisecond)
	}
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) add() member {
	ip, dir := fmt.Sprint("10.0.0.", len(f.members)+1), f.t.TempDir()
	listener, err := f.net.Host(ip).Listen(":1")
	f.must(err)
	o := gcs.Options{Dir: dir, Token: "token", Listener: listener, Network: f.net.Host(ip), NoSync: true}
	var g *gcs.Group
	if len(f.members) == 0 {
		g, err = gcs.Create(o, idle{})
	} else {
		g, err = gcs.Join(f.t.Context(), o, []string{f.members[0].ip + ":1"}, idle{})
	}
	f.must(err)
	s, err := Open(filepath.Join(dir, "lists"), g, nil)
	f.must(err)
	m := member{s, ip}
	f.t.Cleanup(m.crash)
	f.members = append(f.members, m)
	return m
}

func (m member) crash() {
	m.group.Close()
	m.Close()
}

func (f *fixture) put(size int) (Hash, []byte) {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	h, err := f.members[0].Put(bytes.NewReader(data))
	f.must(err)
	return h, data
}

func (f *fixture) wantCopies(h Hash, data []byte, members ...member) {
	f.t.Helper()
	for _, m := range members {
		if got, err := os.ReadFile(Path(m.dir, h)); err != nil || !bytes.Equal(got, data) {
			f.t.Errorf("%s has %d of %d bytes: %v", m.ip, len(got), len(data), err)
		}
	}
}

func (f *fixture) copiesSent(size int) float64 {
	return float64(f.net.Host(f.members[0].ip).Sent()) / float64(size)
}

func TestDistributeOfAnySize(t *testing.T) {
	withGroup(t, 4, func(f *fixture) {
		for _, size := range []int{0, 1, chunkSize, 2*chunkSize + 1} {
			h, data := f.put(size)
			f.must(f.members[3].Distribute(f.t.Context(), h))
			f.wantCopies(h, data, f.members...)
		}
	})
}

func TestTreeMendsAndSparesTheSender(t *testing.T) {
	const size = 6 << 20
	for name, fault := range map[string]func(*fixture, member){
		"crash": func(_ *fixture, victim member) { victim.crash() },
		"partition": func(f *fixture, victim member) {
			for _, m := range f.members {
				f.net.Cut(victim.ip, m.ip)
				f.net.Cut(m.ip, victim.ip)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			withGroup(t, 8, func(f *fixture) {
				h, data := f.put(size)
				before, victim := f.copiesSent(size), f.members[1]
				go func() {
					for f.net.Host(victim.ip).Sent() < size/2 {
						time.Sleep(time.Millisecond)
					}
					fault(f, victim)
				}()
				f.must(f.members[0].Distribute(f.t.Context(), h))
				f.wantCopies(h, data, f.members[2:]...)
				if copies := f.copiesSent(size) - before; copies > 3 || victim.has(h) {
					f.t.Errorf("the sender uploaded %.2f copies; the victim finished: %t", copies, victim.has(h))
				}
			})
		})
	}
}

func TestLateJoinerGetsAGoodCopy(t *testing.T) {
	withGroup(t, 3, func(f *fixture) {
		h, data := f.put(3 * chunkSize)
		f.must(f.members[0].Distribute(f.t.Context(), h))
		f.must(f.members[0].Remove(h))
		f.must(os.Remove(Path(f.members[1].dir, h) + sumsSuffix))
		f.must(os.WriteFile(Path(f.members[2].dir, h), append(bytes.Clone(data[:chunkSize]), data...), 0o600))
		for range 3 {
			late := f.add()
			path, err := late.Get(f.t.Context(), h)
			if err != nil || path != Path(late.dir, h) {
				f.t.Fatal(path, err)
			}
			f.wantCopies(h, data, late)
		}
	})
}

func TestGetOfWhatNobodyHas(t *testing.T) {
	withGroup(t, 2, func(f *fixture) {
		h, _ := f.put(10)
		f.must(f.members[0].Remove(h))
		ctx, cancel := context.WithTimeout(f.t.Context(), time.Second)
		defer cancel()
		if _, err := f.members[1].Get(ctx, h); !errors.Is(err, context.DeadlineExceeded) {
			f.t.Errorf("got %v", err)
		}
		if path, err := f.members[1].Get(f.t.Context(), "../group.db"); err == nil {
			f.t.Errorf("a path passed for a hash and gave %s", path)
		}
	})
}

func TestDistributeNamesAMemberThatCannotStore(t *testing.T) {
	withGroup(t, 2, func(f *fixture) {
		h, _ := f.put(10)
		f.must(os.Remove(f.members[1].dir))
		if err := f.members[0].Distribute(f.t.Context(), h); !errors.As(err, new(declined)) {
			f.t.Errorf("got %v", err)
		}
	})
}

func BenchmarkDistribute(b *testing.B) {
	const size = 200e6
	f := newFixture(b, 8)
	h, _ := f.put(size)
	b.SetBytes(size)
	for b.Loop() {
		f.must(f.members[0].Distribute(b.Context(), h))
		for _, m := range f.members[1:] {
			f.must(m.Remove(h))
		}
	}
	b.ReportMetric(f.copiesSent(size)/float64(b.N), "copies")
}
