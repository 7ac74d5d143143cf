package admin

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/cluster/owner"
	"crawler/crawler/internal/host/health"
	"crawler/crawler/internal/peer"
	"crawler/gcs"
)

const (
	readingPath = "/peer/reading"
	readingWait = time.Second
)

// reading is what one member says of itself.
type reading struct {
	Report    owner.Report
	Vitals    health.Vitals
	Skew      time.Duration // of its wall clock
	Dashboard string        // the address that it listens on, or ""
}

// ServePeers adds what other members call.
func (c *Controls) ServePeers(mux *http.ServeMux) {
	c.Node.ServePeers(mux)
	c.readings = peer.NewQuestion(mux, readingPath, c.Peers, c.Group.Self().ID, c.read)
}

func (c *Controls) read(detail bool) reading {
	r := reading{c.Owner.Report(owner.Question{Outcomes: true}), c.Monitor.Vitals(), c.Group.Clock().Skew(), c.Dashboard}
	if !detail {
		r.Vitals.Rates = nil
	}
	return r
}

func (c *Controls) ask(ctx context.Context, id gcs.NodeID) (r reading, reached bool) {
	r, reached = c.readings.Ask(ctx, false, readingWait, id)[id]
	return r, reached
}

func (c *Controls) Status(ctx context.Context, r api.StatusRequest) (api.Status, error) {
	return c.status(ctx, c.Ledger.State(), r.Detail), nil
}

func (c *Controls) status(ctx context.Context, state *ledger.State, detail bool) api.Status {
	self := c.Group.Self()
	var present []gcs.NodeID
	for _, m := range state.Seated() {
		if m.State == gcs.Up || m.ID == self.ID {
			present = append(present, m.ID)
		}
	}
	readings := c.readings.Ask(ctx, detail, readingWait, present...)
	s := describe(state, readings, detail)
	s.Running, s.Group, s.Node = true, c.Group.ID(), self.Name
	works := func(id gcs.NodeID) bool {
		_, reached := readings[id]
		return reached && state.View.Has(id)
	}
	s.UnderReplicated, s.Uncounted = shortOfCopies(state, works), uncounted(state, works)
	s.Notes = append(absences(state, readings, s.UnderReplicated), s.Notes...)
	if detail {
		s.At = c.Group.Clock().Date(time.Now())
		s.Rates = wholeRates(state, &s)
	}
	if trouble := readings[self.ID].Vitals.Trouble; !c.Group.Leased() && trouble == "" {
		s.Notes = append(s.Notes, c.NoLease())
		if s.State == api.Crawling {
			s.State = api.Waiting
		}
	}
	if !state.Knows(self) { // what it has is history, and may be one that the group has left
		s.State = api.Waiting
	}
	return s
}

// Own is the status as far as this node knows it without asking another. Its counts are those of the node's own slots.
func (c *Controls) Own() api.Status {
	state := c.Ledger.State()
	s := describe(state, map[gcs.NodeID]reading{c.Group.Self().ID: c.read(true)}, true)
	s.UnderReplicated = shortOfCopies(state, func(id gcs.NodeID) bool { return state.View.Has(id) && c.Group.InTouch(id) })
	return s
}

// NoLease says why this node cannot work, and what to do.
func (c *Controls) NoLease() string {
	trouble := cmp.Or(c.Group.Trouble(), gcs.ErrNoQuorum.Error())
	if !c.Group.HasQuorum() {
		trouble += "; start the missing nodes, or if they are gone for good run `crawler recover`"
	}
	return trouble
}
