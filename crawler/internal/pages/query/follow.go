package query

import (
	"crawler/crawler/api"
	"crawler/crawler/internal/pages/feed"
	"crawler/storage"
)

// follow emits the pages that a slot has committed since its key, and moves the
// key on. It reads them from disk, so a slow consumer holds up nothing.
func (s *scan) follow() error {
	log, from := feed.OpenLog(s.store, s.slot), s.upTo
	if at, resumed := feed.ParsePosition(s.After[s.slot]); resumed {
		from = log.Resume(at.Epoch, at.Seq)
	} else if s.FromStart {
		from = 0
	}
	for page, err := range log.Pages(s.ctx, from, s.upTo) {
		if page == nil {
			return err
		}
		if !s.follows(&page.PageInfo) || s.awaitsDOM(&page.PageInfo) {
			continue
		}
		key := page.At.String()
		if err == nil {
			err = s.sendFollowed(key, page.Page)
		} else {
			err = s.explain(&page.PageInfo, err)
		}
		if err := s.passOver(key, err); err != nil {
			return err
		}
	}
	key := feed.PositionOf(log.History, max(from, s.upTo)).String()
	if err := s.interrupted(); err != nil || key == s.After[s.slot] {
		return err
	}
	s.Pass(api.Row{Slot: s.slot, Key: key})
	return s.send(key, nil)
}

func (s *scan) sendFollowed(key string, page *storage.Page) error {
	if err := s.checkBody(page); err != nil {
		return err
	}
	switch {
	case s.Kind == api.CatchUp:
		if err := s.verify(page); err != nil {
			return err
		}
		return s.sendJSON(key, page)
	case s.renderer == nil:
		return s.sendJSON(key, listed(&page.PageInfo, page.FetchedAt))
	}
	row, err := s.render(&page.PageInfo, versions{page.PageInfo})
	if err != nil {
		return err
	}
	return s.send(key, row)
}

// awaitsDOM reports whether a page waits for the browser. A follower gets it once, in the record that replaces this one.
func (s *scan) awaitsDOM(p *storage.PageInfo) bool {
	if p.Rendered() || !s.state.Settings.Render.Wanted() {
		return false
	}
	e := s.store.Entry(s.slot, p.URL)
	return e.Flags&storage.Unrendered != 0 && e.Page == p.Seq || !s.store.Kept(s.slot, p) // which may have come since it was read
}

func (s *scan) follows(p *storage.PageInfo) bool {
	return s.filter.Picks(p, p.FetchedAt) && !s.repeats(p)
}

// repeats reports whether a follower has had a version's content. It may have missed an earlier
// version that has been erased, so only one that is kept counts.
func (s *scan) repeats(p *storage.PageInfo) bool {
	if p.ChangedAt.IsZero() || s.EveryVersion || s.Kind != api.Follow {
		return false
	}
	for earlier := range s.store.Versions(p.URL) {
		if earlier.Seq < p.Seq && earlier.Original == 0 {
			return s.filter.Picks(&earlier, earlier.FetchedAt)
		}
	}
	return false
}
