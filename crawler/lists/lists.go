// Package lists keeps the group's seed lists and blocklist, and builds the
// scope from them. A list is kept in a normal form, one entry a line, so that
// only the node that a user gave it to has to parse it.
package lists

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"

	"crawler/crawler/ledger"
	"crawler/crawler/seeds"
	"crawler/gcs/bulk"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
)

// maxBadLines is how many bad lines of a file are reported one by one.
const maxBadLines = 100

// Summary says what a list held.
type Summary struct {
	Entries  int       `json:"entries"`
	Bad      int       `json:"bad"`
	BadLines []BadLine `json:"bad_lines,omitempty"` // the first of them
}

// BadLine is a line that was left out.
type BadLine struct {
	Line  int    `json:"line"`
	Error string `json:"error"`
}

// Note counts a bad line.
func (s *Summary) Note(line int, err error) {
	if s.Bad++; s.Bad <= maxBadLines {
		s.BadLines = append(s.BadLines, BadLine{line, err.Error()})
	}
}

// Store is the lists on this node.
type Store struct{ *bulk.Store }

// put stores what write produces.
func (s Store) put(write func(*bufio.Writer) error) (bulk.Hash, error) {
	r, w := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		out := bufio.NewWriterSize(w, 64<<10)
		w.CloseWithError(errors.Join(write(out), out.Flush()))
	}()
	hash, err := s.Put(r)
	_ = r.Close()
	<-written
	return hash, err
}

// PutSeeds stores the seeds that read yields.
func (s Store) PutSeeds(read func(yield func(seeds.Seed)) error) (bulk.Hash, error) {
	return s.put(func(out *bufio.Writer) error {
		return read(func(seed seeds.Seed) { _, _ = out.Write(seed.AppendLine(out.AvailableBuffer())) })
	})
}

// PutSeedFile stores a seed file as a user wrote it, and reports whether it reaches beyond an area, which may be nil.
func (s Store) PutSeedFile(ctx context.Context, file io.Reader, area *scope.Area) (list ledger.SeedList, widens bool, summary Summary, err error) {
	list.All, err = s.PutSeeds(func(yield func(seeds.Seed)) error {
		return seeds.Read(file, func(seed seeds.Seed) { summary.Entries++; yield(seed) }, summary.Note)
	})
	if err != nil {
		return list, false, summary, err
	}
	spanned := scope.NewArea(scope.Prefix) // the narrowest, so what spans it spans the others
	list.Spans, err = s.PutSeeds(func(yield func(seeds.Seed)) error {
		return Locator(s.Get).EachSeed(ctx, list.All, func(seed seeds.Seed) {
			covers := func(a *scope.Area) bool {
				return a != nil && a.Mode() == scope.Prefix && a.Named(seed.URL) && a.Contains(seed.URL)
			}
			if seed.Bare || !covers(area) && !covers(spanned) {
				spanned.AddSeed(seed.URL, seed.Bare)
				widens = widens || area == nil || !area.Contains(seed.URL)
				yield(seed)
			}
		})
	})
	return list, widens, summary, err
}

// SpreadSeeds returns once every member has a seed list.
func (s Store) SpreadSeeds(ctx context.Context, list ledger.SeedList) error {
	if err := s.Spread(ctx, list.Spans); err != nil || list.All == list.Spans {
		return err
	}
	return s.Spread(ctx, list.All)
}

// PutBlocklist stores a blocklist as a user wrote it.
func (s Store) PutBlocklist(r io.Reader) (hash bulk.Hash, summary Summary, err error) {
	hash, err = s.put(func(out *bufio.Writer) error {
		return seeds.ReadBlocklist(r, func(host, prefix string) {
			summary.Entries++
			_, _ = out.Write(append(append(append(out.AvailableBuffer(), host...), prefix...), '\n'))
		}, summary.Note)
	})
	return hash, summary, err
}

// Locator returns the file of a list. On a running node it first fetches one that is missing.
type Locator func(context.Context, bulk.Hash) (string, error)

// EachSeed visits the seeds of a list.
func (locate Locator) EachSeed(ctx context.Context, list bulk.Hash, visit func(seeds.Seed)) error {
	return locate.eachLine(ctx, list, func(line []byte) { visit(seeds.ParseLine(line)) })
}

func (locate Locator) eachLine(ctx context.Context, list bulk.Hash, visit func([]byte)) error {
	path, err := locate(ctx, list)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 64<<10), 2*weburl.MaxLength)
	for ctx.Err() == nil && lines.Scan() {
		visit(lines.Bytes())
	}
	return errors.Join(lines.Err(), ctx.Err())
}
