package query

import (
	"errors"
	"fmt"

	"crawler/crawler/api"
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
	var unread unreadable
	for seq := range s.store.PageRecords(s.slot, from, s.upTo) {
		if err := s.followRecord(keyOf(seq), seq, &unread); err != nil {
			return err
		}
	}
	key := keyOf(max(from, s.upTo))
	if err := s.interrupted(); err != nil || key == s.After[s.slot] {
		return err
	}
	s.Pass(api.Row{Slot: s.slot, Key: key})
	return s.send(key, nil)
}

func (s *scan) followRecord(key string, seq storage.Seq, unread *unreadable) error {
	page, err := s.store.ReadPage(s.ctx, s.slot, seq)
	if errors.Is(err, storage.ErrErased) || errors.Is(err, storage.ErrDamaged) {
		if info := unread.find(s, seq); info != nil && s.follows(info) {
			return s.passOver(key, s.explain(info, err))
		}
		return s.interrupted()
	}
	if err != nil || page == nil || !s.follows(&page.PageInfo) {
		return err
	}
	if !s.store.Kept(s.slot, &page.PageInfo) {
		return s.interrupted()
	}
	err = s.checkBody(page)
	if err != nil {
		return s.passOver(key, err)
	}
	switch {
	case s.Kind == api.CatchUp:
		if err := s.verify(page); err != nil {
			return s.passOver(key, err)
		}
		return s.sendJSON(key, page)
	case s.renderer == nil:
		return s.sendJSON(key, listed(&page.PageInfo, page.FetchedAt))
	}
	row, err := s.render(&page.PageInfo, versions{page.PageInfo})
	if err != nil {
		return s.passOver(key, err)
	}
	return s.send(key, row)
}

func (s *scan) follows(p *storage.PageInfo) bool {
	return p.Kind == storage.KindPage && p.Original == 0 && s.filter.Picks(p, p.FetchedAt) && !s.repeats(p)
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

// unreadable finds in the index which page a record held. That takes a pass over the slot, which serves many records.
type unreadable struct {
	pages map[storage.Seq]*storage.PageInfo
	end   storage.Seq
}

// find returns nil for a record with no page that is still kept. Each call must name a later one.
func (u *unreadable) find(s *scan, seq storage.Seq) *storage.PageInfo {
	if seq >= u.end {
		u.pages, u.end = map[storage.Seq]*storage.PageInfo{}, seq+1<<15
		for info := range s.store.Pages(s.slot, storage.Range{}) {
			if info.Seq >= seq && info.Seq < u.end {
				u.pages[info.Seq] = &info
			}
		}
	}
	return u.pages[seq]
}
