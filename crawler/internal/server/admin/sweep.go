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

// sweep returns when every slot has carried out the order.
func (c *Controls) sweep(ctx context.Context, order ledger.Sweep) (err error) {
	order.Filter, err = order.Filter.Normal()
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
		order.Number = state.Sweep.Number + 1
		if err := c.propose(ctx, ledger.Command{Sweep: &order}); err != nil {
			return err
		}
		// Of two orders given at once, the ledger takes the first.
		if taken := c.Ledger.State().Sweep; taken.Number == order.Number && taken.Before.Equal(order.Before) {
			break
		}
	}
	state, err := c.Ledger.Await(ctx, func(s *ledger.State) bool { return s.Sweep.Number > order.Number || finished(s) })
	if err == nil && state.Sweep.Number == order.Number && !state.Sweep.Finished {
		return errors.New("a node went away: the order stands, and is carried out on its slots when they are back")
	}
	return err
}
