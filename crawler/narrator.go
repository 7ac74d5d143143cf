package crawler

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"crawler/scheduler"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// maxWarnings is how many seeds, and how many sessions, a node warns of. A long list has thousands of dead seeds.
const maxWarnings = 10

// narrator tells the user what becomes of URLs: of seeds that are in trouble and sessions that end, and if verbose of all.
type narrator struct {
	log     *slog.Logger
	verbose bool

	mu       sync.Mutex
	warned   map[weburl.URL]bool
	retrying map[weburl.URL]string // of those, the ones still being tried, with the warning
	stopped  map[string]bool       // origins that have ended the session
}

func newNarrator(log *slog.Logger, verbose bool) *narrator {
	return &narrator{log: log, verbose: verbose, warned: map[weburl.URL]bool{}, retrying: map[weburl.URL]string{}, stopped: map[string]bool{}}
}

func (n *narrator) observe(e scheduler.Event) {
	if n.verbose {
		n.logURL(&e)
	}
	if e.Cause == scheduler.CauseSession {
		n.noteSession(&e)
	}
	if e.Flags&storage.AsSeed != 0 {
		n.noteSeed(&e)
	}
}

func (n *narrator) logURL(e *scheduler.Event) {
	state, details := e.State.String(), []any{}
	if e.State == storage.Queued {
		state = "retrying"
	}
	if e.Status != 0 {
		details = append(details, "status", e.Status)
	}
	if e.Cause != "" {
		details = append(details, "cause", e.Cause, "reason", e.Detail)
	}
	n.log.Info(state+" "+string(e.URL), details...)
}

func (n *narrator) noteSession(e *scheduler.Event) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if origin := e.URL.Origin(); !n.stopped[origin] && len(n.stopped) < maxWarnings {
		n.stopped[origin] = true
		n.log.Warn(fmt.Sprintf("stopped crawling %s: %s; log in again, and give the new cookies or credentials to `crawler set` or `crawler start`", origin, e.Detail))
	}
}

func (n *narrator) noteSeed(e *scheduler.Event) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if e.State != storage.Queued {
		delete(n.retrying, e.URL)
	} else if !n.warned[e.URL] && len(n.warned) < maxWarnings {
		warning := fmt.Sprintf("the seed %s is being tried again after a failure (%s: %s)", e.URL, e.Cause, e.Detail)
		n.warned[e.URL], n.retrying[e.URL] = true, warning
		n.log.Warn(warning)
	}
}

// retries has a sentence on each seed that it has warned of and that is still being tried, if this node still has it.
func (n *narrator) retries(owns func(weburl.Slot) bool) (warnings []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, u := range slices.Sorted(maps.Keys(n.retrying)) {
		if owns(u.Slot()) {
			warnings = append(warnings, n.retrying[u])
		}
	}
	return warnings
}
