package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"crawler/crawler/api"
)

// hostSource is a group that has these hosts, and takes this long to list them.
type hostSource struct {
	hosts []api.Host
	takes time.Duration
	scans int
}

func (s *hostSource) Scan(_ context.Context, _ api.ScanRequest, emit api.Emit) error {
	s.scans++
	time.Sleep(s.takes)
	var row []byte
	for _, h := range s.hosts {
		row = fmt.Appendf(row[:0], `{"host":%q,"pages":%d,"queued":%d,"failed":%d,"failures":%d}`, h.Host, h.Pages, h.Queued, h.Failed, h.Failures)
		if err := emit(api.Row{Data: row}); err != nil {
			return err
		}
	}
	return nil
}

func randomHosts(n int) (hosts []api.Host) {
	random := rand.New(rand.NewPCG(1, uint64(n)))
	for _, i := range random.Perm(n) {
		counts := api.Counts{Pages: random.Int64N(30), Queued: random.Int64N(30), Failed: random.Int64N(50) / 48}
		hosts = append(hosts, api.Host{Host: fmt.Sprintf("site-%d.test", i), Counts: counts, Failures: random.IntN(50) / 49})
	}
	return hosts
}

func TestRankAgreesWithSorting(t *testing.T) {
	for _, n := range []int{0, 1, ranked, ranked + 1, 5000} {
		hosts := randomHosts(n)
		best := func(score func(*api.Host) int64) []api.Host {
			all := slices.DeleteFunc(slices.Clone(hosts), func(h api.Host) bool { return score(&h) == 0 })
			slices.SortFunc(all, func(a, b api.Host) int { return cmp.Or(int(score(&b)-score(&a)), cmp.Compare(a.Host, b.Host)) })
			return all[:min(len(all), ranked)]
		}
		got, err := rank(t.Context(), &hostSource{hosts: hosts})
		if err != nil || got.Hosts != int64(n) || !slices.Equal(got.Busiest, best(workOf)) || !slices.Equal(got.Failing, best(troubleOf)) {
			t.Errorf("of %d hosts: %+v, %v", n, got, err)
		}
	}
}

func TestRankerRestsTwentyTimesAsLongAsItWorked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &hostSource{takes: 5 * time.Second}
		r := &ranker{ctx: t.Context(), source: source}
		for _, step := range []struct {
			after time.Duration
			scans int
		}{{0, 1}, {99 * time.Second, 1}, {time.Second, 2}} {
			time.Sleep(step.after)
			if _, err := r.latest(); err != nil || source.scans != step.scans {
				t.Fatalf("%v later: %d scans, want %d (%v)", step.after, source.scans, step.scans, err)
			}
		}
	})
}

func TestWatchersShareOneScan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &hostSource{hosts: randomHosts(1000)}
		r := &ranker{ctx: t.Context(), source: source}
		var watchers sync.WaitGroup
		for range 8 {
			watchers.Go(func() { _, _ = r.latest() })
		}
		watchers.Wait()
		if source.scans != 1 {
			t.Errorf("%d scans", source.scans)
		}
	})
}
