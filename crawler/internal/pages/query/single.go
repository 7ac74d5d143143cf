package query

import (
	"slices"
	"strconv"

	"crawler/crawler/api"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// meant returns what is kept of the first of the request's URLs that has anything.
func (s *scan) meant() (all versions) {
	for _, u := range s.URLs {
		for _, rows := range []func() []storage.PageInfo{
			func() []storage.PageInfo { return slices.Collect(s.store.Versions(u)) },
			func() []storage.PageInfo {
				return slices.Collect(s.store.Auxiliaries(s.slot, storage.Range{Host: u.Host(), Prefix: string(u)}))
			},
		} {
			all = slices.DeleteFunc(rows(), func(p storage.PageInfo) bool {
				return p.URL != u || p.Seq > s.upTo || !s.At.IsZero() && p.FetchedAt.After(s.At)
			})
			if len(all) > 0 {
				return all
			}
		}
	}
	return nil
}

func (s *scan) history() error {
	after, _ := strconv.ParseUint(s.After[s.slot], 10, 64)
	for _, p := range slices.Backward(s.meant()) {
		if p.Seq > storage.Seq(after) {
			if err := s.sendJSON(strconv.FormatUint(uint64(p.Seq), 10), listed(&p, p.FetchedAt)); err != nil {
				return err
			}
		}
	}
	return nil
}

// withPage sends what describe makes of the page that is meant, if there is one.
func (s *scan) withPage(describe func(*storage.Page, api.Listed) (any, error)) error {
	latest, visited := s.meant().latest()
	if latest == nil || s.After[s.slot] != "" {
		return nil
	}
	var row any
	err := s.withNewest(latest, func(page *storage.Page) (err error) {
		if !s.At.IsZero() && page.FetchedAt.After(s.At) {
			return nil // the version of that time has been erased since
		}
		row, err = describe(page, listed(&page.PageInfo, visited))
		return err
	})
	if err != nil || row == nil {
		return unlessErased(err)
	}
	return s.sendJSON(string(latest.URL), row)
}

func (s *scan) get() error {
	return s.withPage(func(page *storage.Page, _ api.Listed) (any, error) { return page, nil })
}

func (s *scan) show() error {
	return s.withPage(func(page *storage.Page, l api.Listed) (any, error) {
		document, err := s.reader.Read(s.ctx, page, s.open)
		if err != nil {
			return nil, err
		}
		e := &s.state.Table[s.slot]
		shown := api.Shown{Listed: l, Facts: document.Facts(), Unreadable: document.Trouble(), TextCut: document.Cut, Referrer: page.Referrer, Location: page.FirstHeader("Location"),
			Protocol: page.Protocol, Stored: int(page.BodyLength()), Slot: s.slot, KeptOn: []string{s.state.Name(e.Owner)}}
		if shown.Location != "" && page.Status/100 == 3 {
			shown.RedirectsTo, _ = page.URL.Resolve(shown.Location) // one that is no URL leads nowhere
		}
		for _, id := range e.Backups {
			shown.KeptOn = append(shown.KeptOn, s.state.Name(id))
		}
		if page.Address.IsValid() {
			shown.Address = page.Address.String()
		}
		return shown, nil
	})
}

// withoutParams adds to the spellings of a URL those under which the crawl would have stored it.
func withoutParams(urls []weburl.URL, names []string) []weburl.URL {
	all, params := slices.Clip(urls), weburl.NewParams(names)
	for _, u := range urls {
		if stripped := params.Strip(u); stripped != u {
			all = append(all, stripped)
		}
	}
	return all
}

func (s *scan) audit() error {
	if s.After[s.slot] != "" {
		return nil
	}
	checked, err := s.check(s.ctx, s.slot, s.upTo)
	if err != nil {
		return err
	}
	return s.sendJSON("checked", checked)
}
