package query

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"crawler/crawler/export"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// auxiliaryKey starts the keys of robots.txt files and sitemaps, which follow a slot's pages.
const auxiliaryKey = "+"

// versions is what is kept of one URL, newest first.
type versions []storage.PageInfo

// latest is the newest response with a body, and when it was last found to hold.
func (v versions) latest() (*storage.PageInfo, time.Time) {
	if i := slices.IndexFunc(v, func(p storage.PageInfo) bool { return p.Original == 0 }); i >= 0 {
		return &v[i], v[0].FetchedAt
	}
	return nil, time.Time{}
}

// eachURL groups rows by URL, and visits the groups after the given URL that the filter picks.
func (s *scan) eachURL(rows func(weburl.Slot, storage.Range) iter.Seq[storage.PageInfo], within storage.Range, after string,
	picks func(*storage.PageInfo, time.Time) bool, visit func(versions) error) error {
	within.From = weburl.URL(after)
	var group versions
	flush := func() error {
		defer func() { group = group[:0] }()
		if latest, visited := group.latest(); latest != nil && latest.URL != within.From && picks(latest, visited) {
			return visit(group)
		}
		return s.ctx.Err()
	}
	for p := range rows(s.slot, within) {
		if len(group) > 0 && p.URL != group[0].URL {
			if err := flush(); err != nil {
				return err
			}
		}
		if shown, err := s.shows(p.Seq); err != nil {
			return err
		} else if shown {
			group = append(group, p)
		}
	}
	return flush()
}

// shows reports whether a record belongs to the scan. A later one than it began
// with does if the slot has erased versions since, as it may stand in for one.
func (s *scan) shows(seq storage.Seq) (bool, error) {
	if seq <= s.upTo || s.store.Summary(s.slot).LastErase <= s.upTo {
		return seq <= s.upTo, nil
	}
	if !s.await(s.ctx, s.slot, seq) {
		return false, errMoved
	}
	return true, nil
}

func (s *scan) eachPage(visit func(versions) error) error {
	return s.eachURL(s.store.Pages, s.Filter.Range(), s.After[s.slot], s.Filter.Picks, visit)
}

func (s *scan) list() error {
	return s.eachPage(func(v versions) error {
		row := listed(v.latest())
		if s.state.Settings.MaxDepth >= 0 { // it may have been found nearer since it was stored
			row.Depth = min(row.Depth, s.store.Entry(s.slot, row.URL).Depth)
		}
		return s.sendJSON(string(row.URL), row)
	})
}

// newest reads a page's latest version as it was listed, or the one that has replaced it since.
func (s *scan) newest(listed *storage.PageInfo) (*storage.Page, error) {
	page, err := s.page(listed)
	if page != nil || err != nil || s.Kind == Follow {
		return page, err
	}
	later, _ := versions(slices.Collect(s.store.Versions(listed.URL))).latest()
	if later == nil || later.Seq <= listed.Seq {
		return nil, nil
	}
	if _, err := s.shows(later.Seq); err != nil {
		return nil, err
	}
	return s.newest(later)
}

// page reads a response. It returns nil for one that was deleted since it was listed.
func (s *scan) page(info *storage.PageInfo) (*storage.Page, error) {
	page, err := s.store.ReadPage(s.ctx, s.slot, info.Seq)
	if errors.Is(err, storage.ErrErased) && !s.store.Kept(s.slot, info) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s on %s: %w; `crawler check` fetches it again", info.URL, s.name, err)
	}
	return page, nil
}

func (s *scan) export() error {
	render := func(prefix string) func(versions) error {
		return func(v versions) error {
			latest, _ := v.latest()
			row, err := s.render(latest, v, latest.Digest[:])
			if err != nil || len(row) == len(latest.Digest) {
				return err
			}
			if !latest.ComparesByBody() {
				clear(row[:len(latest.Digest)])
			}
			return s.send(prefix+string(latest.URL), row)
		}
	}
	after, pastPages := strings.CutPrefix(s.After[s.slot], auxiliaryKey)
	if !pastPages {
		after = ""
		if err := s.eachPage(render("")); err != nil {
			return err
		}
	}
	if !s.renderer.WantsAuxiliary() {
		return nil
	}
	all := func(*storage.PageInfo, time.Time) bool { return true }
	return s.eachURL(s.store.Auxiliaries, storage.Range{Host: s.Filter.Range().Host}, after, all, render(auxiliaryKey))
}

// render returns head and then a URL's row in the export's format.
func (s *scan) render(latest *storage.PageInfo, all versions, head []byte) ([]byte, error) {
	s.row.Reset()
	row := append(s.row.AvailableBuffer(), head...)
	page, err := s.newest(latest)
	if page == nil {
		return row, err
	}
	if page.Seq != latest.Seq {
		all = versions{page.PageInfo}
	}
	row, err = s.renderer.Render(row, export.Item{Latest: page, History: func(yield func(*storage.Page, error) bool) {
		for i := len(all) - 1; i >= 0; i-- {
			version, err := page, error(nil)
			if all[i].Seq != page.Seq {
				version, err = s.page(&all[i])
			}
			if (version != nil || err != nil) && !yield(version, err) {
				return
			}
		}
	}})
	s.row.Grow(len(row))
	return row, err
}

func (s *scan) grep() error {
	return s.eachPage(func(v versions) error {
		latest, _ := v.latest()
		page, err := s.newest(latest)
		if page == nil {
			return err
		}
		body, _ := s.decoder.Body(page, s.maxDecoded()) // one that is cut or corrupt is searched as far as it goes
		count, lines := s.matcher.Search(page.ContentType, body)
		if count == 0 {
			return nil
		}
		return s.sendJSON(string(page.URL), Match{page.URL, count, lines})
	})
}
