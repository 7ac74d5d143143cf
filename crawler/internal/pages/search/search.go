// Package search ranks the stored pages for a query, on a running group or on stopped nodes' folders.
//
// Each node indexes all of its copies, as its shard. A search picks for each slot one copy whose
// shard has caught up, and asks those shards three things: the statistics of the query's terms,
// their best pages under the sum of those, and snippets of the pages that are best of all.
//
// The invariant: each slot counts exactly once, so the answer is the same however the slots are
// spread. If a shard fails or loses a slot on the way, the search begins again.
package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/host/sleep"
	"crawler/crawler/internal/pages/search/index"
	"crawler/gcs"
	"crawler/scheduler/weburl"
)

const (
	defaultLimit = 10
	maxQuery     = 8 << 10 // bytes that are read of one
	retryGap     = 50 * time.Millisecond
	// patience outlasts a failover.
	patience = 10 * time.Second
	// describedAtOnce keeps a call below the size that a node accepts.
	describedAtOnce = 500
)

// member is a node's shard, here or elsewhere.
type member interface {
	count(context.Context, question) (counted, error)
	rank(context.Context, question) (index.Ranking, error)
	describe(context.Context, question) (map[weburl.URL]index.Snippet, error)
	links(context.Context, question, func([]index.LinkCount) error) error
}

// group is the shards that a search can ask.
type group interface {
	// readers returns the nodes that can be asked for each slot, the best first, or why there is no use in asking.
	readers(partial bool) (func(weburl.Slot) []gcs.NodeID, error)
	member(gcs.NodeID) member
}

// question is what a shard is asked. Each call reads the fields that concern it.
type question struct {
	Query   string
	Filter  api.Filter
	Slots   weburl.SlotSet
	Partial bool
	// Age says what the answer must have: all that was stored so long ago. As a duration, it needs no common clock.
	Age time.Duration
	// Wait is how long a shard may wait for its anchors. Below zero, it answers with whatever it has.
	Wait  time.Duration
	Stats index.Stats
	Limit int
	Hits  []index.Hit
	To    weburl.SlotSet // links: those to these slots
}

// counted is a shard's statistics.
type counted struct {
	index.Stats
	Slots   weburl.SlotSet // those of the question that it answers for
	Behind  weburl.SlotSet // those that it will answer for when it has caught up
	Pending int
}

// inquiry is a search, or a gathering of links, in progress.
type inquiry struct {
	group
	question
	asOf, deadline time.Time // the deadline may be zero

	parts   map[gcs.NodeID]weburl.SlotSet // who answers for what
	pending int
}

// Validate says what is wrong with a request, if anything.
func Validate(r api.SearchRequest) error {
	if r.Limit < 0 || r.Offset < 0 || r.Lag < 0 || r.Wait < 0 {
		return errors.New("the limit, offset, lag and wait of a search cannot be negative")
	}
	_, err := r.Filter.Normal()
	return err
}

func search(ctx context.Context, g group, r api.SearchRequest) (api.SearchAnswer, error) {
	began := time.Now()
	in := inquiry{group: g, question: question{Query: r.Query[:min(len(r.Query), maxQuery)], Filter: r.Filter, Partial: r.Partial}, asOf: began.Add(-r.Lag)}
	if r.Wait > 0 {
		in.deadline = began.Add(r.Wait)
	}
	offset, limit := min(r.Offset, math.MaxInt32/2), min(cmp.Or(r.Limit, defaultLimit), math.MaxInt32/2)
	for failures := 1; ; failures++ {
		if err := in.locate(ctx); err != nil {
			return api.SearchAnswer{}, err
		}
		answer, err := in.answer(ctx, offset, limit)
		if err == nil || failures == 10 || !sleep.For(ctx, time.Duration(failures)*retryGap) {
			return answer, err
		}
	}
}

// locate finds for each slot a shard that has caught up, and sums their statistics.
func (in *inquiry) locate(ctx context.Context) error {
	in.parts, in.Stats, in.pending = map[gcs.NodeID]weburl.SlotSet{}, index.Stats{}, 0
	left := weburl.AllSlots()
	for heard := time.Now(); ; {
		readers, err := in.readers(in.Partial)
		if err != nil {
			return err
		}
		behind, failure := in.askEachCopy(ctx, readers, &left)
		switch unheard := without(left, behind); {
		case left.Empty():
			return nil
		case unheard.Empty():
			heard = time.Now()
		case in.Partial:
			left = behind
			continue
		case time.Since(heard) > patience:
			return fmt.Errorf("the answer would lack %d of the %d slots (%w): see `crawler status`, or pass --partial",
				len(slices.Collect(unheard.All())), weburl.Slots, cmp.Or(failure, errors.New("no node that keeps them is ready")))
		}
		if !sleep.For(ctx, retryGap) {
			return context.Cause(ctx)
		}
	}
}

