package query

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"crawler/crawler/api"
	"crawler/scheduler"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// AllCauses among a request's causes picks every one.
const AllCauses = "all"

// Chosen reports whether a cause is a skip that the user or the site asked for, and so no error.
func Chosen(cause string) bool {
	switch cause {
	case scope.OutOfScope, scope.Excluded, scope.Blocked, scope.TooDeep, scope.Action, scope.NoFollow, scheduler.CauseRobots, scheduler.CauseHostLimit,
		scheduler.CauseUnwantedType, scheduler.CauseDeleted, scheduler.CauseNoHTTPS, scheduler.CauseChecked:
		return true
	}
	return false
}

func (s *scan) stateOf(e *storage.Entry) api.URLState {
	return api.URLState{URL: e.URL, State: e.State.String(), Cause: e.Cause, Reason: e.Detail, Referrer: e.Referrer, Depth: e.Depth, VisitedAt: s.date(e.VisitedAt)}
}

func (s *scan) why() error {
	if s.After[s.slot] != "" {
		return nil
	}
	state := s.stateOfMeant()
	if state.State == storage.Unknown.String() {
		if err := s.explainUnknown(&state); err != nil {
			return err
		}
	}
	return s.sendStates([]api.URLState{state})
}

// stateOfMeant is the state of the first of the request's URLs that is known.
func (s *scan) stateOfMeant() api.URLState {
	e := storage.Entry{Link: storage.Link{URL: s.URLs[0]}}
	for _, u := range s.URLs {
		if known := s.store.Entry(s.slot, u); known.State != storage.Unknown && (e.State == storage.Unknown || e.Cause == scheduler.CauseNoHTTPS) {
			e = known
		}
	}
	state := s.stateOf(&e)
	switch latest, _ := s.meant().latest(); {
	case e.State == storage.Queued:
		state.Reason = s.whyQueued(&e)
	case latest != nil && (e.State == storage.Stored || e.State == storage.Unknown):
		state.State, state.Reason = storage.Stored.String(), s.whyStored(latest, &e)
	}
	return state
}

func (s *scan) whyStored(p *storage.PageInfo, e *storage.Entry) string {
	reason := fmt.Sprintf("answered with status %d", p.Status)
	if p.Status/100 == 3 {
		var damage *damageError
		if page, err := s.page(p); errors.As(err, &damage) {
			reason += ", but " + damage.message
		} else if err == nil && page.RedirectsTo() != "" {
			reason += ", redirecting to " + string(page.RedirectsTo())
		}
	}
	switch p.Kind {
	case storage.KindRobots, storage.KindSitemap:
		reason += ", and is kept as a robots.txt or sitemap, not as a page"
	case storage.KindLinksOnly:
		reason += ", and is kept only for its links, as its type is not among --types"
	}
	if p.DuplicateOf != "" {
		reason += "; it has the same body as " + string(p.DuplicateOf)
	}
	if e.Detail != "" {
		reason += " (" + e.Detail + ")"
	}
	return reason
}

func (s *scan) whyQueued(e *storage.Entry) string {
	host := s.store.Lookup(s.slot).Host(e.URL.Host())
	left, known := s.state.PagesLeft()
	switch {
	case s.state.Paused:
		return "the crawl is paused"
	case s.state.Full:
		return "the group holds its --max-disk"
	case s.state.Quota.Round() != 0 && known && left == 0 && s.state.Done:
		return "the group has stored its --max-pages"
	case host.Failures > 0:
		return fmt.Sprintf("its host has failed %d times in a row (%s), and is tried again at %s", host.Failures, host.Cause, s.date(host.ReadyAt).Format(time.RFC3339))
	}
	counts := s.store.Lookup(s.slot).HostCounts(host.Name)
	return fmt.Sprintf("it waits its turn among %d URLs of its host", counts.Queued)
}

func (s *scan) wantsCause(cause string) bool {
	if len(s.Causes) == 0 {
		return cause != "" && !Chosen(cause)
	}
	return cause != "" && slices.ContainsFunc(s.Causes, func(typed string) bool { return namesCause(strings.ToLower(typed), cause) })
}

// namesCause also takes 404, 4xx and http-4xx for http-404.
func namesCause(typed, cause string) bool {
	status, isStatus := strings.CutPrefix(cause, "http-")
	class := strings.TrimPrefix(typed, "http-")
	return typed == cause || typed == AllCauses || isStatus && len(class) == len(status) && strings.HasPrefix(status, strings.TrimRight(class, "x"))
}

func (s *scan) errors() error {
	outcomes := storage.Outcomes{}
	s.store.AddOutcomes(s.slot, outcomes)
	if !slices.ContainsFunc(slices.Collect(maps.Keys(outcomes.Causes())), s.wantsCause) {
		return nil
	}
	within := s.filter.Range()
	within.From = weburl.URL(s.After[s.slot])
	var batch []api.URLState
	for e := range s.store.Entries(s.slot, within) {
		if e.URL != within.From && s.wantsCause(e.Cause) && s.filter.PicksURL(e.URL) {
			batch = append(batch, s.stateOf(&e))
		}
		if len(batch) == probeBatch {
			if err := s.sendStates(batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return s.sendStates(batch)
}
