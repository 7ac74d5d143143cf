package admin

import (
	"context"
	"fmt"
	"sync"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/gcs"
)

const stopWait = time.Second

func (c *Controls) Stop(ctx context.Context, r api.MemberRequest) (none api.None, err error) {
	if err := checkStop(r); err != nil {
		return none, err
	}
	state := c.Ledger.State()
	if r.All {
		c.stopAll(ctx, state)
		return none, nil
	}
	m, err := c.member(state, r.Name)
	switch {
	case err != nil:
	case m.ID == c.Group.Self().ID:
		c.StopNode()
	case !c.tellToStop(ctx, m.ID):
		err = fmt.Errorf("%s does not answer, so it may be stopped already, or may still stop", m.Name)
	}
	return none, err
}

func (c *Controls) stopAll(ctx context.Context, state *ledger.State) {
	defer c.StopNode()
	// Stopping by one command spares nodes handing slots to others that are about to stop.
	var command ledger.Command
	for _, m := range state.View.Members {
		command.Stop = append(command.Stop, ledger.Run{ID: m.ID, Boot: m.Boot})
	}
	proposed := c.Group.HasQuorum() && c.propose(ctx, command) == nil
	var calls sync.WaitGroup
	for _, m := range state.Seated() {
		// A node may be running though it is out of the view.
		if m.ID != c.Group.Self().ID && (m.State == gcs.Down || !proposed) {
			calls.Go(func() { c.tellToStop(ctx, m.ID) })
		}
	}
	calls.Wait()
}

// tellToStop reports whether the member answered.
func (c *Controls) tellToStop(ctx context.Context, id gcs.NodeID) bool {
	ctx, cancel := context.WithTimeout(ctx, stopWait)
	defer cancel()
	return c.Peers.Call(ctx, id, "/api/stop", api.MemberRequest{}, &api.None{}) == nil
}
