package steer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"crawler/crawler/api"
	"crawler/crawler/ledger"
	"crawler/gcs"
)

// member finds a member by name. No name means this node.
func (c *Controls) member(state *ledger.State, name string) (gcs.Member, error) {
	var names []string
	for _, m := range state.Seated() {
		if m.Name == name || name == "" && m.ID == c.Group.Self().ID {
			return m, nil
		}
		names = append(names, m.Name)
	}
	return gcs.Member{}, fmt.Errorf("no member is named %q: the group has %s", name, strings.Join(names, ", "))
}

func (c *Controls) Leave(ctx context.Context, r api.MemberRequest) (none api.None, err error) {
	state, err := c.current(ctx)
	if err != nil {
		return none, err
	}
	m, err := c.member(state, r.Name)
	if err != nil {
		return none, err
	}
	if !state.View.Has(m.ID) {
		return none, fmt.Errorf("%s is %s, so it cannot hand anything over: start it, or drop it with `crawler remove %s`", m.Name, m.State, m.Name)
	}
	if err := c.checkRoom(ctx, state, m); err != nil {
		return none, err
	}
	if err := c.order(ctx, ledger.Order{Leave: m.ID}); err != nil {
		return none, err
	}
	return none, c.awaitLeave(ctx, m)
}

// checkRoom refuses a leave after which the others could not hold the crawl.
func (c *Controls) checkRoom(ctx context.Context, state *ledger.State, leaver gcs.Member) error {
	stayers := int64(state.Stayers(leaver.ID))
	if stayers == 0 {
		return fmt.Errorf("%s is the last node, so nobody could take its pages: join another first, or use `crawler stop`", leaver.Name)
	}
	status := c.status(ctx, state, false)
	share := status.Bytes * min(int64(state.Settings.Replicas), stayers) / stayers
	for _, m := range status.Members {
		if need := share - m.Bytes; m.Name != leaver.Name && m.State == string(gcs.Up) && need > 0 && need > m.DiskFree-c.Monitor.MinFree {
			return fmt.Errorf("%s would have to take %s more and has %s free: make room there, join another node, or lower --replicas",
				m.Name, humanize.IBytes(uint64(need)), humanize.IBytes(uint64(m.DiskFree)))
		}
	}
	return nil
}

func (c *Controls) awaitLeave(ctx context.Context, m gcs.Member) error {
	var left <-chan struct{} // a node that leaves may never see the view without itself
	if m.ID == c.Group.Self().ID {
		left = c.Left
	}
	for {
		state, outdated := c.Ledger.Watch()
		standing, seated := state.Members[m.ID]
		switch {
		case !seated && left == nil:
			return nil
		case !seated || standing.Leaving && state.Table.Held(m.ID) == 0:
		case !standing.Leaving || standing.Stopping || !state.View.Has(m.ID):
			return fmt.Errorf("%s went away before it had left: keep its folder, start it again, and repeat `crawler leave`", m.Name)
		case state.Stayers(m.ID) == 0:
			return fmt.Errorf("the other nodes have gone, so %s cannot finish leaving: keep its folder; it goes on when they are back", m.Name)
		}
		select {
		case <-outdated:
		case <-left:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (c *Controls) Stop(ctx context.Context, r api.MemberRequest) (none api.None, err error) {
	state := c.Ledger.State()
	members := state.View.Members
	if !r.All {
		m, err := c.member(state, r.Name)
		if err != nil {
			return none, err
		}
		members = []gcs.Member{m}
	}
	// Stopping by one order spares nodes handing slots to others that are about to stop.
	if r.All && c.Group.HasQuorum() {
		var order ledger.Order
		for _, m := range members {
			order.Stop = append(order.Stop, ledger.Run{ID: m.ID, Boot: m.Boot})
		}
		if c.order(ctx, order) == nil {
			members = nil
		}
	}
	if r.All { // a node may be running though it is out of the view
		defer c.StopNode()
		members = slices.Concat(members, slices.DeleteFunc(slices.Clone(state.View.Absent), func(m gcs.Member) bool { return m.State != gcs.Down }))
	}
	asking, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	failures := make([]error, len(members))
	var calls sync.WaitGroup
	for i, m := range members {
		if m.ID == c.Group.Self().ID {
			defer c.StopNode()
			continue
		}
		calls.Go(func() {
			if c.Peers.Call(asking, m.ID, "/api/stop", api.MemberRequest{}, &api.None{}) != nil && !r.All {
				failures[i] = fmt.Errorf("%s does not answer, so it may be stopped already", m.Name)
			}
		})
	}
	calls.Wait()
	return none, errors.Join(failures...)
}

func (c *Controls) Remove(ctx context.Context, r api.MemberRequest) (none api.None, err error) {
	if r.Name == "" {
		return none, errors.New("name the member to remove")
	}
	state, err := c.current(ctx)
	if err != nil {
		return none, err
	}
	m, err := c.member(state, r.Name)
	if err != nil {
		return none, err
	}
	// A node that has just died is still in the view for a few seconds.
	if _, reached := c.ask(ctx, m.ID, false); !reached {
		settling, cancel := context.WithTimeout(ctx, 2*orderWait)
		defer cancel()
		state, _ = c.Ledger.Await(settling, func(s *ledger.State) bool { return !s.View.Has(m.ID) })
	}
	if state.View.Has(m.ID) {
		return none, fmt.Errorf("%s is up: `crawler leave %s` takes it out with nothing lost", m.Name, m.Name)
	}
	if only := state.Table.OnlyOn(func(id gcs.NodeID) bool { return id == m.ID }); only > 0 && !r.Force {
		return none, fmt.Errorf("%s has the only current copy of %d slots: start it again, or pass --force to give those pages up and crawl them anew", m.Name, only)
	}
	return none, c.Group.Remove(ctx, m.ID)
}

func (c *Controls) Recover(ctx context.Context, _ api.None) (api.None, error) {
	// Right after a crash, this node may not know yet that the majority is gone.
	probing, cancel := context.WithTimeout(ctx, orderWait/2)
	defer cancel()
	if c.Group.Multicast(probing, ledger.Order{}.Encode()) == nil {
		return api.None{}, fmt.Errorf("%w: drop a dead node with `crawler remove`", gcs.ErrHasQuorum)
	}
	return api.None{}, c.Group.Reset(ctx)
}
