// Package lists keeps the group's seed lists and blocklist, and builds the
// scope from them. A list is kept in a normal form, one entry a line, so that
// only the node that a user gave it to has to parse it.
//
// The invariant: a list is named by the hash of that form and never changes, so
// all members build the same rules from one state of the ledger.
package lists

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"crawler/crawler/api"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/content/seeds"
	"crawler/gcs/bulk"
	"crawler/scheduler/scope"
)

// firstSeeds is how many seeds of a list the ledger has by name.
const firstSeeds = 5

// Store is the lists on this node.
type Store struct{ *bulk.Store }

// sink takes in a list, and returns its hash.
type sink func(io.Reader) (bulk.Hash, error)

// pour gives a sink what write produces.
func pour(into sink, write func(*bufio.Writer) error) (bulk.Hash, error) {
	r, w := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		out := bufio.NewWriterSize(w, 64<<10)
		w.CloseWithError(errors.Join(write(out), out.Flush()))
	}()
	hash, err := into(r)
	_ = r.Close()
	<-written
	return hash, err
}

// PutSeeds stores the seeds that read yields.
func (s Store) PutSeeds(read func(yield func(seeds.Seed)) error) (bulk.Hash, error) {
	return pour(s.Put, func(out *bufio.Writer) error {
		return read(func(seed seeds.Seed) { _, _ = out.Write(seed.AppendLine(out.AvailableBuffer())) })
	})
}

// PutSeedFile stores a seed file as a user wrote it, and reports whether it reaches beyond an area, which may be nil.
func (s Store) PutSeedFile(ctx context.Context, file io.Reader, area *scope.Area) (list ledger.SeedList, widens bool, summary api.ListSummary, err error) {
	list.All, err = s.PutSeeds(func(yield func(seeds.Seed)) error {
		return seeds.Read(file, func(seed seeds.Seed) { summary.Entries++; yield(seed) }, summary.Note)
	})
	if err != nil {
		return list, false, summary, err
	}
	widens, err = s.putSpans(ctx, &list, area)
	return list, widens, summary, err
}

// putSpans stores those of a list's seeds that add to an area, which may be nil, and reports whether they widen it.
func (s Store) putSpans(ctx context.Context, list *ledger.SeedList, area *scope.Area) (widens bool, err error) {
	spanned := scope.NewArea(scope.Prefix) // the narrowest, so what spans it spans the others
	list.Spans, err = s.PutSeeds(func(yield func(seeds.Seed)) error {
		return Locator(s.Get).EachSeed(ctx, list.All, func(seed seeds.Seed) {
			span := seeds.Seed{URL: scope.FirstSpan(seed.URL), Bare: seed.Bare}
			holds := func(a *scope.Area) bool { return a != nil && a.Contains(scope.Folder(span.URL)) && a.Opens(span.URL) }
			covers := func(a *scope.Area) bool { return holds(a) && a.Mode() == scope.Prefix && a.Named(span.URL) }
			if !seed.Bare && (covers(area) || covers(spanned)) {
				return
			}
			spanned.AddSeed(span.URL, span.Bare)
			widens = widens || !holds(area)
			list.Spanning++
			if len(list.First) < firstSeeds {
				list.First = append(list.First, seed.URL)
			}
			yield(span)
		})
	})
	return widens, err
}

// DistributeSeeds returns once every member has a seed list.
func (s Store) DistributeSeeds(ctx context.Context, list ledger.SeedList) error {
	if err := s.Distribute(ctx, list.Spans); err != nil || list.All == list.Spans {
		return err
	}
	return s.Distribute(ctx, list.All)
}

// PutBlocklist stores a blocklist as a user wrote it. One with no entries has the hash "".
func (s Store) PutBlocklist(file io.Reader) (bulk.Hash, api.ListSummary, error) {
	return pourBlocklist(s.Put, file)
}

// HashBlocklist returns what PutBlocklist would, and stores nothing.
func HashBlocklist(file io.Reader) (bulk.Hash, api.ListSummary, error) {
	return pourBlocklist(bulk.HashOf, file)
}

func pourBlocklist(into sink, file io.Reader) (hash bulk.Hash, summary api.ListSummary, err error) {
	hash, err = pour(into, func(out *bufio.Writer) error {
		return seeds.ReadBlocklist(file, func(host, prefix string) {
			summary.Entries++
			_, _ = out.Write(append(append(append(out.AvailableBuffer(), host...), prefix...), '\n'))
		}, summary.Note)
	})
	switch {
	case err != nil:
		return "", summary, fmt.Errorf("cannot read the blocklist: %w", err)
	case summary.Entries > 0:
		return hash, summary, nil
	case summary.Bad > 0:
		first := summary.BadLines[0]
		return "", summary, fmt.Errorf("no line of the blocklist is a host or a URL prefix (line %d: %s)", first.Line, first.Error)
	}
	return "", summary, nil
}

// DistributeBlocklist returns once every member has a blocklist.
func (s Store) DistributeBlocklist(ctx context.Context, list bulk.Hash) error {
	if list == "" {
		return nil
	}
	return s.Distribute(ctx, list)
}
