package admin

import (
	"context"
	"errors"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/cluster/ledger"
)

func (c *Controls) Recrawl(ctx context.Context, r api.SweepRequest) (api.None, error) {
	if err := checkRecrawl(r); err != nil {
		return api.None{}, err
	}
	if _, err := c.current(ctx); err != nil { // a node that has yet to reach its group does not know the time there
		return api.None{}, err
	}
	return api.None{}, c.sweep(ctx, ledger.Sweep{Filter: r.Filter, Before: c.Group.Clock().Stamp(time.Now()).Add(-r.OlderThan)})
}

func (c *Controls) Delete(ctx context.Context, r api.SweepRequest) (swept api.Swept, err error) {
	if err := checkDelete(r); err != nil {
		return swept, err
	}
	r.Filter, err = r.Filter.Normal()
	if err != nil {
		return swept, err
	}
	// Counting first also makes sure that every slot concerned can be reached.
	err = c.Scan(ctx, api.ScanRequest{Kind: api.List, Filter: r.Filter}, api.Results(func([]byte) error { swept.Deleted++; return nil }))
	if err != nil || swept.Deleted == 0 {
		return swept, err
	}
	return swept, c.sweep(ctx, ledger.Sweep{Delete: true, Filter: r.Filter, Before: c.Group.Clock().Stamp(time.Now())})
}

// sweep returns when every slot has carried out the sweep.
func (c *Controls) sweep(ctx context.Context, sweep ledger.Sweep) (err error) {
	sweep.Filter, err = sweep.Filter.Normal()
	if err != nil {
		return err
	}
	finished := func(s *ledger.State) bool { return s.Sweep.Finished || len(unavailable(s)) > 0 }
	for {
		state, err := c.Ledger.Await(ctx, finished)
		if err != nil {
			return err
		}
		if len(unavailable(state)) > 0 {
			return errors.New("not all slots can be reached: `crawler status` says which node to start or remove")
		}
		sweep.Number = state.Sweep.Number + 1
		if err := c.propose(ctx, ledger.Command{Sweep: &sweep}); err != nil {
			return err
		}
		// Of two sweeps given at once, the ledger takes the first.
		if taken := c.Ledger.State().Sweep; taken.Number == sweep.Number && taken.Before.Equal(sweep.Before) {
			break
		}
	}
	state, err := c.Ledger.Await(ctx, func(s *ledger.State) bool { return s.Sweep.Number > sweep.Number || finished(s) })
	if err == nil && state.Sweep.Number == sweep.Number && !state.Sweep.Finished {
		return errors.New("a node went away: the command stands, and is carried out on its slots when they are back")
	}
	return err
}
