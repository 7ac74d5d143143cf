package query

import (
	"errors"
	"slices"

	"crawler/crawler/api"
	"crawler/crawler/internal/pages/feed"
	"crawler/crawler/internal/pages/linkgraph"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// sendStates sends each with its referrer only if that links to it now. An entry
// names the page that led to it at the time, which may have been mended or deleted since.
func (s *scan) sendStates(states []api.URLState) error {
	var probes []api.Probe
	for _, state := range states {
		if state.Referrer != "" {
			probes = append(probes, api.Probe{URL: state.Referrer, LinksTo: state.URL})
		}
	}
	answers, err := s.ask(probes, true) // a member that is away leaves a referrer unchecked
	for i := 0; i < len(states) && err == nil; i++ {
		if states[i].Referrer != "" {
			if answers[0].Unlinked {
				states[i].Referrer = ""
			}
			answers = answers[1:]
		}
		err = s.sendJSON(string(states[i].URL), states[i])
	}
	return err
}

// stillLinks reports whether a referrer of the slot that is being read has its link. It reads the page itself, so as to need no graph.
func (s *scan) stillLinks(referrer, to weburl.URL) (bool, error) {
	latest := s.latestResponse(referrer)
	switch {
	case latest == nil:
		return false, nil
	case latest.Kind == storage.KindRobots || latest.Kind == storage.KindSitemap:
		return true, nil
	case to.Target() != defaultIcon && s.neverChanged(latest):
		return true, nil
	}
	rules := linkgraph.RulesOf(s.state.Settings)
	if s.referrer.URL != referrer {
		log := feed.OpenLog(s.store, s.slot)
		log.LinksOnly, rules.Assets = true, true
		page, err := log.Latest(s.ctx, referrer, log.Head)
		s.referrer = linkgraph.Page{URL: referrer}
		if page != nil && err == nil {
			s.referrer.Links, err = rules.Read(page)
		}
		if err != nil && !errors.Is(err, storage.ErrErased) && !errors.Is(err, storage.ErrDamaged) {
			return false, err
		}
	}
	stripped := weburl.NewParams(rules.DropParams).Strip(to)
	return slices.ContainsFunc(s.referrer.Links, func(l linkgraph.Link) bool { return scope.Clip(l.To) == to || l.To == stripped }), nil
}

// defaultIcon is asked for on behalf of a page that names no icon, and so has no link to it.
const defaultIcon = "/favicon.ico"

func (s *scan) neverChanged(latest *storage.PageInfo) bool {
	if s.state.Settings.KeepVersions > 0 {
		return false
	}
	for version := range s.store.VersionsOf(latest.Kind, latest.URL) {
		if version.Seq < latest.Seq {
			return false
		}
	}
	return true
}
