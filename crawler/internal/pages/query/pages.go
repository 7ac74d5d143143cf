package query

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/pages/export"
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
	return s.eachURL(s.store.Pages, s.filter.Range(), s.After[s.slot], s.filter.Picks, visit)
}

func (s *scan) list() error {
	if !s.filter.NeedsBody() {
		return s.eachPage(s.sendListed)
	}
	return s.inParallel(s.eachPage, func(s *scan, v versions) error {
		latest, _ := v.latest()
		err := s.withNewest(latest, func(*storage.Page) error { return s.sendListed(v) })
		return s.passOver(string(latest.URL), err)
	})
}

func (s *scan) sendListed(v versions) error {
	latest, visited := v.latest()
	row, e := listed(latest, visited), s.store.Entry(s.slot, latest.URL)
	if s.state.Settings.MaxDepth >= 0 { // it may have been found nearer since it was stored
		row.Depth = min(row.Depth, e.Depth)
	}
	if row.URL.Target() != defaultIcon {
		row.Referrer = e.Referrer
	}
	if latest.Status/100 == 3 {
		if page, err := s.page(latest); err == nil { // a page that cannot be read is listed all the same
			row.Location = page.RedirectsTo()
		}
	}
	return s.sendJSON(string(row.URL), row)
}

// checkBody fails with errNotPicked if the filter turns a page down for what its body says.
func (s *scan) checkBody(page *storage.Page) error {
	picked, err := s.filter.PicksBody(s.ctx, s.reader, page, s.open)
	if err == nil && !picked {
		return errNotPicked
	}
	return err
}

// withNewest gives use a page's latest version as it was listed, or the one that has replaced it
// since, if that passes checkBody.
func (s *scan) withNewest(listed *storage.PageInfo, use func(*storage.Page) error) error {
	for {
		page, err := s.page(listed)
		if err == nil {
			err = s.checkBody(page)
		}
		if err == nil {
			err = use(page)
		}
		if !errors.Is(err, errErased) || s.Kind == api.Follow {
			return err
		}
		later, _ := versions(slices.Collect(s.store.Versions(listed.URL))).latest()
		if later == nil || later.Seq < listed.Seq || later.Seq == listed.Seq && page == nil {
			return errErased
		}
		if _, err := s.shows(later.Seq); err != nil {
			return err
		}
		listed = later
	}
}

func (s *scan) export() error {
	within, picks := s.filter.Range(), s.filter.Picks
	if len(s.URLs) > 0 {
		within = storage.Range{Host: s.URLs[0].Host(), Prefix: string(s.URLs[0])}
		picks = func(p *storage.PageInfo, visited time.Time) bool {
			return p.URL == s.URLs[0] && s.filter.Picks(p, visited)
		}
	}
	render := func(rows func(weburl.Slot, storage.Range) iter.Seq[storage.PageInfo], prefix, after string) error {
		each := func(visit func(versions) error) error { return s.eachURL(rows, within, after, picks, visit) }
		return s.inParallel(each, func(s *scan, v versions) error {
			latest, _ := v.latest()
			key := prefix + string(latest.URL)
			row, err := s.render(latest, v)
			if err != nil || len(row) == 0 {
				return s.passOver(key, err)
			}
			return s.send(key, row)
		})
	}
	after, pastPages := strings.CutPrefix(s.After[s.slot], auxiliaryKey)
	if !pastPages {
		err := render(s.store.Pages, "", after)
		if err != nil {
			return err
		}
		after = ""
	}
	if !s.renderer.WantsAuxiliary() {
		return nil
	}
	return render(s.store.Auxiliaries, auxiliaryKey, after)
}

// render returns a URL's row in the export's format.
func (s *scan) render(latest *storage.PageInfo, all versions) (row []byte, err error) {
	err = s.withNewest(latest, func(page *storage.Page) (err error) {
		if page.Seq != latest.Seq {
			all = versions{page.PageInfo}
		}
		s.row.Reset()
		row, err = s.renderer.Render(s.ctx, s.row.AvailableBuffer(), export.Item{Latest: page, History: s.oldestFirst(all, page), Open: s.open})
		s.row.Grow(len(row))
		return err
	})
	return row, err
}

// oldestFirst reads those of a URL's versions that are still kept. The latest has been read already.
func (s *scan) oldestFirst(all versions, latest *storage.Page) iter.Seq2[*storage.Page, error] {
	return func(yield func(*storage.Page, error) bool) {
		for i := len(all) - 1; i >= 0; i-- {
			version, err := latest, error(nil)
			if all[i].Seq != latest.Seq {
				if !s.store.Kept(s.slot, &all[i]) {
					continue
				}
				version, err = s.page(&all[i])
			}
			if !yield(version, err) {
				return
			}
		}
	}
}

func (s *scan) grep() error {
	return s.eachPage(func(v versions) error {
		latest, _ := v.latest()
		match, row := api.Match{URL: latest.URL}, api.Row{Slot: s.slot, Key: string(latest.URL)}
		err := s.withNewest(latest, func(page *storage.Page) (err error) {
			if s.Grep.Raw || !extract.IsPDF(page.ContentType, nil) {
				match.Count, match.Lines, err = s.search(page)
				return err
			}
			pdf, err := s.reader.Read(s.ctx, page, s.open)
			if err == nil {
				match.Count, match.Lines = s.matcher.Search("text/plain; charset=utf-8", []byte(pdf.Text()))
				row.Unreadable = pdf.Unreadable != nil
			}
			return err
		})
		if err == nil && match.Count > 0 {
			row.Data, err = s.encode(match)
		}
		if err != nil || match.Count == 0 && !row.Unreadable {
			return s.passOver(row.Key, err)
		}
		return cmp.Or(s.emit(row), s.ctx.Err())
	})
}

// search searches a body that is cut or corrupt as far as it goes.
func (s *scan) search(page *storage.Page) (count int, lines []api.Line, err error) {
	if !s.Grep.Raw {
		page = page.Shown()
	}
	limit := max(page.Size, s.maxDecoded())
	if !extract.IsLarge(page) {
		if body, err := s.decoder.Body(page, min(limit, extract.MaxSmall)); !errors.Is(err, coding.ErrTooLarge) {
			count, lines = s.matcher.Search(page.ContentType, body)
			return count, lines, nil
		}
	}
	count, lines, err = s.matcher.SearchStream(page.ContentType, coding.NewReader(s.open(page), page.StoredEncoding(), limit), page.Size)
	if errors.Is(err, coding.ErrUndecodable) {
		err = nil
	}
	return count, lines, err
}

func listed(p *storage.PageInfo, visited time.Time) api.Listed {
	l := api.Listed{URL: p.URL, Status: p.Status, ContentType: p.ContentType, Size: p.Size, FetchedAt: p.FetchedAt, Depth: p.Depth,
		ChangedAt: p.ChangedAt, Unchanged: p.Original != 0, Truncated: p.Truncated, NoIndex: p.NoIndex, Insecure: p.Insecure, DuplicateOf: p.DuplicateOf}
	if visited.After(p.FetchedAt) {
		l.CheckedAt = visited
	}
	return l
}
