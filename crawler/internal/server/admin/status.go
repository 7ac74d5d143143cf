package admin

import (
	"cmp"
	"context"
	"net/http"
	"sync"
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
	Report owner.Report
	Vitals health.Vitals
	Skew   time.Duration // of its wall clock
}

// ServePeers adds what other members call.
func (c *Controls) ServePeers(mux *http.ServeMux) {
	c.Node.ServePeers(mux)
	mux.Handle("POST "+readingPath, peer.Handler(func(_ context.Context, detail bool) (reading, error) { return c.read(detail), nil }))
}

func (c *Controls) read(detail bool) reading {
	r := reading{c.Owner.Report(owner.Question{Outcomes: true}), c.Monitor.Vitals(), c.Group.Clock().Skew()}
	if !detail {
		r.Vitals.Rates = nil
	}
	return r
}

func (c *Controls) ask(ctx context.Context, id gcs.NodeID, detail bool) (r reading, reached bool) {
	if id == c.Group.Self().ID {
		return c.read(detail), true
	}
	ctx, cancel := context.WithTimeout(ctx, readingWait)
	defer cancel()
	err := c.Peers.Call(ctx, id, readingPath, detail, &r)
	return r, err == nil
}

func (c *Controls) Status(ctx context.Context, r api.StatusRequest) (api.Status, error) {
	return c.status(ctx, c.Ledger.State(), r.Detail), nil
}

func (c *Controls) status(ctx context.Context, state *ledger.State, detail bool) api.Status {
	self := c.Group.Self()
	readings := map[gcs.NodeID]reading{}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, m := range state.Seated() {
		if m.State == gcs.Up || m.ID == self.ID {
			asking.Go(func() {
				if r, reached := c.ask(ctx, m.ID, detail); reached {
					mu.Lock()
					defer mu.Unlock()
					readings[m.ID] = r
				}
			})
		}
	}
	asking.Wait()

	s := describe(state, readings, detail)
	s.Running, s.Group, s.Node = true, c.Group.ID(), self.Name
	s.UnderReplicated = shortOfCopies(state, func(id gcs.NodeID) bool {
		_, reached := readings[id]
		return reached && state.View.Has(id)
	})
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
