package query

import (
	"path"
	"slices"
	"strings"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/extract"
	"crawler/robots"
	"crawler/scheduler"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// causeAssets is given only by `why`, as no entry is made for such a URL.
const causeAssets = "assets"

var assetExtensions = strings.Fields(".png .jpg .jpeg .gif .webp .avif .svg .ico .bmp .css .js .mjs .woff .woff2 .ttf .otf .eot .mp4 .webm .mp3 .ogg .vtt")

// explainUnknown says why the crawl has no entry for a URL: what would keep it out if a page linked to it, and whether it has the page under another spelling.
func (s *scan) explainUnknown(state *api.URLState) error {
	rules, err := s.rules(s.ctx)
	if err != nil {
		return err
	}
	u, origin := state.URL, s.store.Lookup(s.slot).Origin(state.URL.Origin())
	assetsOff := !s.state.Settings.Assets.Wanted()
	v := rules.Judge(&storage.Link{URL: u, Flags: storage.AsPage})
	if v.Cause == "" {
		v = s.robotsVerdict(u, &origin, rules)
	}
	if (v.Cause == "" || v.Cause == scope.OutOfScope) && assetsOff && slices.Contains(assetExtensions, strings.ToLower(path.Ext(u.Path()))) {
		v = scope.Verdict{Cause: causeAssets, Detail: "it looks like an image, script or style, and those that pages embed are fetched only with --assets"}
	}
	switch {
	case v.Cause != "":
		state.State, state.Cause, state.Reason = storage.Skipped.String(), v.Cause, v.Detail
	case origin.GaveUp != "":
		state.Cause, state.Reason = origin.GaveUp, "its host has failed, so no page of it could lead there: "+origin.Detail
	case !origin.FailingSince.IsZero() && s.store.Lookup(s.slot).HostCounts(u.Host()).Queued > 0:
		state.Cause = s.store.Lookup(s.slot).Host(u.Host()).Cause
		state.Reason = "its host is failing (" + state.Cause + "), so no page of it has led there yet"
	case assetsOff:
		state.Reason = "no stored page links to it, and it is no seed; what pages only embed is fetched with --assets"
	default:
		state.Reason = "no stored page links to it, and it is no seed"
	}
	other, err := s.storedSpelling(u)
	switch {
	case other == "":
	case state.Cause == "":
		state.Reason = "it is stored under another spelling, as " + string(other)
	default:
		state.Reason += "; it is stored under another spelling, as " + string(other)
	}
	return err
}

// robotsVerdict applies the stored robots.txt of a URL's origin, if there is one that can be read.
func (s *scan) robotsVerdict(u weburl.URL, origin *storage.Origin, rules *scope.Rules) (v scope.Verdict) {
	if origin.Robots == 0 || !s.state.Settings.Robots && rules.Area.NamedSite(u) {
		return v
	}
	page, err := s.store.ReadPage(s.ctx, s.slot, origin.Robots)
	if err != nil || page == nil {
		return v
	}
	body, _ := extract.Body(page, robots.MaxSize+1) // the crawl reads as much of it
	if allowed, rule := robots.Parse(body, robots.Token(s.state.Settings.Agent())).Allows(u.Target()); !allowed {
		v = scope.Verdict{Cause: scheduler.CauseRobots, Detail: "robots.txt says " + rule}
	}
	return v
}

// storedSpelling returns a stored URL that differs only in its scheme, in www. or in a final slash, or "". A page goes before a redirect.
func (s *scan) storedSpelling(u weburl.URL) (found weburl.URL, err error) {
	site := strings.TrimPrefix(u.Origin()[len(u.Scheme()+"://"):], "www.")
	targets := []string{u.Target()}
	if trimmed, slashed := strings.CutSuffix(u.Target(), "/"); slashed {
		targets = append(targets, trimmed, u.Target()+"index.html")
	} else if u.Query() == "" {
		targets = append(targets, u.Target()+"/")
	}
	var probes []api.Probe
	for _, target := range targets {
		for _, start := range [...]string{"https://", "https://www.", "http://", "http://www."} {
			if other, err := weburl.Parse(start + site + target); err == nil && other != u {
				probes = append(probes, api.Probe{URL: other})
			}
		}
	}
	answers, err := s.ask(probes, true) // this is a hint, for which no member is waited for
	for i, a := range slices.Backward(answers) {
		if a.State == storage.Stored.String() && (a.Status/100 == 2 || a.Status/100 == 3 && found == "") {
			found = probes[i].URL
		}
	}
	return found, err
}
