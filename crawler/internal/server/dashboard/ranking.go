package dashboard

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/peer"
)

const (
	ranked = 100 // hosts in each list
	// A ranking is kept for restFactor times as long as it took, so watching costs a twentieth of the time at most.
	restFactor = 20
	leastRest  = 2 * time.Second
)

// ranking is the hosts that stand out.
type ranking struct {
	At      time.Time  `json:"at"`
	Hosts   int64      `json:"hosts"` // how many were compared
	Busiest []api.Host `json:"busiest"`
	Failing []api.Host `json:"failing"`
}

func workOf(h *api.Host) int64    { return h.Pages + h.Queued }
func troubleOf(h *api.Host) int64 { return h.Failed + int64(h.Failures) }

// rank reads all hosts, in memory that does not grow with them.
func rank(ctx context.Context, source api.Source) (ranking, error) {
	r := ranking{At: time.Now(), Busiest: []api.Host{}, Failing: []api.Host{}}
	err := source.Scan(ctx, api.ScanRequest{Kind: api.Hosts, Partial: true}, api.Decoded(func(host *api.Host) error {
		r.Hosts++
		r.Busiest, r.Failing = insert(r.Busiest, host, workOf), insert(r.Failing, host, troubleOf)
		return nil
	}))
	return r, err
}

// insert puts a host in a list that is sorted by score, if it has one that is high enough.
func insert(top []api.Host, host *api.Host, score func(*api.Host) int64) []api.Host {
	order := func(a, b *api.Host) int {
		return cmp.Or(cmp.Compare(score(b), score(a)), cmp.Compare(a.Host, b.Host))
	}
	at := len(top)
	for at > 0 && order(host, &top[at-1]) < 0 {
		at--
	}
	if score(host) == 0 || at == ranked {
		return top
	}
	return slices.Insert(top[:min(len(top), ranked-1)], at, *host)
}

// ranker shares one ranking among all who watch.
type ranker struct {
	ctx    context.Context // not a request's, or a reload would throw away a long scan
	source api.Source

	mu   sync.Mutex
	last ranking
	err  error
	due  time.Time
}

func (r *ranker) latest() (ranking, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !time.Now().Before(r.due) {
		r.last, r.err = rank(r.ctx, r.source)
		r.due = time.Now().Add(max(leastRest, restFactor*time.Since(r.last.At)))
	}
	return r.last, r.err
}

func (r *ranker) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	if latest, err := r.latest(); err != nil {
		peer.Refuse(w, err)
	} else {
		_ = writeJSON(w, latest)
	}
}