// askEachCopy asks the slots' owners, then for what is still left their first backups, and so on.
func (in *inquiry) askEachCopy(ctx context.Context, readers func(weburl.Slot) []gcs.NodeID, left *weburl.SlotSet) (behind weburl.SlotSet, failure error) {
	for turn := 0; ; turn++ {
		parts := map[gcs.NodeID]weburl.SlotSet{}
		for slot := range left.All() {
			if ids := readers(slot); turn < len(ids) {
				parts[ids[turn]] = union(parts[ids[turn]], weburl.Only(slot))
			}
		}
		if len(parts) == 0 {
			return both(behind, *left), failure
		}
		answers, err := askAll(ctx, in, parts, member.count)
		failure = cmp.Or(failure, err)
		for id, c := range answers {
			behind.Merge(c.Behind)
			if !c.Slots.Empty() {
				in.parts[id], *left, in.pending = union(in.parts[id], c.Slots), without(*left, c.Slots), in.pending+c.Pending
				in.Stats.Add(c.Stats)
			}
		}
	}
}

// answer ranks the pages of the shards that were located, and describes those from the offset on.
func (in *inquiry) answer(ctx context.Context, offset, limit int) (api.SearchAnswer, error) {
	in.Limit = offset + limit + 1 // tells whether there are more
	rankings, err := askAll(ctx, in, in.parts, member.rank)
	if err != nil {
		return api.SearchAnswer{}, err
	}
	best := index.Merge(slices.Collect(maps.Values(rankings)), in.Limit)
	answer := api.SearchAnswer{Results: []api.SearchResult{}, Total: len(best.Hits) + best.Rest, More: len(best.Hits) == in.Limit, Pending: in.pending}
	shown := best.Hits[min(offset, len(best.Hits)):min(offset+limit, len(best.Hits))]
	for hits := range slices.Chunk(shown, describedAtOnce) {
		snippets, err := askAll(ctx, in, in.parts, func(m member, ctx context.Context, q question) (map[weburl.URL]index.Snippet, error) {
			q.Hits = slices.DeleteFunc(slices.Clone(hits), func(h index.Hit) bool { return !q.Slots.Has(h.URL.Slot()) })
			if len(q.Hits) == 0 {
				return nil, nil
			}
			return m.describe(ctx, q)
		})
		if err != nil {
			return api.SearchAnswer{}, err
		}
		for _, h := range hits {
			for _, described := range snippets {
				if s, stored := described[h.URL]; stored {
					answer.Results = append(answer.Results, api.SearchResult{URL: h.URL, Title: h.Title, Snippet: s.Text, Marks: s.Marks, Score: h.Score})
				}
			}
		}
	}
	return answer, nil
}

// about is the question for some slots, as of now.
func (in *inquiry) about(slots weburl.SlotSet) question {
	q := in.question
	q.Slots, q.Age, q.Wait = slots, time.Since(in.asOf), math.MaxInt64
	if !in.deadline.IsZero() {
		q.Wait = time.Until(in.deadline)
	}
	return q
}

// askAll asks each node about its slots, all at once. It returns the answers that it got, and one of the errors.
func askAll[Answer any](ctx context.Context, in *inquiry, parts map[gcs.NodeID]weburl.SlotSet,
	ask func(member, context.Context, question) (Answer, error)) (map[gcs.NodeID]Answer, error) {
	var mu sync.Mutex
	var asking sync.WaitGroup
	var failure error
	answers := map[gcs.NodeID]Answer{}
	for id, slots := range parts {
		q := in.about(slots)
		asking.Go(func() {
			answer, err := ask(in.member(id), ctx, q)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				answers[id] = answer
			}
			failure = cmp.Or(failure, err)
		})
	}
	asking.Wait()
	return answers, failure
}

func union(a, b weburl.SlotSet) weburl.SlotSet {
	a.Merge(b)
	return a
}

func both(a, b weburl.SlotSet) weburl.SlotSet { return without(a, without(a, b)) }

func without(a, b weburl.SlotSet) weburl.SlotSet {
	for i := range a {
		a[i] &^= b[i]
	}
	return a
}
