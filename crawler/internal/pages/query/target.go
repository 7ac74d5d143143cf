package query

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/content/links"
	"crawler/crawler/internal/pages/linkgraph"
	"crawler/scheduler"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// keptTargets bounds the targets that a scan remembers.
const keptTargets = 1 << 17

// chain is a link's way through redirects.
type chain struct {
	link, next api.Probe
	passed     []weburl.URL
}

// findTargets follows each link through its redirects, a step at a time for all, and notes in s.targets what it comes to.
func (s *scan) findTargets(batch []keyedLink) error {
	if s.targets == nil || len(s.targets) > keptTargets {
		s.targets = map[api.Probe]api.Target{}
	}
	var open []chain
	found := map[api.Probe]api.Target{}
	for _, l := range batch {
		_, known := s.targets[l.probe()]
		if _, met := found[l.probe()]; !known && !met {
			found[l.probe()], open = api.Target{}, append(open, chain{link: l.probe(), next: l.probe()})
		}
	}
	for len(open) > 0 {
		probes := make([]api.Probe, len(open))
		for i, c := range open {
			probes[i] = c.next
		}
		answers, err := s.ask(probes, s.Partial)
		if err != nil {
			return err
		}
		further := open[:0]
		for i, c := range open {
			if target, ended := c.step(answers[i]); ended {
				found[c.link] = target
			} else {
				further = append(further, c)
			}
		}
		open = further
	}
	maps.Copy(s.targets, found)
	return nil
}

// step takes the answer about the chain's next URL.
func (c *chain) step(answer api.Probed) (t api.Target, ended bool) {
	t = answer.Target
	t.State = cmp.Or(t.State, storage.Unknown.String()) // a partial answer may lack its slot
	if len(c.passed) > 0 {
		t.Final = c.next.URL
	}
	c.passed = append(c.passed, c.next.URL)
	switch {
	case answer.Redirect.URL == "":
	case slices.Contains(c.passed, answer.Redirect.URL):
		t.Cause, t.Broken = scheduler.CauseRedirectLoop, true
	case len(c.passed) > scope.MaxHops:
		t.Cause, t.Broken = scope.LongChain, true
	default:
		c.next = api.Probe{URL: answer.Redirect.URL, Fragment: cmp.Or(answer.Redirect.Fragment, c.next.Fragment)}
		return t, false
	}
	return t, true
}

// describe says what is known of a URL of the slot that is being read.
func (s *scan) describe(p api.Probe) (a api.Probed, err error) {
	e := s.store.Entry(s.slot, p.URL)
	if e.State == storage.Unknown { // a redirect may lead to a spelling that the crawl has shortened
		for _, u := range withoutParams([]weburl.URL{p.URL}, s.state.Settings.DropParams)[1:] {
			e = s.store.Entry(s.slot, u)
		}
	}
	a.State, a.Cause = e.State.String(), e.Cause
	if status, redirect, checked := scheduler.Checked(&e); checked {
		a.Status, a.Redirect.URL = status, redirect
		return a, nil
	}
	switch latest := s.latestResponse(e.URL); {
	case e.State == storage.Failed:
		a.Status, _ = strconv.Atoi(strings.TrimPrefix(e.Cause, "http-"))
		a.Broken = isBroken(e.Cause)
	case latest != nil:
		return s.describeStored(latest, &e, p)
	case e.State == storage.Unknown:
		rules, err := s.rules(s.ctx)
		if err != nil {
			return a, err
		}
		if v := rules.Judge(&storage.Link{URL: e.URL, Flags: storage.AsPage}); v.Cause != "" {
			a.State, a.Cause = storage.Skipped.String(), v.Cause
		}
	default:
		a.Broken = e.Cause == scope.LongChain
	}
	return a, nil
}

func (s *scan) describeStored(latest *storage.PageInfo, e *storage.Entry, p api.Probe) (a api.Probed, err error) {
	a.State, a.Status = storage.Stored.String(), latest.Status
	switch {
	case latest.Status >= 400:
		a.Cause = "http-" + strconv.Itoa(latest.Status)
		a.Broken = isBroken(a.Cause)
	case latest.Status >= 300:
		page, err := s.page(latest)
		if err != nil {
			return a, unlessErased(err)
		}
		_, a.Redirect.Fragment, _ = strings.Cut(page.FirstHeader("Location"), "#")
		a.Redirect.URL = page.RedirectsTo()
	case p.Refresh:
		a.Redirect.URL, err = s.refreshOf(latest)
	case p.Fragment != "" && e.Cause == "": // a page with a flaw, such as one that needs scripts, may have more than we see
		err = s.withGraph(func(g *linkgraph.Graph) (err error) {
			a.Broken, err = g.Lacks(latest.URL, p.Fragment)
			return err
		})
		if a.Broken {
			a.Cause = api.CauseFragment
		}
	}
	return a, err
}

// refreshOf is where a page sends its visitor within seconds, or "".
func (s *scan) refreshOf(latest *storage.PageInfo) (target weburl.URL, err error) {
	page, err := s.page(latest)
	if err != nil || extract.IsLarge(page) {
		return "", unlessErased(err)
	}
	body, _ := extract.Body(page, extract.MaxSmall) // as far as it goes
	found := new(links.Scanner).Scan(links.Document{URL: page.URL, ContentType: page.ContentType, Refresh: page.FirstHeader("Refresh"), Body: body}, links.Options{})
	if found.Redirect != nil {
		target, _ = found.Base.Resolve(found.Redirect) // one that is no URL leads nowhere
	}
	return target, nil
}

// latestResponse is a URL's newest response of any kind that has a body, or nil.
func (s *scan) latestResponse(u weburl.URL) (latest *storage.PageInfo) {
	for _, kind := range [...]storage.Kind{storage.KindPage, storage.KindLinksOnly} {
		for version := range s.store.VersionsOf(kind, u) {
			if version.Original == 0 {
				return &version
			}
		}
	}
	return nil
}

// isBroken tells a failure that any visitor would meet from one that says only that this crawler was kept out or gave up.
func isBroken(cause string) bool {
	switch cause {
	case "http-429", "http-407":
		return false
	case "dns", "refused", "timeout", "tls", "network", "protocol":
		return true
	}
	return strings.HasPrefix(cause, "http-")
}
