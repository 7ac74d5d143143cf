package admin

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"crawler/crawler/api"
	"crawler/crawler/internal/cluster/ledger"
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

// currentMember finds a member in the current state.
func (c *Controls) currentMember(ctx context.Context, name string) (*ledger.State, gcs.Member, error) {
	state, err := c.current(ctx)
	if err != nil {
		return nil, gcs.Member{}, err
	}
	m, err := c.member(state, name)
	return state, m, err
}

func (c *Controls) Leave(ctx context.Context, r api.MemberRequest) (none api.None, err error) {
	if err := checkLeave(r); err != nil {
		return none, err
	}
	state, m, err := c.currentMember(ctx, r.Name)
	if err != nil {
		return none, err
	}
	paused := !state.View.Has(m.ID) && c.isPaused(ctx, m.ID)
	if !state.View.Has(m.ID) && !paused {
		return none, fmt.Errorf("%s is %s, so it cannot hand anything over: start it, or drop it with `crawler remove %s`", m.Name, m.State, m.Name)
	}
	if err := c.checkRoom(ctx, state, m); err != nil {
		return none, err
	}
	if err := c.propose(ctx, ledger.Command{Leave: m.ID, LeavePaused: paused}); err != nil {
		return none, err
	}
	return none, c.awaitLeave(ctx, m)
}

// isPaused reports whether a member runs, but has no room to work.
func (c *Controls) isPaused(ctx context.Context, id gcs.NodeID) bool {
	r, reached := c.ask(ctx, id)
	return reached && r.Vitals.Trouble != ""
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
		case !standing.Leaving || standing.Stopping || !state.View.Has(m.ID) && !c.isPaused(ctx, m.ID):
			return fmt.Errorf("%s went away before it had left: keep its folder, start it again, and repeat `crawler leave`", m.Name)
		case state.Stayers(m.ID) == 0:
			return fmt.Errorf("the other nodes have gone, so %s cannot finish leaving: keep its folder; it goes on when they are back", m.Name)
		}
		select {
		case <-outdated:
		case <-time.After(time.Second): // no view tells of the end of a paused member
		case <-left:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (c *Controls) Remove(ctx context.Context, r api.MemberRequest) (none api.None, err error) {
	if err := checkRemove(r); err != nil {
		return none, err
	}
	if err := c.excuse(ctx, r); err != nil {
		return none, err
	}
	state, m, err := c.currentMember(ctx, r.Name)
	if err != nil {
		return none, err
	}
	// A node that has just died is still in the view for a few seconds.
	if _, reached := c.ask(ctx, m.ID); !reached {
		waiting, cancel := context.WithTimeout(ctx, 2*commandWait)
		defer cancel()
		state, _ = c.Ledger.Await(waiting, func(s *ledger.State) bool { return !s.View.Has(m.ID) })
	}
	if state.View.Has(m.ID) {
		return none, fmt.Errorf("%s is up: `crawler leave %s` takes it out with nothing lost", m.Name, m.Name)
	}
	if err := checkCopies(state, m, r.Force); err != nil {
		return none, err
	}
	limited, cancel := context.WithTimeout(ctx, commandWait)
	defer cancel()
	err = c.Group.Remove(limited, m.ID)
	if errors.Is(err, context.DeadlineExceeded) {
		err = unconfirmed(errors.New(c.NoLease()))
	}
	return none, err
}

// excuse lets a group that has restarted stop waiting for a member to be removed. Until then it takes no command.
func (c *Controls) excuse(ctx context.Context, r api.MemberRequest) error {
	for _, m := range c.Group.Awaited() {
		if m.Name == r.Name {
			if err := checkCopies(c.Ledger.State(), m, r.Force); err != nil {
				return err
			}
			return c.Group.Excuse(ctx, m.ID)
		}
	}
	return nil
}

func checkCopies(state *ledger.State, m gcs.Member, force bool) error {
	if only := state.Table.OnlyOn(func(id gcs.NodeID) bool { return id == m.ID }); only > 0 && !force {
		return fmt.Errorf("%s has the only current copy of %d slots: start it again, or pass --force to give those pages up and crawl them anew", m.Name, only)
	}
	return nil
}

func (c *Controls) Recover(ctx context.Context, _ api.None) (api.None, error) {
	// Right after a crash, this node may not know yet that the majority is gone.
	probing, cancel := context.WithTimeout(ctx, commandWait/2)
	defer cancel()
	if c.Group.Multicast(probing, ledger.Command{}.Encode()) == nil {
		return api.None{}, fmt.Errorf("%w: drop a dead node with `crawler remove`", gcs.ErrHasQuorum)
	}
	return api.None{}, c.Group.Reset(ctx)
}
