package query

import (
	"errors"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"crawler/crawler/api"
	"crawler/crawler/internal/pages/linkgraph"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
)

// linkBatch is how many links have their targets looked up together.
const linkBatch = 4096

// linkScan is what a scan of links keeps from one slot to the next.
type linkScan struct {
	to map[weburl.URL]bool // nil until it is worked out
	// sources has each graph that has caught up, and once they are known, its pages that link to any in to.
	sources  map[*linkgraph.Graph]map[weburl.Slot][]weburl.URL
	targets  map[api.Probe]api.Target
	probes   map[weburl.Slot][]int // the places of each slot's among the request's
	blamed   weburl.URL            // the last page with a broken link
	faults   map[api.Probe]bool    // its faults so far
	referrer linkgraph.Page        // the last that was read
}

// graph returns the link graph, once it has the pages of the slot that is being read.
func (s *scan) graph() (*linkgraph.Graph, error) {
	g, err := s.links.Graph(s.ctx, linkgraph.RulesOf(s.state.Settings))
	if _, caughtUp := s.sources[g]; err != nil || caughtUp && g.Has(s.slot, s.upTo) {
		return g, err
	}
	if err := g.CatchUp(s.ctx, s.slots); err != nil { // all at once, as each wait may be for a round of others' pages
		return nil, err
	}
	if s.sources == nil {
		s.sources = map[*linkgraph.Graph]map[weburl.Slot][]weburl.URL{}
	}
	s.sources[g] = nil
	return g, nil
}

// withGraph calls use again if the graph is discarded under it. So use must go on from the last row that was sent.
func (s *scan) withGraph(use func(*linkgraph.Graph) error) (err error) {
	for range 3 {
		var g *linkgraph.Graph
		g, err = s.graph()
		if err == nil {
			err = use(g)
		}
		if !errors.Is(err, linkgraph.ErrDiscarded) {
			break
		}
	}
	return err
}

func (s *scan) listLinks() error {
	if s.Links == nil {
		s.Links = new(api.LinkOptions)
	}
	if err := s.findTo(); err != nil {
		return err
	}
	return s.withGraph(func(g *linkgraph.Graph) error {
		// A row's key is its page, and its place among the page's links.
		afterPage, place, _ := strings.Cut(s.After[s.slot], " ")
		afterLink, _ := strconv.Atoi(place)
		var batch []keyedLink
		s.blamed = ""
		for page, err := range s.linkingPages(g, weburl.URL(afterPage)) {
			for i := 0; i < len(page.Links) && err == nil && s.filter.PicksURL(page.URL); i++ {
				if l := &page.Links[i]; s.picksLink(l) {
					batch = append(batch, keyedLink{l, page.URL, i, page.URL == weburl.URL(afterPage) && i <= afterLink})
				}
				if len(batch) == linkBatch {
					batch, err = batch[:0], s.sendLinks(batch)
				}
			}
			if err := errors.Join(err, s.ctx.Err()); err != nil {
				return err
			}
		}
		return s.sendLinks(batch)
	})
}

// picksLink leaves a redirect out of the broken links, as it is the pages that link to it which need mending.
func (s *scan) picksLink(l *linkgraph.Link) bool {
	switch {
	case len(s.Links.To) > 0 && !s.to[l.To]:
		return false
	case l.Kind == linkgraph.Redirect:
		return !s.Links.Broken
	}
	return !s.Links.Redirects
}

// findTo works out the targets that the request means.
func (s *scan) findTo() error {
	if s.to != nil {
		return nil
	}
	to := map[weburl.URL]bool{}
	nearest := withoutParams(s.Links.To, s.state.Settings.DropParams)
	for _, u := range nearest {
		to[u] = true
	}
	for hops := 0; s.Links.Broken && len(nearest) > 0 && hops <= scope.MaxHops; hops++ {
		var further []weburl.URL
		for some := range slices.Chunk(nearest, probeBatch) {
			request := api.ScanRequest{Kind: api.Links, Links: &api.LinkOptions{To: some, Redirects: true}, Partial: s.Partial}
			err := s.group.Scan(s.ctx, request, api.Decoded(func(l *api.Link) error {
				if !to[l.From] {
					to[l.From], further = true, append(further, l.From)
				}
				return nil
			}))
			if err != nil {
				return err
			}
		}
		nearest = further
	}
	s.to = to
	return nil
}

// linkingPages yields in order the pages of the slot that may have links to pick, from the given one on.
func (s *scan) linkingPages(g *linkgraph.Graph, from weburl.URL) iter.Seq2[linkgraph.Page, error] {
	if len(s.URLs) == 0 && len(s.to) == 0 {
		return g.Pages(s.slot, s.filter.Prefix, from)
	}
	return func(yield func(linkgraph.Page, error) bool) {
		urls, err := s.linkingURLs(g)
		if err != nil {
			yield(linkgraph.Page{}, err)
			return
		}
		for _, u := range urls {
			if u >= from && !yield(g.Page(u)) {
				return
			}
		}
	}
}

func (s *scan) linkingURLs(g *linkgraph.Graph) ([]weburl.URL, error) {
	if len(s.URLs) > 0 {
		if latest, _ := s.meant().latest(); latest != nil {
			return []weburl.URL{latest.URL}, nil
		}
		return nil, nil
	}
	if s.sources[g] == nil {
		sources, err := g.Sources(s.ctx, slices.Collect(maps.Keys(s.to)), s.Links.Redirects)
		if err != nil {
			return nil, err
		}
		s.sources[g] = sources
	}
	return s.sources[g][s.slot], nil
}

type keyedLink struct {
	*linkgraph.Link
	from  weburl.URL
	place int
	sent  bool // before the scan was resumed
}

func (l keyedLink) probe() api.Probe { return api.Probe{URL: l.To, Fragment: l.Fragment} }

// blames reports whether a link is its page's first with its fault. A table of contents may have a thousand to one missing page.
func (s *scan) blames(l keyedLink, target api.Target) bool {
	if !target.Broken {
		return false
	}
	if s.blamed != l.from {
		s.blamed, s.faults = l.from, map[api.Probe]bool{}
	}
	fault := l.probe()
	if target.Cause != api.CauseFragment {
		fault.Fragment = ""
	}
	repeat := s.faults[fault]
	s.faults[fault] = true
	return !repeat
}

func (s *scan) sendLinks(batch []keyedLink) error {
	// If the copy was dropped, the graph may have lost pages before these, and no key must lead past them.
	if err := s.interrupted(); err != nil {
		return err
	}
	if !s.Links.Redirects {
		if err := s.findTargets(batch); err != nil {
			return err
		}
	}
	for _, l := range batch {
		target := s.targets[l.probe()]
		if s.Links.Broken && !s.blames(l, target) || l.sent || len(s.Causes) > 0 && !s.wantsCause(target.Cause) {
			continue
		}
		key := string(l.from) + " " + strconv.Itoa(l.place)
		s.Pass(api.Row{Slot: s.slot, Key: key})
		err := s.sendJSON(key, api.Link{From: l.from, To: l.To, Fragment: l.Fragment, Text: l.Text, Kind: l.Kind.String(), NoFollow: l.NoFollow, Target: target})
		if err != nil {
			return err
		}
	}
	return nil
}
