package query

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/extract"
	"crawler/storage"
)

// diff compares the version that is meant with the one as of From, or else with the one before its
// content last changed.
func (s *scan) diff() error {
	all := s.meant()
	newer, _ := all.latest()
	if newer == nil || s.After[s.slot] != "" {
		return nil
	}
	older, _ := slices.DeleteFunc(slices.Clone(all), func(p storage.PageInfo) bool {
		if s.From.IsZero() {
			return !p.FetchedAt.Before(newer.Changed())
		}
		return p.FetchedAt.After(s.From)
	}).latest()
	if older == nil && !s.From.IsZero() {
		return fmt.Errorf("no version of %s was stored by %s: `crawler pages history` lists those that are", newer.URL, s.From.Format(time.RFC3339))
	}
	row := api.Difference{URL: newer.URL, To: newer.FetchedAt}
	if older != nil {
		before, err1 := s.document(older)
		after, err2 := s.document(newer)
		if err1 != nil || err2 != nil {
			return unlessErased(cmp.Or(err1, err2))
		}
		was, is := before.Text(), after.Text()
		if was == is && before.Digest() != after.Digest() {
			was, is, row.Outside = before.Said(), after.Said(), before.Said() != after.Said()
		}
		label := func(p *storage.PageInfo) string { return string(p.URL) + "\t" + p.FetchedAt.Format(time.RFC3339) }
		row.From, row.Diff = older.FetchedAt, udiff.Unified(label(older), label(newer), was+"\n", is+"\n")
	}
	return s.sendJSON(string(row.URL), row)
}

func (s *scan) document(version *storage.PageInfo) (*extract.Document, error) {
	page, err := s.page(version)
	if err != nil {
		return nil, err
	}
	return extract.Read(s.ctx, page, s.open)
}
