package query

import (
	"errors"
	"fmt"

	"crawler/storage"
)

// follow emits the pages that a slot has committed since its key, and moves the
// key on. It reads them from disk, so a slow consumer holds up nothing.
func (s *scan) follow() error {
	history := s.store.Summary(s.slot).History
	keyOf := func(seq storage.Seq) string { return fmt.Sprintf("%d.%d", history.EpochOf(seq), seq) }
	from := s.upTo
	var epoch storage.Epoch
	if _, err := fmt.Sscanf(s.After[s.slot], "%d.%d", &epoch, &from); err == nil {
		from = history.Resume(epoch, from)
	} else if s.FromStart {
		from = 0
	}
	for seq := from + 1; seq <= s.upTo; seq++ {
		page, err := s.store.ReadPage(s.ctx, s.slot, seq)
		if err != nil && !errors.Is(err, storage.ErrErased) && !errors.Is(err, storage.ErrDamaged) {
			return err
		}
		if page == nil || page.Kind != storage.KindPage || page.Original != 0 ||
			!s.Filter.Picks(&page.PageInfo, page.FetchedAt) || !s.store.Kept(s.slot, &page.PageInfo) {
			continue
		}
		if err := s.sendFollowed(keyOf(seq), page); err != nil {
			return err
		}
	}
	key := keyOf(max(from, s.upTo))
	if key == s.After[s.slot] {
		return nil
	}
	s.Pass(Row{Slot: s.slot, Key: key})
	return s.send(key, nil)
}

func (s *scan) sendFollowed(key string, page *storage.Page) error {
	if s.Kind == CatchUp {
		return s.sendJSON(key, page)
	}
	if s.renderer == nil {
		return s.sendJSON(key, listed(&page.PageInfo, page.FetchedAt))
	}
	row, err := s.render(&page.PageInfo, versions{page.PageInfo}, nil)
	if err != nil {
		return err
	}
	return s.send(key, row)
}
